//! What is left of the transactions once time is forgotten, and all but a few items too.

use indexmap::IndexSet;
use utran_graph::{
    Access, AccessKind, Act, Action, Actor, ActorId, DataId, Graph, Item, Operation, Step, TiVec, Transaction,
};
use utran_patterns::{Counting, Lock, Victims};

use super::pattern::Pattern;

/// The locks of at most this many items are followed.
const MAX_ITEMS: usize = 12;

/// A set of the pattern's events, with a bit for each.
pub type Events = u32;

/// Which locks the abstraction follows. It takes all others to be free.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Locks {
    /// It follows the locks on the items that the events name.
    Named,
    /// It also follows the locks on items that are never drawn at random, since those may guard the named ones.
    AlsoGuards,
}

/// The control flow of all transactions, as one graph of points.
pub struct Programs {
    /// Equal points are shared, so a transaction that a sequence runs again and again adds nothing.
    pub points: IndexSet<Point>,
    /// For each actor, these are the points at which its transactions and compensations start.
    pub starts: TiVec<ActorId, IndexSet<usize>>,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Point {
    /// If a job can be aborted here, these are the events that the abort would be.
    pub abort: Option<Events>,
    pub next: Next,
}

#[derive(PartialEq, Eq, Hash)]
pub enum Next {
    /// The job has any one of the effects, and goes on to the point.
    Access(Vec<Effect>, usize),
    OneOf(Vec<usize>),
    Commit(Events),
}

#[derive(PartialEq, Eq, Hash)]
pub struct Effect {
    /// The lock that it takes, with the position of its item among those that are followed.
    pub lock: Option<(usize, Lock)>,
    pub events: Events,
}

struct Reducer<'a> {
    pattern: &'a Pattern<'a>,
    counting: &'a Counting,
    items: &'a IndexSet<Item>,
    points: &'a mut IndexSet<Point>,
    transaction: &'a Transaction,
    /// The events of the roles that the transaction can play.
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
            .iter_enumerated()
            .flat_map(|(id, actor)| actor.work_units().map(move |unit| (id, actor, unit)));
        let units = Vec::from_iter(units.filter(|(_, actor, unit)| events(actor, unit) != 0));
        let accesses = units.iter().filter(|_| locks == Locks::AlsoGuards).flat_map(|(.., unit)| unit.accesses());
        let items = followed(pattern, &Vec::from_iter(accesses));

        let mut this = Self { points: IndexSet::new(), starts: vec![IndexSet::new(); graph.actors.len()].into() };
        for (id, actor, transaction) in units {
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
            this.starts[id].insert(reducer.steps(&transaction.steps, nowhere));
        }
        this
    }
}

/// Returns the items whose locks are followed. Those that the events name come first.
fn followed(pattern: &Pattern, accesses: &[&Access]) -> IndexSet<Item> {
    let only_item =
        |access: &Access| (access.row_count() == 1).then(|| Item { data: access.data, row: *access.rows.start() });
    let listed = pattern
        .events
        .iter()
        .filter_map(|(_, act)| if let Act::Reads(it) | Act::Writes(it) = act { only_item(it) } else { None });
    let drawn = IndexSet::<DataId>::from_iter(accesses.iter().filter(|it| it.row_count() > 1).map(|it| it.data));
    let guards = accesses.iter().filter(|it| !drawn.contains(&it.data)).filter_map(|it| only_item(it));
    let mut items = IndexSet::from_iter(listed.chain(guards));
    items.truncate(MAX_ITEMS);
    items
}

fn is_always_abortable(actor: &Actor, counting: &Counting) -> bool {
    let by_the_protocol = match counting.victims() {
        Victims::Anyone => true,
        Victims::Waiters | Victims::Nobody => false,
    };
    by_the_protocol || actor.aborts_at_any_step()
}

/// Says whether a job that is not always abortable can be aborted at this step.
fn is_risky(action: &Action, transaction: &Transaction, counting: &Counting) -> bool {
    let may_lose_a_request =
        |is_write| counting.victims() == Victims::Waiters && counting.lock(transaction, is_write).is_some();
    match action {
        Action::Abort(_) => true,
        Action::Access(operation) => may_lose_a_request(operation.kind.is_exclusive()),
        Action::Begin(_)
        | Action::Compute(_)
        | Action::Delay(_)
        | Action::Pick(_)
        | Action::Choose(_)
        | Action::Enter(_)
        | Action::Buffered(_)
        | Action::Confirm(_)
        | Action::Activate(_)
        | Action::Commit { .. } => false,
    }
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
        if let Next::OneOf(ways) = &next
            && let [only] = ways[..]
            && (abort.is_none() || self.points[only].abort == abort)
        {
            return only;
        }
        self.points.insert_full(Point { abort, next }).0
    }

    fn own(&self, is_meant: impl Fn(&Act) -> bool) -> Events {
        self.events & self.pattern.events_where(|_, act| is_meant(act))
    }

    /// Adds the points of the steps, which lead to `after`, and returns the first.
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
                Action::Access(operation) => self.operation(operation, after),
                // Time, the rows that are picked and the mode are all forgotten.
                Action::Begin(_)
                | Action::Compute(_)
                | Action::Delay(_)
                | Action::Pick(_)
                | Action::Enter(_)
                | Action::Buffered(_)
                | Action::Confirm(_)
                | Action::Activate(_) => Next::OneOf(vec![after]),
            };
            self.point(is_risky(action, self.transaction, self.counting), next)
        })
    }

    /// An update is taken as a read and then a write, and a scan as up to one read for each event. Each may then be of
    /// another row, and others may come in between, which only adds runs.
    fn operation(&mut self, operation: &Operation, after: usize) -> Next {
        match operation.kind {
            AccessKind::Read | AccessKind::ReadForUpdate => self.access(operation, false, after),
            AccessKind::Write | AccessKind::Insert | AccessKind::Delete => self.access(operation, true, after),
            AccessKind::Update => {
                let write = self.point(true, self.access(operation, true, after));
                self.access(operation, false, write)
            }
            AccessKind::Scan => self.pattern.events.iter().fold(Next::OneOf(vec![after]), |rest, _| {
                let rest = self.point(true, rest);
                let read = self.point(true, self.access(operation, false, rest));
                Next::OneOf(vec![read, after])
            }),
        }
    }

    /// An access that takes no followed lock, and can be none of the events, is left out.
    fn access(&self, operation: &Operation, is_write: bool, after: usize) -> Next {
        let effects = self.effects(operation, is_write);
        let matters = effects.iter().any(|effect| effect.lock.is_some() || effect.events != 0);
        if matters { Next::Access(effects, after) } else { Next::OneOf(vec![after]) }
    }

    fn effects(&self, Operation { kind, access, .. }: &Operation, is_write: bool) -> Vec<Effect> {
        let events = |fits: &dyn Fn(&Access) -> bool| {
            self.own(|act| match act {
                Act::Reads(listed) => !is_write && listed.columns.meets(access.columns) && fits(listed),
                Act::Writes(listed) => is_write && listed.columns.meets(access.columns) && fits(listed),
                Act::Commits | Act::Aborts => false,
            })
        };
        let lock = self.counting.lock(self.transaction, kind.is_exclusive());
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
