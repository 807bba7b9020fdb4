//! Builds one transition from its fused pieces.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use indexmap::{IndexMap, IndexSet};
use utran_source::Span;

use super::fusion::Fused;
use super::term::{Context, Places};
use super::{Expander, misplaced};
use crate::bag::Bag;
use crate::expr::{Expr, Var};
use crate::net::{Class, ClassKind, Flow, Transition, Variable};
use crate::plan::plan;
use crate::pn::Parsed;
use crate::pn::ast::{Binder, Clause, Expression, Form, Name, Quantifier};
use crate::pn::scope::{Macro, Meaning};
use crate::types::Type;
use crate::value::Value;

/// The classes of bindings, by the place of their definition and their label.
pub type Classes = IndexMap<(Span, String), Class>;

#[derive(Default)]
pub struct Draft {
    /// This maps a subnet and a name to the variable, with whether anything has used it.
    variables: IndexMap<(usize, String), (Variable, bool)>,
    /// Variables have been declared explicitly at these places.
    pub choices: IndexSet<Span>,
    pub functions: Vec<Macro>,
    pub gates: Vec<Expr>,
    pub inputs: BTreeMap<usize, Bag>,
    /// A set of bindings can call the transition by any of these names.
    aliases: Vec<String>,
    pub has_read_places: bool,
}

impl Draft {
    pub fn declare(&mut self, subnet: usize, name: &str, ty: &Type, is_hidden: bool) -> usize {
        let variable = Variable { name: name.into(), ty: ty.clone(), var: Var::fresh(), is_hidden };
        self.variables.insert_full((subnet, name.into()), (variable, false)).0
    }

    pub fn variable(&self, subnet: usize, name: &str) -> Option<usize> {
        self.variables.get_index_of(&(subnet, name.to_owned()))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.variables.keys().map(|(_, name)| &**name)
    }

    pub fn read(&mut self, variable: usize) -> Value {
        let (Variable { ty, var, .. }, is_used) = &mut self.variables[variable];
        *is_used = true;
        Value::new(ty, Expr::variable(*var, 0, ty.count() - 1))
    }
}

