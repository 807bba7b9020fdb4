//! Interval analysis: the values that each variable can have, wherever the processes are.

use foldhash::HashMap;
use utran_automata::model::{Place, Slot, Statement, Storage, Term};
use utran_automata::{Interval, Math, Model, Operator};

/// The ranges are narrowed this many times. Each round starts from what the one before has shown, so any number is
/// sound.
const ROUNDS: usize = 3;

/// What is known of some slots, beyond their ranges.
pub type Known = std::collections::BTreeMap<Slot, Interval>;

pub struct Ranges<'a> {
    model: &'a Model,
    /// For each variable, this has the values that may be stored in it through an unknown index.
    anywhere: Vec<Option<Interval>>,
    at_slot: HashMap<Slot, Interval>,
    /// For each variable, this has the values of all its slots together.
    wholes: Vec<Interval>,
    /// For each function, this has the values that it may return.
    results: Vec<Interval>,
}

impl<'a> Ranges<'a> {
    pub fn new(model: &'a Model) -> Self {
        let wholes = Vec::from_iter(model.variables.iter().map(|variable| variable.values));
        let anywhere = wholes.iter().copied().map(Some).collect();
        let results = vec![Interval::UNKNOWN; model.functions.len()];
        (0..ROUNDS)
            .fold(Self { model, anywhere, at_slot: HashMap::default(), wholes, results }, |ranges, _| ranges.narrowed())
    }

    /// Returns the range of the word in a slot of the variable, whatever type that word has.
    pub fn of_slot(&self, variable: usize, slot: Slot) -> Interval {
        let stored = self.anywhere[variable].into_iter().chain(self.at_slot.get(&slot).copied());
        stored.fold(self.model.memory[slot as usize].into(), Interval::hull)
    }

    /// Returns the slots that the place may mean.
    pub fn slots(&self, place: &Place, known: &Known) -> std::ops::Range<Slot> {
        let Some(all) = place.variable.map(|variable| &self.model.variables[variable].slots) else {
            return 0..self.model.memory.len() as Slot;
        };
        let index = place.index.as_ref().map_or(0.into(), |index| self.of(index, known));
        let within =
            |index: i64| index.saturating_add(place.base).clamp(all.start.into(), i64::from(all.end) - 1) as Slot;
        within(index.low)..within(index.high) + 1
    }

    /// Returns the range of the term's value. That of a double is rounded outwards.
    pub fn of(&self, term: &Term, known: &Known) -> Interval {
        let of = |term| self.of(term, known);
        match term {
            Term::Int(value) => (*value).into(),
            Term::Real(value) => Interval { low: value.floor() as i64, high: value.ceil() as i64 },
            Term::Load(place @ Place { variable: Some(variable), .. }) if self.holds_integers(*variable) => {
                match self.slots(place, known) {
                    slots if slots.len() > 1 => self.wholes[*variable],
                    slots => known.get(&slots.start).copied().unwrap_or_else(|| self.of_slot(*variable, slots.start)),
                }
            }
            Term::Within { value, low, high, .. } => clamped(of(value), Interval { low: *low, high: *high }),
            Term::ToReal(value) | Term::Truncate(value) | Term::Store(_, value) => of(value),
            Term::Integer(op, pair) => combined(*op, of(&pair[0]), of(&pair[1])),
            Term::Math(Math::Add, pair) => combined(Operator::Add, of(&pair[0]), of(&pair[1])),
            Term::Math(Math::Subtract, pair) => combined(Operator::Subtract, of(&pair[0]), of(&pair[1])),
            Term::Not(operand) => combined(Operator::Equal, of(operand), 0.into()),
            Term::At { .. } | Term::And(_) | Term::Or(_) | Term::CompareReals(..) => Interval::TRUTH,
            Term::Conditional(parts) => of(&parts[1]).hull(of(&parts[2])),
            Term::Call(function, _) => self.results[*function],
            _ => Interval::UNKNOWN,
        }
    }

    fn holds_integers(&self, variable: usize) -> bool {
        self.model.variables[variable].values != Interval::UNKNOWN
    }

