//! The data whose age matters: how many versions of it can be needed at once, and the steps that make and judge them.

use indexmap::{IndexMap, IndexSet};
use petgraph::unionfind::UnionFind;
use utran_automata::{Expr, Name, Operator};
use utran_graph::{Access, AccessKind, Actor, Consistency, Data, DataId, Event, Graph, Item, Operation, Transaction};
use utran_source::{Code, Diagnostic};

use super::access::Cell;
use super::work_unit::Unit;
use super::{Identifiers, Numbering, Plan};
use crate::instance::{Instance, chain};

/// The most comparisons that one pair of items may need: the versions of the one times those of the other.
const MAX_COMPARISONS: usize = 4_000_000;

/// The room for versions. They are handed out from pools, each of which has one data-age automaton.
#[derive(Default)]
pub struct Versions {
    /// The data whose age matters, each with the position of its pool.
    tracked: IndexMap<Tracked, usize>,
    /// How many versions each pool has. A pool's number in the network is its position plus 1.
    pool_sizes: Vec<usize>,
    /// The tracked data that has inputs.
    derived: IndexSet<DataId>,
    /// The pairs of items that must be consistent, each with the name of the table that holds its comparisons.
    pairs: IndexMap<Consistency, Name>,
    entries: usize,
    pins: usize,
    pub of_workers: Starts,
}

/// The constants that say where the holdings of each worker lie.
#[derive(Default)]
pub struct Starts {
    pub(super) logs: Numbering,
    /// The number of entries before the last of those logs.
    before_last_log: usize,
    pub(super) pins: Numbering,
}

/// Data whose age is tracked. An item that is compared with another has a pool of its own, and the other rows of an
/// array share one. All data that is derived from each other shares one too.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tracked {
    One(Item),
    RestOf(DataId),
}

/// One worker's part of the undo log, and its pins. A pin keeps a version alive that an attempt has read.
pub struct Holdings {
    entries_before: Expr,
    pins: IndexMap<Pinned, Expr>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Pinned {
    LatestRead(Item),
    OldestInputOf(DataId),
}

impl Tracked {
    fn data(self) -> DataId {
        let (Self::One(Item { data, .. }) | Self::RestOf(data)) = self;
        data
    }

    fn serves(self, access: &Access) -> bool {
        match self {
            Self::One(item) => access.may_touch(item),
            Self::RestOf(data) => access.data == data,
        }
    }
}

impl Versions {
    /// Makes room for the versions that one more job of `actor` can hold on to.
    pub(super) fn reserve(
        &mut self,
        graph: &Graph,
        actor: &Actor,
        has_snapshots: bool,
        worker: &str,
        names: &mut Identifiers,
    ) -> Holdings {
        let logging = actor.work_units().filter(|unit| self.is_logged(unit));
        let entries = logging.map(|unit| graph.parts_written_by(unit)).max();
        let Starts { logs, before_last_log, .. } = &mut self.of_workers;
        let entries_before = entries.map_or(self.entries.into(), |_| {
            let distance = self.entries - std::mem::replace(before_last_log, self.entries);
            logs.skip(names.fresh(&format!("undo_log_of_{worker}")), distance as i64)
        });
        self.entries += entries.unwrap_or(0);
        for (tracked, &pool) in &self.tracked {
            let held = |unit: &Transaction| {
                unit.renewals()
                    .chain(unit.reads().filter(|_| has_snapshots))
                    .filter(|access| tracked.serves(access))
                    .map(|access| graph.data[access.data].values(access.columns).count() * access.most_rows() as usize)
                    .sum::<usize>()
            };
            self.pool_sizes[pool] += actor.work_units().map(held).max().unwrap_or(0);
        }
        let pinned: IndexSet<_> = actor.work_units().flat_map(|unit| self.pinned_by(unit)).collect();
        for pinned in &pinned {
            let tracked = match *pinned {
                Pinned::LatestRead(item) => Tracked::One(item),
                Pinned::OldestInputOf(data) => Tracked::RestOf(data),
            };
            self.pool_sizes[self.tracked[&tracked]] += 1;
        }
        let mut next = || self.of_workers.pins.next(names.fresh(&format!("pin_of_{worker}")));
        let pins = IndexMap::<_, _>::from_iter(pinned.into_iter().map(|pinned| (pinned, next())));
        self.pins += pins.len();
        Holdings { entries_before, pins }
    }

    pub fn has_derivations(&self) -> bool {
        !self.derived.is_empty()
    }

