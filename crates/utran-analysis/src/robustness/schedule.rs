//! Chooses the picks and the branches that make the rows of a chain meet, and keep all other rows apart.
//!
//! No verdict rests on this. A schedule is only a plan for a run, which must then show the anomaly.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexMap;
use utran_graph::{Action, ActorId, Branch, Condition, Index, Step, Subscript, Transaction};

use super::program::{Op, Program, Programs, Variable};
use super::search::Chain;
use super::unifier::Unifier;

/// The values are mended at most this often for the conditions that they do not meet.
const MAX_REPAIRS: usize = 64;

/// Jobs that have an anomaly if the first stops after a read, the others run in turn, and the first goes on.
pub struct Schedule<'a> {
    pub members: Vec<Member<'a>>,
}

/// One job of a schedule. A step is given by its position among all steps of the transaction.
pub struct Member<'a> {
    pub actor: ActorId,
    pub transaction: &'a Transaction,
    /// The steps that the job takes.
    pub path: Vec<usize>,
    /// The step by which it comes before the next job. For the first job, that is the read at which it stops.
    pub exit: usize,
    /// For each step that leaves something to chance, these are the numbers of the alternatives to draw, from 0.
    pub draws: BTreeMap<usize, Vec<i64>>,
}

/// What a job leaves to chance: a pick by its number, or an `any` by its step and its position in the key.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Chance {
    Pick(usize),
    Any(usize, usize),
}

/// An index of the job at some position.
#[derive(Clone)]
enum Value<'a> {
    Index(usize, &'a Index),
    Drawn(usize, Chance),
}

struct Solver<'a> {
    unifier: Unifier,
    /// The variable of all that each job leaves to chance.
    variables: IndexMap<(usize, Chance), usize>,
    /// The second of each pair must exceed the first by at least this much.
    conditions: Vec<([Value<'a>; 2], i64)>,
    /// The value of each class.
    values: Vec<i64>,
}

impl<'a> Schedule<'a> {
    pub(super) fn of(programs: &Programs<'a>, chain: &Chain) -> Self {
        let program = |job: usize| &programs.list[chain[job][0].program];
        let branches =
            |job: usize| BTreeMap::from_iter(chain[job].iter().flat_map(|it| program(job).branches_to(it.op)));
        let (unifier, variables, conditions, values) = Default::default();
        let mut solver = Solver { unifier, variables, conditions, values };
        (0..chain.len()).for_each(|job| solver.add_job(job, program(job), &branches(job)));
        for job in 0..chain.len() {
            let next = (job + 1) % chain.len();
            solver.meet((job, programs.op(chain[job][1])), (next, programs.op(chain[next][0])));
        }
        solver.keep_apart(Vec::from_iter((0..chain.len()).map(program)));
        solver.repair();
        let member = |job: usize| {
            let Program { actor, transaction, .. } = *program(job);
            let exit = programs.op(chain[job][1]).number;
            let mut member =
                Member { actor, transaction, path: Vec::new(), exit, draws: solver.draws(job, transaction) };
            member.follow(&transaction.steps, &branches(job), &|index| solver.value(&Value::Index(job, index)));
            member
        };
        Self { members: (0..chain.len()).map(member).collect() }
    }
}

impl<'a> Member<'a> {
    /// Adds the steps that are taken, and returns whether the job goes on past them. Where the way is free, it takes a
    /// branch that does not abort.
    fn follow(&mut self, steps: &'a [Step], taken: &BTreeMap<usize, usize>, value: &impl Fn(&'a Index) -> i64) -> bool {
        steps.iter().all(|step| {
            let number = self.transaction.all_steps().position(|known| std::ptr::eq(known, step)).unwrap_or_default();
            self.path.push(number);
            let Action::Choose(branches) = &step.value else { return !step.value.commits() && !step.value.aborts() };
            let suits = |(position, branch): &(usize, &'a Branch)| match (&branch.condition, taken.get(&number)) {
                (Some(Condition::Below { smaller, larger }), _) => value(smaller) < value(larger),
                (Some(Condition::FoundStale(is_stale)), None) => !is_stale,
                (None | Some(Condition::FoundStale(_)), Some(wanted)) => position == wanted,
                (None, None) => branch.weight > 0 && !branch.steps.iter().any(|step| step.value.aborts()),
            };
            let Some((position, branch)) = branches.iter().enumerate().find(suits) else { return false };
            let earlier = branches[..position].iter().filter(|branch| branch.weight > 0).count();
            self.draws.insert(number, vec![earlier as i64]);
            self.follow(&branch.steps, taken, value)
        })
    }
}

