//! Makes the edges of the automaton that is being drafted.

use utran_automata::{Edge, Expr, Operator, Type, Visit};
use utran_source::{Code, Diagnostic, Span};

use super::{Expanded, Expansion, Frame, MAX_EDGES, prune, raise};
use crate::notation::{Arrow, Draw};

impl Expansion<'_> {
    pub(super) fn arrow(&mut self, Arrow { source, target, labels, draw, due }: &Arrow, span: Span) -> Expanded<()> {
        let source = self.place(source, span)?;
        let target = self.place(target, span)?;
        let mut edge = self.filled(labels);
        let origin = if self.purpose.is_traced() { self.origins.insert_full(self.frame().origin).0 } else { 0 };
        prune::updates(&mut edge.updates, self.purpose, origin);
        for counter in raise::lower(&mut edge.updates, self.library) {
            self.draft(span)?.declare_once(counter);
        }
        edge.weight.take_if(|_| self.purpose.is_steered());
        if let Some(draw) = draw {
            self.draw(draw, &mut edge, span)?;
        }
        self.edge(Edge { source, target, ..edge }, *due, span)
    }

    pub(super) fn edge(&mut self, edge: Edge, due: bool, span: Span) -> Expanded<()> {
        let Frame { pattern, origin, .. } = *self.frame();
        self.edges += 1;
        if self.edges > MAX_EDGES {
            let hint = "use fewer objects, states, steps, copies, or `forbid`s and `consistent`s that watch them";
            return Err(Diagnostic::error(Code::Limit, origin, "the design is too large to compile", hint));
        }
        let written = self.written(span);
        if self.draft(span)?.edge(Edge { origin, written, ..edge }, due, &pattern.name) {
            Ok(())
        } else {
            self.fail(span, "`due` needs a location that `lasts`", "give its source a duration")
        }
    }

    /// Adds a `draw` to the edge. A proof selects every value, and a simulation calls `random`, which costs the same
    /// however many values there are.
    fn draw(&mut self, Draw { binder, below }: &Draw, edge: &mut Edge, span: Span) -> Expanded<()> {
        let name = Expr::name(binder.name.clone());
        let binder = self.filled(binder);
        let below = self.filled(below);
        if !self.purpose.is_simulated() {
            edge.selects.push(binder);
            edge.require(Expr::all(below.map(|below| name.binary(Operator::Less, below))));
            return Ok(());
        }
        let (low, count) = match (below, binder.ty) {
            (Some(below), _) => (Expr::Int(0), below),
            (None, Type::Int(Some(range))) => {
                let [low, high] = *range;
                (low.clone(), high.binary(Operator::Subtract, low).binary(Operator::Add, Expr::Int(1)))
            }
            (None, _) => {
                return self.fail(
                    span,
                    "`draw` does not know how many values there are",
                    "add `below`, or use a type like `int[1, 9]`",
                );
            }
        };
        let is_steered = self.purpose.is_steered();
        let drawn = if is_steered { self.steered_choice(count, span)? } else { Expr::call("random", [count]) };
        let drawn = low.binary(Operator::Add, Expr::call("fint", [drawn]));
        let mut uses = 0;
        edge.updates.visit(&mut |expr: &mut Expr| {
            if *expr == name {
                expr.clone_from(&drawn);
                uses += 1;
            }
        });
        if uses == 1 {
            Ok(())
        } else {
            self.fail(span, format!("`{name}` must be used exactly once, after `do`"), "store it in a variable")
        }
    }
}