    pub fn has_ages_of(&self, data: DataId) -> bool {
        self.tracked.keys().any(|tracked| tracked.data() == data)
    }

    fn pinned_by(&self, transaction: &Transaction) -> IndexSet<Pinned> {
        let compared = transaction.consistency.iter().flat_map(|pair| pair.items).map(Pinned::LatestRead);
        let derived = transaction.writes().map(|write| write.data).filter(|data| self.derived.contains(data));
        compared.chain(derived.map(Pinned::OldestInputOf)).collect()
    }

    fn is_logged(&self, transaction: &Transaction) -> bool {
        transaction.writes().any(|write| self.tracked.keys().any(|tracked| tracked.serves(write)))
    }

    /// Returns the number of the data's pool, or 0 if its age is not tracked.
    fn number(&self, tracked: Tracked) -> usize {
        self.tracked.get(&tracked).map_or(0, |position| position + 1)
    }

    fn versions_before(&self, tracked: Tracked) -> usize {
        self.pool_sizes[..self.tracked[&tracked]].iter().sum()
    }
}

impl Plan<'_> {
    pub(super) fn plan_versions(&mut self) {
        let graph = self.graph;
        let mut rows = IndexMap::new();
        let versions_of =
            |data: &Data| self.rows.items_for(data.item_count()) * data.values(data.all_columns()).count();
        let work_units = || graph.actors.iter().flat_map(Actor::work_units);
        for pair in work_units().flat_map(|unit| &unit.consistency) {
            rows.extend(pair.items.map(|item| (Tracked::One(item), 1)));
            let [x, y] = pair.items.map(|item| graph.item_name(item));
            self.versions.pairs.entry(*pair).or_insert_with(|| self.names.fresh(&format!("apart_{x}_{y}")));
        }
        for step in work_units().flat_map(Transaction::all_steps) {
            if let Some((&Access { data, .. }, _)) = step.value.limited_read() {
                let declared = &graph.data[data];
                let tracked =
                    if declared.is_array() { Tracked::RestOf(data) } else { Tracked::One(Item { data, row: 0 }) };
                rows.insert(tracked, versions_of(declared));
            }
        }
        let (derived, family_of) = families(graph, rows.keys().map(|tracked| tracked.data()));
        rows.extend(family_of.keys().map(|&data| (Tracked::RestOf(data), versions_of(&graph.data[data]))));
        let mut pools = IndexMap::<_, usize>::new();
        for (tracked, rows) in rows {
            let pool = pools.entry(family_of.get(&tracked.data()).map_or(tracked, |&head| Tracked::RestOf(head)));
            self.versions.tracked.insert(tracked, pool.index());
            *pool.or_default() += rows;
        }
        self.versions.pool_sizes = pools.into_values().collect();
        self.versions.derived = derived;
    }

    /// Returns what must be declared before the work units, and the automata that go after them.
    pub(super) fn finish_versions(&mut self) -> Result<(Vec<Instance>, Vec<Instance>), Diagnostic> {
        let versions = std::mem::take(&mut self.versions);
        let graph = self.graph;
        let Versions { tracked, pool_sizes: pools, pairs, entries, pins, .. } = &versions;
        // The spare version lets a counter run one past the last.
        let declarations =
            Instance::new("versions").with("VERSIONS", pools.iter().sum::<usize>() + 1).with("POOLS", pools.len());
        let mut declared =
            Vec::from_iter((!pools.is_empty()).then(|| declarations.with("ENTRIES", *entries).with("PINS", *pins)));
        declared.extend(versions.has_derivations().then(|| Instance::new("derivations")));
        let mut automata = Vec::new();
        for (&pool, &position) in tracked {
            // A pool is named after the first data that it serves.
            let (data, name) = match pool {
                _ if position < automata.len() => continue,
                Tracked::One(item) => (item.data, graph.item_name(item)),
                Tracked::RestOf(data) => (data, graph.data[data].name.clone()),
            };
            let data_age =
                self.automaton("data_age", &format!("{name}_age"), format!("the age of {name}"), graph.data[data].span);
            automata.push(data_age.with("POOL", versions.number(pool)).with("BEFORE", versions.versions_before(pool)));
        }
        for (&Consistency { items: [x, y], within }, table) in pairs {
            let [x_name, y_name] = [x, y].map(|item| graph.item_name(item));
            let span = graph.data[x.data].span;
            let [x_size, y_size] = [x, y].map(|item| pools[tracked[&Tracked::One(item)]]);
            if x_size * y_size > MAX_COMPARISONS {
                let message = format!("too many versions of `{x_name}` and `{y_name}` would have to be compared");
                return Err(Diagnostic::error(Code::Limit, span, message, "let fewer copies read and write them"));
            }
            let table = || Expr::Name(table.clone());
            declared.push(
                Instance::new("consistency_table")
                    .with("APART", table())
                    .with("X_VERSIONS", x_size)
                    .with("Y_VERSIONS", y_size),
            );
            let role = format!("how far apart the versions of {x_name} and {y_name} are");
            let observer = self.automaton("consistency", &format!("{x_name}_{y_name}_consistency"), role, span);
            let observer = observer.with("APART", table()).with("LIMIT", self.timescale.time(within));
            let sides = [(x, ["X_POOL", "X_BEFORE"]), (y, ["Y_POOL", "Y_BEFORE"])];
            automata.push(sides.into_iter().fold(observer, |observer, (item, [pool, before])| {
                let of_item = Tracked::One(item);
                observer.with(pool, versions.number(of_item)).with(before, versions.versions_before(of_item))
            }));
        }
        Ok((declared, automata))
    }

