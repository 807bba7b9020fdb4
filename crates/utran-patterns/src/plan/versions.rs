//! The data whose age matters: how many versions of it can be needed at once, and the steps that make and judge them.

use indexmap::{IndexMap, IndexSet};
use utran_automata::{Expr, Name, Operator};
use utran_graph::{Access, Action, Actor, Consistency, Event, Item, Time, Transaction};
use utran_source::{Code, Diagnostic};

use super::Plan;
use super::work_unit::Unit;
use crate::instance::Instance;

/// Of one pair of items: the versions of the one times those of the other.
const MAX_COMPARISONS: usize = 4_000_000;

#[derive(Default)]
pub struct Versions {
    /// Each pool's size. A pool's number is its position plus 1.
    pools: IndexMap<Pool, usize>,
    /// Each with the name of its table.
    pairs: IndexMap<Consistency, Name>,
    entries: usize,
    pins: usize,
}

/// An item that is compared with another has a pool of its own. The other rows of an array share one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Pool {
    Of(Item),
    RestOf(usize),
}

/// One job's part of the undo log, and its pins.
pub struct Holdings {
    entries_before: usize,
    pins: IndexMap<Item, usize>,
}

impl Pool {
    fn serves(self, access: &Access) -> bool {
        match self {
            Self::Of(item) => access.may_touch(item),
            Self::RestOf(data) => access.data == data,
        }
    }
}

impl Versions {
    /// Makes room for the versions that one more job of `actor` can hold on to.
    pub fn reserve(&mut self, actor: &Actor, has_snapshots: bool) -> Holdings {
        let logging = actor.work_units().filter(|unit| self.is_logged(unit));
        let (entries_before, entries) = (self.entries, logging.map(|unit| unit.writes().count()).max());
        self.entries += entries.unwrap_or(0);
        for (pool, size) in &mut self.pools {
            let held = |unit: &Transaction| {
                unit.writes().chain(unit.reads().filter(|_| has_snapshots)).filter(|access| pool.serves(access)).count()
            };
            *size += actor.work_units().map(held).max().unwrap_or(0);
        }
        let compared: IndexSet<_> =
            actor.work_units().flat_map(|unit| &unit.consistency).flat_map(|pair| pair.items).collect();
        compared.iter().for_each(|item| self.pools[&Pool::Of(*item)] += 1);
        let pins: IndexMap<_, _> = compared.into_iter().zip(self.pins + 1..).collect();
        self.pins += pins.len();
        Holdings { entries_before, pins }
    }

    fn is_logged(&self, transaction: &Transaction) -> bool {
        transaction.writes().any(|write| self.pools.keys().any(|pool| pool.serves(write)))
    }

    fn number(&self, pool: Pool) -> usize {
        self.pools.get_index_of(&pool).map_or(0, |position| position + 1)
    }

    fn versions_before(&self, pool: Pool) -> usize {
        self.pools.values().take(self.number(pool) - 1).sum()
    }
}