impl<'a> Solver<'a> {
    fn add_job(&mut self, job: usize, program: &Program<'a>, taken: &BTreeMap<usize, usize>) {
        for (number, Step { value: action, .. }) in program.transaction.all_steps().enumerate() {
            if let Some(pick) = action.pick() {
                let chance = Chance::Pick(pick.number);
                self.variables.insert((job, chance), self.unifier.add(&pick.range.values()));
                self.require([Value::Index(job, &pick.range.first.index), Value::Drawn(job, chance)], 0);
                self.require([Value::Drawn(job, chance), Value::Index(job, &pick.range.last.index)], 0);
            }
            for (nth, subscript) in action.access().iter().flat_map(|access| access.key.iter().enumerate()) {
                if let Subscript::Any(values) = subscript {
                    self.variables.insert((job, Chance::Any(number, nth)), self.unifier.add(values));
                }
            }
            if let (Action::Choose(branches), Some(position)) = (action, taken.get(&number))
                && let Some(Condition::Below { smaller, larger }) = &branches[*position].condition
            {
                self.require([smaller, larger].map(|index| Value::Index(job, index)), 1);
            }
        }
    }

    fn require(&mut self, pair: [Value<'a>; 2], margin: i64) {
        self.conditions.push((pair, margin));
    }

    /// Makes two operations, each of some job, have a row in common.
    fn meet(&mut self, one: (usize, &Op<'a>), other: (usize, &Op<'a>)) {
        for nth in 0..one.1.key.len() {
            let ends = |(job, op): (usize, &Op<'a>)| match &op.operation.access.key[nth] {
                Subscript::One(one) => [&one.index; 2].map(|index| Value::Index(job, index)),
                Subscript::All(range) => [&range.first, &range.last].map(|end| Value::Index(job, &end.index)),
                Subscript::Any(_) => [Chance::Any(op.number, nth); 2].map(|chance| Value::Drawn(job, chance)),
            };
            let ([first, last], [other_first, other_last]) = (ends(one), ends(other));
            let are_single = [one, other].iter().all(|(_, op)| op.key[nth].is_some());
            if let (true, Some(one), Some(other)) = (are_single, self.variable(&first), self.variable(&other_first)) {
                self.unifier.unify(one, other);
            }
            self.require([first, other_last], 0);
            self.require([other_first, last], 0);
        }
    }

    /// Returns the variable of a value that is not computed.
    fn variable(&mut self, value: &Value) -> Option<usize> {
        match *value {
            Value::Drawn(job, chance) => Some(self.variables[&(job, chance)]),
            Value::Index(job, Index::Picked(number)) => Some(self.variables[&(job, Chance::Pick(*number))]),
            Value::Index(_, Index::Fixed(value)) => Some(self.unifier.add(&(*value..=*value))),
            Value::Index(_, Index::Computed(..)) => None,
        }
    }

    /// Gives each class a value that nothing else has, if there is one. What selects no row gets its least.
    fn keep_apart(&mut self, programs: Vec<&Program>) {
        let mut taken = HashSet::new();
        let mut in_keys = HashSet::new();
        for (job, program) in programs.iter().enumerate() {
            for (variable, values) in &program.variables {
                let chances = match variable {
                    Variable::Index(index) => index.picks().into_iter().map(Chance::Pick).collect(),
                    Variable::Drawn(step, nth) => vec![Chance::Any(*step, *nth)],
                };
                in_keys.extend(chances.into_iter().map(|chance| self.unifier.class(self.variables[&(job, chance)])));
                taken.extend((values.start() == values.end()).then_some(*values.start()));
            }
        }
        let mut uses = 0;
        for class in 0..self.unifier.len() {
            let values = self.unifier.values(class);
            let mut value = *values.start();
            if in_keys.contains(&class) && !values.is_empty() {
                uses += 1;
                let in_turn = value + uses % (values.end() - value + 1);
                value = values.clone().find(|free| taken.insert(*free)).unwrap_or(in_turn);
            }
            self.values.push(value);
        }
    }

    fn of_chance(&self, job: usize, chance: Chance) -> i64 {
        self.values[self.unifier.class(self.variables[&(job, chance)])]
    }

    fn value(&self, value: &Value) -> i64 {
        match *value {
            Value::Drawn(job, chance) => self.of_chance(job, chance),
            Value::Index(job, index) => {
                index.value(&|pick| self.of_chance(job, Chance::Pick(pick))).unwrap_or_default()
            }
        }
    }

    fn shortfall(&self, ([smaller, larger], margin): &([Value; 2], i64)) -> i64 {
        self.value(smaller) + margin - self.value(larger)
    }

    /// Moves one class at a time by as much as would meet a condition, while that brings all of them nearer.
    fn repair(&mut self) {
        let total = |this: &Self| this.conditions.iter().map(|it| this.shortfall(it).max(0)).sum::<i64>();
        for _ in 0..MAX_REPAIRS {
            let mut best = (total(self), None);
            let unmet = Vec::from_iter(self.conditions.iter().filter(|it| self.shortfall(it) > 0).cloned());
            let classes = Vec::from_iter(self.variables.values().map(|variable| self.unifier.class(*variable)));
            for (condition, &class) in unmet.iter().flat_map(|it| classes.iter().map(move |class| (it, class))) {
                let (old, values, shortfall) =
                    (self.values[class], self.unifier.values(class), self.shortfall(condition));
                self.values[class] += 1;
                let slope = shortfall - self.shortfall(condition);
                if slope != 0 && !values.is_empty() {
                    let steps = (shortfall + slope.abs() - 1) / slope.abs();
                    self.values[class] = (old + steps * slope.signum()).clamp(*values.start(), *values.end());
                    best = best.min((total(self), Some((class, self.values[class]))));
                }
                self.values[class] = old;
            }
            let (_, Some((class, value))) = best else { return };
            self.values[class] = value;
        }
    }

    fn draws(&self, job: usize, transaction: &'a Transaction) -> BTreeMap<usize, Vec<i64>> {
        let of_step = |(number, Step { value: action, .. }): (usize, &'a Step)| {
            let of_pick = action.pick().map(|pick| {
                let value = |number| self.of_chance(job, Chance::Pick(number));
                let passed = (pick.number - pick.rivals..pick.number).filter(|it| value(*it) < value(pick.number));
                value(pick.number) - self.value(&Value::Index(job, &pick.range.first.index)) - passed.count() as i64
            });
            let key = action.access().into_iter().flat_map(|access| access.key.iter().enumerate());
            let of_key = key.filter_map(|(nth, subscript)| match subscript {
                Subscript::Any(values) => Some(self.of_chance(job, Chance::Any(number, nth)) - values.start()),
                Subscript::One(_) | Subscript::All(_) => None,
            });
            (number, Vec::from_iter(of_pick.into_iter().chain(of_key)))
        };
        transaction.all_steps().enumerate().map(of_step).filter(|(_, draws)| !draws.is_empty()).collect()
    }
}