    pub(super) fn new_version(
        &self,
        unit: &Unit,
        access: &Access,
        Cell { number, item, .. }: &Cell,
    ) -> Option<Instance> {
        let is_certain = access.rows.start() == access.rows.end();
        let rest = self.versions.number(Tracked::RestOf(access.data));
        let singled_out = self.versions.tracked.iter().filter_map(|(tracked, position)| match *tracked {
            Tracked::One(one) if access.may_touch(one) && position + 1 != rest => Some((one, position + 1)),
            Tracked::One(_) | Tracked::RestOf(_) => None,
        });
        let pool = singled_out.fold(Expr::from(rest), |otherwise, (one, pool)| {
            let is_it =
                if is_certain { true.into() } else { self.row_number(access).binary(Operator::Equal, self.item(one)) };
            is_it.choose(pool.into(), otherwise)
        });
        let Holdings { entries_before, pins } = &unit.job.holdings;
        let logged = |pattern| {
            Instance::new(pattern)
                .with("ITEM", item.clone())
                .with("N", number.clone())
                .with("LOG", entries_before.clone())
        };
        let new = (pool != Expr::Int(0))
            .then(|| logged("new_version").with("POOL", pool).with("MAY_BE_AGELESS", rest == 0 && !is_certain));
        match pins.get(&Pinned::OldestInputOf(access.data)) {
            Some(pin) => Some(logged("derived_version").with("PIN", pin.clone()).with("NEW_VERSION", chain(new))),
            None => new,
        }
    }

    /// Returns the steps of a `confirm`, which only an item whose age matters needs a new version for.
    pub(super) fn confirm(&self, access: &Access) -> Vec<Instance> {
        let item = Item { data: access.data, row: *access.rows.start() };
        let pools = [Tracked::One(item), Tracked::RestOf(item.data)].map(|tracked| self.versions.number(tracked));
        let renewal = pools.into_iter().find(|pool| *pool != 0).map(|pool| {
            let data = &self.graph.data[item.data];
            let value =
                self.part_item(self.accessed(access), data.values(data.all_columns()).next().unwrap_or_default());
            let step = Instance::new("confirm_version").with("ITEM", value).with("POOL", pool);
            [self.look_up(access, true), vec![step]].concat()
        });
        let telling = Instance::new("tell_of_confirmation").with("ROW_NUMBER", self.item(item));
        renewal.into_iter().flatten().chain([telling]).collect()
    }

    /// Returns a step of this pattern that works on the unit's undo log, or none if the unit has no log.
    pub(super) fn on_log(&self, pattern: &'static str, unit: &Unit) -> Vec<Instance> {
        let step = || Instance::new(pattern).with("LOG", unit.job.holdings.entries_before.clone());
        Vec::from_iter((!self.protocol.has_private_writes() && self.versions.is_logged(unit.transaction)).then(step))
    }