impl Expander<'_> {
    /// Builds a transition. The clauses are taken kind by kind, so that their order in the text does not matter.
    pub(super) fn transition(
        &mut self,
        fused: &Fused,
        shared: &[(ClassKind, &Expression, Context)],
        classes: &mut Classes,
    ) -> Parsed<Transition> {
        let all = || fused.pieces.iter().flat_map(|piece| piece.clauses.iter().map(move |clause| (clause, piece)));
        let span = fused.pieces[0].name.span;
        self.spend(1 + all().count(), span)?;
        for (clause, piece) in all() {
            match clause {
                Clause::Function(function) => {
                    let local = Some((piece.context.subnet, self.draft.functions.len()));
                    self.draft.functions.push(Macro {
                        function: function.clone(),
                        scope: piece.context.scope.clone(),
                        local,
                    });
                }
                Clause::Variable { binder, is_hidden }
                    if self.variable(&binder.name.text, &self.inside(&piece.context)).is_none() =>
                {
                    self.draft.declare(
                        piece.context.subnet,
                        &binder.name.text,
                        &piece.context.ty(&binder.ty)?,
                        *is_hidden,
                    );
                }
                Clause::Variable { .. }
                | Clause::Input(..)
                | Clause::Output(..)
                | Clause::Gate(_)
                | Clause::Hide(_)
                | Clause::Classes(..)
                | Clause::Call(_)
                | Clause::Priority(_) => {}
            }
        }
        for (clause, piece) in all() {
            if let Clause::Input(place, tokens) = clause {
                let (place, bag) =
                    self.arc(place, tokens, &Context { declares: true, ..self.inside(&piece.context) })?;
                self.draft.inputs.entry(place).or_default().add(&bag);
            }
        }
        let mut outputs = BTreeMap::<usize, Bag>::new();
        let mut is_hidden = Expr::from(0);
        let mut priority = 0;
        let mut memberships = Vec::new();
        for (clause, piece) in all() {
            let context = self.inside(&piece.context);
            match clause {
                Clause::Variable { binder, is_hidden } => self.restate(binder, *is_hidden, &context)?,
                Clause::Gate(gate) => self.truth(gate, &context).map(|gate| self.draft.gates.push(gate))?,
                Clause::Output(place, tokens) => {
                    let (place, bag) = self.arc(place, tokens, &Context { places: Places::Taken, ..context })?;
                    outputs.entry(place).or_default().add(&bag);
                }
                Clause::Hide(condition) => is_hidden = is_hidden.or(self.truth(condition, &context)?),
                Clause::Classes(kind, set) => {
                    memberships.extend(self.memberships(*kind, set, &fused.name, &context, classes)?)
                }
                Clause::Priority(Some(class)) => priority = *class,
                Clause::Priority(None) => priority = -1 - (FixedState::default().hash_one(piece.name.span) >> 2) as i64,
                Clause::Function(_) | Clause::Input(..) | Clause::Call(_) => {}
            }
        }
        self.equate_functions()?;
        self.draft.aliases = fused.names().map(String::from).collect();
        for (kind, set, context) in shared {
            let subnets = fused.pieces.iter().map(|piece| piece.context.subnet);
            let context = Context {
                subnet: subnets.clone().find(|it| *it == context.subnet).unwrap_or(fused.pieces[0].context.subnet),
                ..self.inside(context)
            };
            memberships.extend(self.memberships(*kind, set, "", &context, classes)?);
        }

        let mut sets = IndexMap::<usize, Expr>::new();
        for (class, condition) in memberships {
            sets.entry(class).and_modify(|known| *known = known.or(&condition)).or_insert(condition);
        }

        let Draft { variables, gates, inputs, choices: _, functions: _, aliases: _, has_read_places: _ } =
            std::mem::take(&mut self.draft);
        let variables =
            Vec::from_iter(variables.into_values().filter_map(|(variable, is_used)| is_used.then_some(variable)));
        let inputs = flows(&inputs);
        let outputs = flows(&outputs);
        let plan = plan(&self.net.places, &variables, (&inputs, &gates), span)?;
        let subnets =
            IndexSet::<usize>::from_iter(fused.pieces.iter().map(|piece| piece.context.subnet)).into_iter().collect();
        Ok(Transition {
            name: fused.name.clone(),
            span,
            variables,
            inputs,
            outputs,
            plan,
            priority,
            classes: sets.into_iter().collect(),
            is_hidden,
            subnets,
        })
    }

    fn inside(&self, context: &Context) -> Context {
        Context { functions: Some(self.draft.functions.len()), ..context.clone() }
    }

    fn arc(&mut self, place: &Name, tokens: &Expression, context: &Context) -> Parsed<(usize, Bag)> {
        let place = self.place_number(place, context)?;
        Ok((place, self.bag(tokens, &self.net.places[place].ty, context)?))
    }

    /// Checks the type of a declared variable, and adds its condition. A declaration without a condition is no use of
    /// the variable.
    fn restate(&mut self, binder: &Binder, is_hidden: bool, context: &Context) -> Parsed<()> {
        let unused = self
            .variable(&binder.name.text, context)
            .filter(|it| !self.draft.variables[*it].1 && binder.condition.is_none());
        self.choice(binder, is_hidden, context)?;
        unused.into_iter().for_each(|variable| self.draft.variables[variable].1 = false);
        Ok(())
    }

    /// Adds a gate that equates each variable with the function of the same name. That is how a subnet passes values to
    /// the others.
    fn equate_functions(&mut self) -> Parsed<()> {
        for definition in self.draft.functions.clone().iter().filter(|it| it.function.parameters.is_empty()) {
            let name = &definition.function.name;
            let subnet = definition.local.map_or(0, |(subnet, _)| subnet);
            let context = self.inside(&Context::new(&definition.scope, subnet));
            if let Some(variable) = self.variable(&name.text, &context) {
                let variable = self.draft.read(variable);
                let value = self.expand(definition, Vec::new(), &context)?.value(name.span)?;
                let value = super::term::convert(&value, &variable.ty, crate::value::Conversion::Implicit, name.span)?;
                self.draft.gates.push(variable.ordinal.equals(value.ordinal));
            }
        }
        Ok(())
    }

    /// Returns the classes that a set defines, each with the condition under which a binding belongs to it. A sum makes
    /// one class for each of its values.
    fn memberships(
        &mut self,
        kind: ClassKind,
        set: &Expression,
        label: &str,
        context: &Context,
        classes: &mut Classes,
    ) -> Parsed<Vec<(usize, Expr)>> {
        let Form::Quantified(Quantifier::Sum, binder, inner) = &*set.form else {
            let entry = classes.entry((set.span, label.into()));
            let number = entry.index();
            let condition = self.truth(set, context)?;
            entry.or_insert_with(|| Class { kind, span: set.span, label: label.trim_start().into() });
            return Ok(Vec::from_iter((condition.known() != Some(0)).then_some((number, condition))));
        };
        let mut all = Vec::new();
        for (condition, inside) in self.iterations(binder, context)? {
            let Some(Meaning::Iterator(ty, ordinal)) = inside.scope.meaning(&binder.name.text) else { continue };
            let label = format!("{label} {} = {}", binder.name.text, ty.show(*ordinal));
            let found = self.memberships(kind, inner, &label, &inside, classes)?;
            all.extend(found.into_iter().map(|(class, is_member)| (class, condition.and(is_member))));
        }
        Ok(all)
    }

    /// Expands `trans t: condition`.
    pub(super) fn bindings(&mut self, name: &Name, condition: Option<&Expression>, context: &Context) -> Parsed<Value> {
        Ok(Value::truth(match condition {
            _ if self.draft.aliases.is_empty() => {
                return Err(misplaced(
                    name.span,
                    "`trans` names bindings only in the net's sets of them",
                    "in a query, ask `enabled t`",
                ));
            }
            _ if !self.draft.aliases.contains(&name.text) => 0.into(),
            Some(condition) => self.truth(condition, context)?,
            None => 1.into(),
        }))
    }
}

fn flows(arcs: &BTreeMap<usize, Bag>) -> Vec<Flow> {
    arcs.iter()
        .flat_map(|(&place, bag)| bag.parts().map(move |part| Flow { place, count: part.count, token: part.token }))
        .collect()
}
