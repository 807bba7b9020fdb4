//! What is left of the transactions once time is forgotten, and all but a few items too.

use indexmap::IndexSet;
use utran_graph::{Access, Act, Action, Actor, Graph, Item, OnDeadline, Step, Transaction};
use utran_patterns::{Counting, Lock, Victims};

use super::pattern::Pattern;

/// Whose locks are followed.
const MAX_ITEMS: usize = 12;

/// A bit for each event of the pattern.
pub type Events = u32;

/// Which are followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Locks {
    /// On the items that the events name.
    Named,
    /// Also on those that are always named outright, and so may guard them.
    AlsoGuards,
}

pub struct Programs {
    /// Equal ones are one, so a transaction that a sequence runs again and again adds nothing.
    pub points: IndexSet<Point>,
    /// For each actor, where its transactions and compensations start.
    pub starts: Vec<IndexSet<usize>>,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Point {
    /// If it can be aborted here, the events that this would be.
    pub abort: Option<Events>,
    pub next: Next,
}

#[derive(PartialEq, Eq, Hash)]
pub enum Next {
    /// Which of them it is, is left open.
    Access(Vec<Effect>, usize),
    OneOf(Vec<usize>),
    Commit(Events),
}

#[derive(PartialEq, Eq, Hash)]
pub struct Effect {
    /// On one of the followed items, by its position.
    pub lock: Option<(usize, Lock)>,
    pub events: Events,
}

struct Reducer<'a> {
    pattern: &'a Pattern<'a>,
    counting: &'a Counting,
    items: &'a IndexSet<Item>,
    points: &'a mut IndexSet<Point>,
    transaction: &'a Transaction,
    /// Those of the roles that it plays.
    events: Events,
    is_always_abortable: bool,
}

impl Programs {
    /// A transaction that can be none of the events is left out. It could only get in the way.
    pub fn new(graph: &Graph, counting: &Counting, pattern: &Pattern, locks: Locks) -> Self {
        let events = |actor, unit| {
            pattern.events_where(|role, act| (pattern.roles[role].covers)(actor, unit) && unit.may_do(act))
        };
        let units = graph
            .actors
            .iter()
            .enumerate()
            .flat_map(|(nth, actor)| actor.work_units().map(move |unit| (nth, actor, unit)));
        let units = Vec::from_iter(units.filter(|(_, actor, unit)| events(actor, unit) != 0));
        let accesses = units.iter().filter(|_| locks == Locks::AlsoGuards).flat_map(|(.., unit)| unit.accesses());
        let items = followed(pattern, &Vec::from_iter(accesses));

        let mut this = Self { points: IndexSet::new(), starts: vec![IndexSet::new(); graph.actors.len()] };
        for (nth, actor, transaction) in units {
            let events = events(actor, transaction);
            let is_always_abortable = is_always_abortable(actor, counting);
            let mut reducer = Reducer {
                pattern,
                counting,
                items: &items,
                points: &mut this.points,
                transaction,
                events,
                is_always_abortable,
            };
            let nowhere = reducer.point(false, Next::OneOf(Vec::new()));
            this.starts[nth].insert(reducer.steps(&transaction.steps, nowhere));
        }
        this
    }
}

/// Those that the events name come first.
fn followed(pattern: &Pattern, accesses: &[&Access]) -> IndexSet<Item> {
    let only_item =
        |access: &Access| (access.row_count() == 1).then(|| Item { data: access.data, row: *access.rows.start() });
    let listed = pattern
        .events
        .iter()
        .filter_map(|(_, act)| if let Act::Reads(it) | Act::Writes(it) = act { only_item(it) } else { None });
    let drawn = IndexSet::<usize>::from_iter(accesses.iter().filter(|it| it.row_count() > 1).map(|it| it.data));
    let guards = accesses.iter().filter(|it| !drawn.contains(&it.data)).filter_map(|it| only_item(it));
    let mut items = IndexSet::from_iter(listed.chain(guards));
    items.truncate(MAX_ITEMS);
    items
}

fn is_always_abortable(actor: &Actor, counting: &Counting) -> bool {
    counting.victims() == Victims::Anyone || actor.on_deadline != OnDeadline::Continue
}

/// Whether that can happen at this step, if not at every one.
fn is_risky(action: &Action, transaction: &Transaction, counting: &Counting) -> bool {
    let asks = action.access().is_some() && counting.lock(transaction, action.write().is_some()).is_some();
    matches!(action, Action::Abort(_)) || asks && counting.victims() == Victims::Waiters
}

pub fn may_abort(actor: &Actor, transaction: &Transaction, counting: &Counting) -> bool {
    is_always_abortable(actor, counting) || transaction.all_steps().any(|it| is_risky(&it.value, transaction, counting))
}

impl Pattern<'_> {
    fn events_where(&self, is_meant: impl Fn(usize, &Act) -> bool) -> Events {
        self.events.iter().rfold(0, |bits, (role, act)| bits << 1 | Events::from(is_meant(*role, act)))
    }
}

impl Reducer<'_> {
    fn point(&mut self, is_risky: bool, next: Next) -> usize {
        let abort = (is_risky || self.is_always_abortable).then(|| self.own(|act| *act == Act::Aborts));
        match &next {
            Next::OneOf(ways)
                if let [only] = ways[..]
                    && (abort.is_none() || self.points[only].abort == abort) =>
            {
                only
            }
            _ => self.points.insert_full(Point { abort, next }).0,
        }
    }

    fn own(&self, is_meant: impl Fn(&Act) -> bool) -> Events {
        self.events & self.pattern.events_where(|_, act| is_meant(act))
    }

    /// Where they start.
    fn steps(&mut self, steps: &[Step], after: usize) -> usize {
        steps.iter().rfold(after, |after, Step { value: action, .. }| {
            let next = match action {
                Action::Commit { .. } => Next::Commit(self.own(|act| *act == Act::Commits)),
                Action::Abort(_) => Next::OneOf(Vec::new()),
                Action::Choose(branches) => Next::OneOf(
                    IndexSet::<usize>::from_iter(branches.iter().map(|it| self.steps(&it.steps, after)))
                        .into_iter()
                        .collect(),
                ),
                _ => match action.access().map(|access| self.effects(access, action.write().is_some())) {
                    Some(effects) if effects.iter().any(|it| it.lock.is_some() || it.events != 0) => {
                        Next::Access(effects, after)
                    }
                    _ => Next::OneOf(vec![after]),
                },
            };
            self.point(is_risky(action, self.transaction, self.counting), next)
        })
    }

    fn effects(&self, access: &Access, is_write: bool) -> Vec<Effect> {
        let events = |fits: &dyn Fn(&Access) -> bool| {
            self.own(|act| match (act, is_write) {
                (Act::Reads(listed), false) | (Act::Writes(listed), true) => fits(listed),
                _ => false,
            })
        };
        let lock = self.counting.lock(self.transaction, is_write);
        let touched = self.items.iter().enumerate().filter(|it| access.may_touch(*it.1));
        let on_item = |(position, item): (usize, &Item)| Effect {
            lock: lock.map(|it| (position, it)),
            events: events(&|it| it.may_touch(*item)),
        };
        let mut effects = Vec::from_iter(touched.map(on_item));
        if (effects.len() as i64) < access.row_count() {
            let is_followed =
                |listed: &Access| listed.row_count() == 1 && self.items.iter().any(|item| listed.may_touch(*item));
            effects
                .push(Effect { lock: None, events: events(&|listed| listed.overlaps(access) && !is_followed(listed)) });
        }
        effects
    }
}
