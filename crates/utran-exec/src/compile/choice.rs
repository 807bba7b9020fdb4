//! Compiles the uniform choice of one of the enabled edges.
//!
//! Most guards of one location exclude each other, and become a plain chain of tests. For the rest, the code counts the
//! enabled ones and remembers the last. Only if there are several does it draw one, and count again up to that.

use utran_automata::Operator;
use utran_automata::model::{Counter, Slot, Sync, Term};

use super::assembler::{Address, Assembler, Pending};
use crate::bytecode::Op;
use crate::slice::is_pure_and_total;

/// Beyond this many edges, comparing each guard with each other would take too long.
const MAX_COMPARED: usize = 64;

/// An edge that may be enabled.
pub struct Candidate<'t> {
    pub edge: usize,
    /// The edge is enabled only if all of these hold.
    pub conditions: Vec<Term>,
    /// If this is given, a committed process must also be ready to receive it.
    pub host: Option<&'t Sync>,
}

impl Candidate<'_> {
    pub fn new<'t>(edge: usize, conditions: impl IntoIterator<Item = &'t Term>) -> Self {
        let mut unsplit = Vec::from_iter(conditions);
        let mut conjuncts = Vec::new();
        while let Some(condition) = unsplit.pop() {
            match condition {
                Term::And(pair) => unsplit.extend(&**pair),
                other => conjuncts.push(other.clone()),
            }
        }
        conjuncts.reverse();
        Self { edge, conditions: conjuncts, host: None }
    }
}

impl Assembler<'_> {
    /// Runs `take` for the chosen edge and the slot that tells how to bind its selects, or goes on if none is enabled.
    /// `take` must jump away or return, and those of its jumps that are still open are handed on.
    pub fn choose(
        &mut self,
        candidates: &[Candidate],
        take: &mut dyn FnMut(&mut Self, usize, Slot) -> Pending,
    ) -> Pending {
        let stands_alone = |one: &&Candidate| {
            let mut others = candidates.iter().filter(|other| other.edge != one.edge);
            self.edge(one.edge).selects.is_empty()
                && candidates.len() <= MAX_COMPARED
                && others.all(|other| excludes(&one.conditions, &other.conditions))
        };
        let (lone, rivals): (Vec<_>, Vec<_>) = candidates.iter().partition(stands_alone);
        let mut taken = Pending::new();
        for candidate in lone {
            let disabled = self.unless_enabled(candidate);
            let only = self.constant(0);
            taken.extend(self.scoped(|this| take(this, candidate.edge, only)));
            self.land(disabled);
        }
        if !rivals.is_empty() {
            let chosen = self.starting_at(0);
            let choice = self.starting_at(0);
            let none = self.draw_among(&rivals, chosen, choice);
            self.switch(chosen, 0..rivals.len(), &mut |this, n| taken.extend(take(this, rivals[n].edge, choice)));
            self.land(none);
        }
        taken
    }

    /// Draws one of the enabled candidates into `chosen` and `choice`. Jumps if none is enabled.
    fn draw_among(&mut self, rivals: &[&Candidate], chosen: Slot, choice: Slot) -> Pending {
        let wanted = self.starting_at(0);
        let again = self.label();
        let mut found = Pending::new();
        let enabled = self.starting_at(0);
        for (position, rival) in (0..).zip(rivals) {
            self.for_each_choice(&self.edge(rival.edge).selects, |this, bound| {
                let disabled = this.unless_enabled(rival);
                this.set(Address::Fixed(chosen), position);
                this.store(Address::Fixed(choice), bound);
                this.add_to(enabled, 1);
                found.extend(this.compare(enabled, Operator::Equal, wanted));
                this.land(disabled);
            });
        }
        found.extend(self.compare_with(enabled, Operator::Equal, 1));
        let none = self.compare_with(enabled, Operator::Equal, 0);
        self.emit(Op::Below { to: wanted, count: enabled, process: self.process });
        self.add_to(wanted, 1);
        let back = self.jump();
        self.aim(back, again);
        self.land(found);
        none
    }

    fn unless_enabled(&mut self, candidate: &Candidate) -> Pending {
        if !candidate.conditions.iter().all(is_pure_and_total) || candidate.host.is_some() {
            self.site(Some(candidate.edge));
        }
        let mut disabled: Pending = candidate.conditions.iter().flat_map(|term| self.jump_if(term, false)).collect();
        disabled.extend(candidate.host.into_iter().flat_map(|sync| self.unless_hosted(sync)));
        disabled
    }

    /// Runs `case` for the number in `value`. No case may run on into the next.
    pub fn switch(&mut self, value: Slot, cases: std::ops::Range<usize>, case: &mut dyn FnMut(&mut Self, usize)) {
        if cases.len() == 1 {
            return self.scoped(|this| case(this, cases.start));
        }
        let middle = cases.start + cases.len() / 2;
        let upper = self.compare_with(value, Operator::AtLeast, middle as i64);
        self.switch(value, cases.start..middle, case);
        self.land(upper);
        self.switch(value, middle..cases.end, case);
    }

    /// Binds the selects in each way, and gives `body` the slot that numbers the ways.
    pub fn for_each_choice(&mut self, selects: &[Counter], body: impl FnOnce(&mut Self, Slot)) {
        if selects.is_empty() {
            let only = self.constant(0);
            return self.scoped(|this| body(this, only));
        }
        let slot = self.temporary();
        let count = selects.iter().map(|select| select.count()).product::<i64>();
        self.count(Counter { slot, low: 0, high: count - 1 }, |this| {
            this.bind(selects, slot);
            body(this, slot);
        });
    }

    /// Sets the selects from the choice, in which the first is the lowest digit.
    pub fn bind(&mut self, selects: &[Counter], choice: Slot) {
        let mut stride = 1;
        for (position, select @ &Counter { slot: to, low, .. }) in selects.iter().enumerate() {
            let [place_value, count, low] = [stride, select.count(), low].map(|value| self.constant(value));
            self.emit(Op::Integer { op: Operator::Divide, to, a: choice, b: place_value });
            if position + 1 < selects.len() {
                self.emit(Op::Integer { op: Operator::Remainder, to, a: to, b: count });
            }
            self.emit(Op::Add { to, a: to, b: low });
            stride *= select.count();
        }
    }
}