    fn narrowed(&self) -> Self {
        let model = self.model;
        let nothing = Known::new();
        let variables = model.variables.iter();
        let mut anywhere = Vec::from_iter(variables.map(|it| (it.storage == Storage::Scratch).then_some(it.values)));
        let mut at_slot = HashMap::<Slot, Interval>::default();
        model.walk(|term| {
            let (place, value) = match term {
                Term::Store(place, value) => (place, Some(value)),
                Term::Address(place) | Term::Copy { to: place, .. } => (place, None),
                Term::Int(_)
                | Term::Real(_)
                | Term::Load(_)
                | Term::Clock(_)
                | Term::At { .. }
                | Term::Within { .. }
                | Term::ToReal(_)
                | Term::Truncate(_)
                | Term::Integer(..)
                | Term::CompareReals(..)
                | Term::Math(..)
                | Term::Bound { .. }
                | Term::Not(_)
                | Term::And(_)
                | Term::Or(_)
                | Term::Conditional(_)
                | Term::Quantified(..)
                | Term::SetClock(..)
                | Term::Record(_)
                | Term::Sequence(_)
                | Term::Call(..) => return,
            };
            let Some(variable) = place.variable.filter(|it| model.variables[*it].storage != Storage::Constant) else {
                return;
            };
            let declared = model.variables[variable].values;
            let stored = value
                .filter(|_| self.holds_integers(variable))
                .map_or(declared, |it| clamped(self.of(it, &nothing), declared));
            let so_far = match place.slot().filter(|_| value.is_some()) {
                Some(slot) => at_slot.entry(slot).or_insert(stored),
                None => anywhere[variable].get_or_insert(stored),
            };
            *so_far = so_far.hull(stored);
        });
        let results =
            model.functions.iter().map(|function| self.returned(&function.body).unwrap_or(0.into())).collect();
        let mut next = Self { model, anywhere, at_slot, wholes: Vec::new(), results };
        let whole = |variable: usize| {
            model.variables[variable].slots.clone().map(|slot| next.of_slot(variable, slot)).reduce(Interval::hull)
        };
        next.wholes = (0..model.variables.len()).map(|variable| whole(variable).unwrap_or(0.into())).collect();
        next
    }

    fn returned(&self, statements: &[Statement]) -> Option<Interval> {
        let each = statements.iter().flat_map(|statement| match statement {
            Statement::Return(Some(value)) => [Some(self.of(value, &Known::new())), None],
            Statement::If(_, then, otherwise) => [self.returned(then), self.returned(otherwise)],
            Statement::Loop { body, .. } => [self.returned(body), None],
            Statement::Evaluate(_) | Statement::Clear { .. } | Statement::Return(None) | Statement::NoReturn => {
                [None, None]
            }
        });
        each.flatten().reduce(Interval::hull)
    }
}

fn clamped(values: Interval, Interval { low, high }: Interval) -> Interval {
    Interval { low: values.low.clamp(low, high), high: values.high.clamp(low, high) }
}

fn combined(op: Operator, a: Interval, b: Interval) -> Interval {
    let at_corners = |apply: &dyn Fn(i64, i64) -> i64| {
        let corners = [(a.low, b.high), (a.high, b.low), (a.high, b.high)].map(|(a, b)| Interval::from(apply(a, b)));
        corners.into_iter().fold(apply(a.low, b.low).into(), Interval::hull)
    };
    let is_apart = a.high < b.low || b.high < a.low;
    match op {
        Operator::Equal | Operator::NotEqual if !is_apart && (a != b || a.low < a.high) => Interval::TRUTH,
        _ if op.is_comparison() => at_corners(&|a, b| op.compare(a, b).into()),
        Operator::Add => at_corners(&i64::saturating_add),
        Operator::Subtract => at_corners(&i64::saturating_sub),
        Operator::Multiply => at_corners(&i64::saturating_mul),
        Operator::Divide if b.low > 0 => at_corners(&|a, b| a / b),
        Operator::Remainder if b.low > 0 => Interval { low: if a.low < 0 { 1 - b.high } else { 0 }, high: b.high - 1 },
        Operator::Minimum => at_corners(&i64::min),
        Operator::Maximum => at_corners(&i64::max),
        _ => Interval::UNKNOWN,
    }
}