impl Plan<'_> {
    pub(super) fn plan_versions(&mut self) {
        let work_units = || self.graph.actors.iter().flat_map(Actor::work_units);
        for pair in work_units().flat_map(|unit| &unit.consistency) {
            self.versions.pools.extend(pair.items.map(|item| (Pool::Of(item), 1)));
            let [x, y] = pair.items.map(|item| self.graph.item_name(item));
            self.versions.pairs.entry(*pair).or_insert_with(|| self.names.fresh(&format!("apart_{x}_{y}")));
        }
        for step in work_units().flat_map(Transaction::all_steps) {
            if let Action::Read { access: Access { data, .. }, valid_for: Some(_), .. } = step.value {
                let declared = &self.graph.data[data];
                let pool = if declared.is_array { Pool::RestOf(data) } else { Pool::Of(Item { data, row: 0 }) };
                self.versions.pools.insert(pool, declared.item_count() as usize);
            }
        }
    }

    /// What must be declared before the work units, and the automata that go after them.
    pub(super) fn finish_versions(&mut self) -> Result<(Vec<Instance>, Vec<Instance>), Diagnostic> {
        let (versions, graph) = (std::mem::take(&mut self.versions), self.graph);
        let Versions { pools, pairs, entries, pins } = &versions;
        // The spare version lets a counter run one past the last.
        let declarations =
            Instance::new("versions").with("VERSIONS", pools.values().sum::<usize>() + 1).with("POOLS", pools.len());
        let mut declared =
            Vec::from_iter((!pools.is_empty()).then(|| declarations.with("ENTRIES", *entries).with("PINS", *pins)));
        let mut automata = Vec::new();
        for &pool in pools.keys() {
            let (data, name) = match pool {
                Pool::Of(item) => (item.data, graph.item_name(item)),
                Pool::RestOf(data) => (data, graph.data[data].name.clone()),
            };
            let data_age =
                self.automaton("data_age", &format!("{name}_age"), format!("the age of {name}"), graph.data[data].span);
            automata.push(data_age.with("POOL", versions.number(pool)).with("BEFORE", versions.versions_before(pool)));
        }
        for (&Consistency { items: [x, y], within }, table) in pairs {
            let ([x_name, y_name], span) = ([x, y].map(|item| graph.item_name(item)), graph.data[x.data].span);
            let [x_size, y_size] = [x, y].map(|item| pools[&Pool::Of(item)]);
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
                let of_item = Pool::Of(item);
                observer.with(pool, versions.number(of_item)).with(before, versions.versions_before(of_item))
            }));
        }
        Ok((declared, automata))
    }

    pub(super) fn new_version(&self, unit: &Unit, n: usize, access: &Access) -> Option<Instance> {
        let item = self.accessed(access);
        let is_certain = access.rows.start() == access.rows.end();
        let rest = self.versions.number(Pool::RestOf(access.data));
        let singled_out = self.versions.pools.keys().filter_map(|&pool| match pool {
            Pool::Of(one) if access.may_touch(one) => Some((one, self.versions.number(pool))),
            Pool::Of(_) | Pool::RestOf(_) => None,
        });
        let pool = singled_out.fold(Expr::from(rest), |otherwise, (one, pool)| {
            let is_it = if is_certain { true.into() } else { item.clone().binary(Operator::Equal, self.item(one)) };
            is_it.choose(pool.into(), otherwise)
        });
        (pool != Expr::Int(0)).then(|| {
            let step = Instance::new("new_version")
                .with("ITEM", item)
                .with("N", n)
                .with("POOL", pool)
                .with("MAY_BE_AGELESS", rest == 0 && !is_certain);
            step.with("LOG", unit.job.holdings.entries_before)
        })
    }

    /// A step that works on the unit's undo log, if it has one.
    pub(super) fn on_log(&self, pattern: &'static str, unit: &Unit) -> Vec<Instance> {
        let step = || Instance::new(pattern).with("LOG", unit.job.holdings.entries_before);
        Vec::from_iter((!self.protocol.private_writes && self.versions.is_logged(unit.transaction)).then(step))
    }

    pub(super) fn judge_read(&self, unit: &Unit, n: usize, access: &Access, valid_for: Option<Time>) -> Vec<Instance> {
        let (actor, pins) = (unit.job.position, &unit.job.holdings.pins);
        let freshness = valid_for.map(|limit| {
            let stale = self.property(&Event::Freshness { actor, data: access.data });
            Instance::new("freshness")
                .with("ITEM", self.accessed(access))
                .with("N", n)
                .with("LIMIT", self.timescale.time(limit))
                .with("STALE", stale)
        });
        let pinned = compared_items(unit).into_iter().filter(|item| access.may_touch(*item)).map(|item| {
            Instance::new("pin_version")
                .with("PIN", pins[&item])
                .with("PINNED", self.item(item))
                .with("ITEM", self.accessed(access))
                .with("N", n)
        });
        let pairs =
            unit.transaction.consistency.iter().filter(|pair| pair.items.iter().any(|item| access.may_touch(*item)));
        let judged = pairs.map(|pair @ &Consistency { items: [x, y], within }| {
            Instance::new("judge_pair")
                .with("APART", Expr::Name(self.versions.pairs[pair].clone()))
                .with("LIMIT", self.timescale.time(within))
                .with("X", self.item(x))
                .with("X_PIN", pins[&x])
                .with("Y", self.item(y))
                .with("Y_PIN", pins[&y])
                .with("INCONSISTENT", self.property(&Event::consistency(actor, [x, y])))
        });
        freshness.into_iter().chain(pinned).chain(judged).collect()
    }

    pub(super) fn unpin(&self, unit: &Unit) -> Vec<Instance> {
        compared_items(unit)
            .iter()
            .map(|item| Instance::new("unpin_version").with("PIN", unit.job.holdings.pins[item]))
            .collect()
    }
}

fn compared_items(unit: &Unit) -> IndexSet<Item> {
    unit.transaction.consistency.iter().flat_map(|pair| pair.items).collect()
}