    /// Returns the steps that judge the age of one value that an operation has read. That is the `nth` of its
    /// transaction.
    pub(super) fn judge_read(&self, unit: &Unit, operation: &Operation, cell: &Cell, nth: usize) -> Vec<Instance> {
        let Operation { kind, access, valid_for, .. } = operation;
        let of_cell = |step: Instance| step.with("ITEM", cell.item.clone()).with("N", cell.number.clone());
        let value_of = |item: Item| {
            let data = &self.graph.data[item.data];
            self.part_item(self.item(item), data.values(data.all_columns()).next().unwrap_or_default())
        };
        let actor = unit.job.actor_id;
        let pins = &unit.job.holdings.pins;
        let freshness = valid_for.map(|limit| {
            let stale = self.property(&Event::Freshness { actor, data: access.data });
            of_cell(Instance::new(if operation.is_a_probe { "probe_age" } else { "freshness" }))
                .with("LIMIT", self.timescale.time(limit))
                .with("STALE", stale)
        });
        let pinned = self.versions.pinned_by(unit.transaction).into_iter().filter_map(|pinned| {
            let step = match pinned {
                Pinned::LatestRead(item) => {
                    access.may_touch(item).then(|| Instance::new("pin_version").with("PINNED", self.item(item)))
                }
                Pinned::OldestInputOf(data) => Some(self.is_input(access, &self.graph.data[data].inputs))
                    .filter(|is_input| *is_input != false.into())
                    .map(|is_input| Instance::new("pin_input").with("IS_INPUT", is_input)),
            };
            Some(of_cell(step?).with("PIN", pins[&pinned].clone()).with("ROW_NUMBER", self.row_number(access)))
        });
        let pairs =
            unit.transaction.consistency.iter().filter(|pair| pair.items.iter().any(|item| access.may_touch(*item)));
        let judged = pairs.map(|pair @ &Consistency { items: [x, y], within }| {
            Instance::new("judge_pair")
                .with("APART", Expr::Name(self.versions.pairs[pair].clone()))
                .with("LIMIT", self.timescale.time(within))
                .with("X", value_of(x))
                .with("X_PIN", pins[&Pinned::LatestRead(x)].clone())
                .with("Y", value_of(y))
                .with("Y_PIN", pins[&Pinned::LatestRead(y)].clone())
                .with("INCONSISTENT", self.property(&Event::consistency(actor, [x, y])))
        });
        let compared = || unit.transaction.consistency.iter().flat_map(|pair| pair.items);
        let is_compared = |access: &Access| compared().any(|item| access.may_touch(item));
        let later = unit.transaction.all_steps().filter(|step| step.value.access().is_some()).skip(nth);
        let is_last = *kind != AccessKind::Scan
            && is_compared(access)
            && !later.filter_map(|step| step.value.read()).any(is_compared);
        let spent = IndexSet::<_>::from_iter(compared().filter(|_| is_last).map(Pinned::LatestRead));
        let unpinned = spent.into_iter().map(|pinned| Instance::new("unpin_early").with("PIN", pins[&pinned].clone()));
        let observed = pinned.chain(judged).chain(unpinned);
        match freshness {
            Some(probe) if operation.is_a_probe => vec![probe.with("OBSERVED", chain(observed))],
            freshness => freshness.into_iter().chain(observed).collect(),
        }
    }

    /// Returns the condition that the access is to one of the inputs.
    fn is_input(&self, access: &Access, inputs: &[Access]) -> Expr {
        Expr::any(inputs.iter().filter(|input| input.overlaps(access)).map(|input| self.is_among(access, input)))
    }

    pub(super) fn unpin(&self, unit: &Unit) -> Vec<Instance> {
        let pinned = self.versions.pinned_by(unit.transaction);
        pinned
            .iter()
            .map(|pinned| Instance::new("unpin_version").with("PIN", unit.job.holdings.pins[pinned].clone()))
            .collect()
    }
}

/// Finds the connected components of the derivations that `judged` depends on. Returns the derived data among them, and
/// a map from each member of a component to its representative.
fn families(graph: &Graph, judged: impl Iterator<Item = DataId>) -> (IndexSet<DataId>, IndexMap<DataId, DataId>) {
    let has_inputs = |data: &DataId| !graph.data[*data].inputs.is_empty();
    let mut derived: IndexSet<_> = judged.filter(has_inputs).collect();
    let mut linked = UnionFind::new(graph.data.len());
    let mut members = derived.clone();
    let mut next = 0;
    while let Some(&data) = derived.get_index(next) {
        for input in graph.data[data].inputs.iter().map(|input| input.data) {
            linked.union(data.index(), input.index());
            members.insert(input);
            derived.extend(Some(input).filter(has_inputs));
        }
        next += 1;
    }
    (derived, members.into_iter().map(|data| (data, DataId::from(linked.find_mut(data.index())))).collect())
}