/// Returns whether, when all of `known` hold, `other` would turn out false before it could fail.
fn excludes(known: &[Term], other: &[Term]) -> bool {
    let safe = other.iter().take_while(|term| is_pure_and_total(term) || known.contains(term)).count();
    let reached = &other[..other.len().min(safe + 1)];
    known.iter().any(|term| refutes(term, reached)) || reached.iter().any(|term| refutes(term, known))
}

fn refutes(term: &Term, all: &[Term]) -> bool {
    match term {
        Term::Or(either) => either.iter().all(|side| refutes(side, all)),
        Term::And(both) => both.iter().any(|side| refutes(side, all)),
        atom => all.iter().any(|other| Comparison::of(atom).contradicts(&Comparison::of(other))),
    }
}

/// A condition in normal form: two operands, and the outcomes of comparing them that make it true.
struct Comparison {
    left: Term,
    right: Term,
    /// Whether the condition holds if the left is less than, equal to and greater than the right.
    outcomes: [bool; 3],
}

impl Comparison {
    fn of(condition: &Term) -> Self {
        let (left, op, right) = match condition {
            Term::Not(inner) => {
                let inner = Self::of(inner);
                return Self { outcomes: inner.outcomes.map(|holds| !holds), ..inner };
            }
            Term::Integer(op, pair) if op.is_comparison() => (pair[0].clone(), *op, pair[1].clone()),
            Term::Bound { clock, op, limit } => (Term::Clock(clock.clone()), *op, Term::clone(limit)),
            Term::At { process, location } => {
                (Term::At { process: *process, location: usize::MAX }, Operator::Equal, Term::Int(*location as i64))
            }
            other => (other.clone(), Operator::NotEqual, Term::Int(0)),
        };
        Self { left, right, outcomes: [-1, 0, 1].map(|difference| op.compare(difference, 0)) }
    }

    fn contradicts(&self, other: &Self) -> bool {
        let [less, equal, greater] = self.outcomes;
        let [other_less, other_equal, other_greater] = other.outcomes;
        self.left == other.left
            && match (&self.right, &other.right) {
                (a, b) if a == b => !(less && other_less || equal && other_equal || greater && other_greater),
                (Term::Int(a), Term::Int(b)) if a < b => !greater && !other_less,
                (Term::Int(_), Term::Int(_)) => !less && !other_greater,
                _ => false,
            }
    }
}
