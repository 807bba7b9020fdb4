//! How the facts about each request are found. Each function here may use what those before it have found.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use utran_patterns::{Ceilings, Inheritance, Mode};

use super::{Holder, LEAST_URGENT, Locks, Urgency};
use crate::timing::tasks::{Lock, Role, StepId};
use crate::timing::ticks::ONCE;

impl Locks<'_> {
    pub(super) fn find_ceilings(&mut self) {
        let set = self.set;
        for (step, facts) in set.steps.iter().zip(&mut self.facts) {
            let unit = &set.units[step.unit];
            let with_ceiling = step.lock.filter(|_| set.summary.ceilings != Ceilings::None);
            let of_item =
                with_ceiling.filter(|lock| lock.rule.is_none()).and_then(|it| set.ceilings.greatest(it.access));
            let ceiling = of_item.or(step.own_ceiling()).unwrap_or(LEAST_URGENT);
            facts.ceiling = Urgency { greatest: ceiling, source: unit.task, without_source: ceiling };
            facts.urgency = Urgency { greatest: unit.priority, source: unit.task, without_source: LEAST_URGENT };
        }
    }

    pub(super) fn find_waits(&mut self) {
        let set = self.set;
        let is_upgrade = |step: StepId, lock: Lock| {
            let is_read = |held: Lock| held.mode == Mode::Shared && held.access.overlaps(lock.access);
            lock.mode == Mode::Exclusive && self.held_at(step).any(|(_, held)| is_read(held))
        };
        let upgrades = Vec::from_iter(
            (0..set.steps.len()).map(|step| set.steps[step].lock.is_some_and(|lock| is_upgrade(step, lock))),
        );
        let raises_holders = set.summary.raises_every_holder() == Some(true);
        self.is_calm = set.pools.iter().map(|cpus| raises_holders && *cpus == ONCE).collect();
        // A job that is aborted into a more urgent compensation keeps its place in line, and can so get past a ceiling.
        for task in set.tasks.iter().filter(|task| task.actor.aborts_at_any_step() && task.lowest < task.highest) {
            self.is_calm[task.pool] = false;
        }
        let pool_of = |step: StepId| set.tasks[set.unit_of(step).task].pool;
        for request in self.requests.clone() {
            let has_upgrades = self.on_same_item(request).any(|(other, _)| upgrades[other]);
            self.facts[request].has_upgrades = has_upgrades;
            let holders = self.holders(request);
            self.facts[request].may_wait = !holders.is_empty();
            let is_local = holders.iter().all(|holder| pool_of(holder.section) == pool_of(request));
            self.is_calm[pool_of(request)] &= is_local && !self.suspends(Holder { section: request, is_victim: false });
        }
        // On a calm CPU, no job that could ask for an item gets to run while another holds it at its ceiling.
        for request in self.requests.iter().filter(|_| set.summary.ceilings == Ceilings::RaiseHolders) {
            self.facts[*request].may_wait &= !self.is_calm[pool_of(*request)];
        }
    }

    /// Finds how urgent each lock can make its holder, and with that each job that asks while it holds one.
    pub(super) fn find_inherited_urgencies(&mut self) {
        let summary = self.set.summary;
        if summary.raises_some_holder() == Some(false) {
            return;
        }
        let mut has_risen = true;
        while std::mem::take(&mut has_risen) && !self.meter.is_spent() {
            for request in self.requests.clone() {
                self.meter.spend(4 * self.candidates(request).len());
                let is_shielded = matches!(self.set.unit_of(request).role, Role::Immediate(_));
                let can_rise = summary.inheritance != Inheritance::InRecovery || is_shielded;
                let raised = self.held_at(request).filter(|_| can_rise).map(|(held, _)| self.facts[held].ceiling);
                let urgency = raised.fold(self.facts[request].urgency, Urgency::or);
                self.facts[request].urgency = urgency;
                let lends = summary.ceilings == Ceilings::ByRequest && self.set.steps[request].own_ceiling().is_none();
                let passes_it_on = (summary.ceilings == Ceilings::None || lends) && self.facts[request].may_wait;
                for (holder, _) in Vec::from_iter(self.rivals(request).filter(|_| passes_it_on)) {
                    let ceiling = &mut self.facts[holder].ceiling;
                    has_risen |= ceiling.or(urgency) != *ceiling;
                    *ceiling = ceiling.or(urgency);
                }
            }
        }
    }

    /// Marks the requests that are on a cycle of the lock order. The original ceiling protocol has no deadlocks (Sha,
    /// Rajkumar and Lehoczky, 1990).
    pub(super) fn find_cycles(&mut self) {
        if self.set.summary.ceilings == Ceilings::BlockRequests {
            return;
        }
        // Each request has a node, and each of the two ways to be in another's way has one.
        let node = |step: StepId, kind: usize| (3 * step + kind) as u32;
        let node_of = |holder: Holder| node(holder.section, 1 + usize::from(holder.is_victim));
        let mut edges = Vec::new();
        for &request in &self.requests {
            if self.facts[request].may_wait && self.held_at(request).next().is_some() {
                edges.extend(self.holders(request).into_iter().map(|holder| (node(request, 0), node_of(holder))));
            }
            for holder in [false, true].map(|is_victim| Holder { section: request, is_victim }) {
                let nested = self.nested_requests(holder).filter(|nested| self.facts[*nested].may_wait);
                edges.extend(nested.map(|nested| (node_of(holder), node(nested, 0))));
            }
        }
        let components = kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges));
        for index in components.iter().filter(|component| component.len() > 1).flatten().map(|node| node.index()) {
            self.facts[index / 3].is_on_cycle |= index % 3 == 0;
        }
    }

    pub(super) fn find_absorbed_waits(&mut self) {
        let set = self.set;
        let pool_of = |step: StepId| set.tasks[set.unit_of(step).task].pool;
        for request in self.requests.iter().filter(|request| self.may_hang(**request)).collect::<Vec<_>>() {
            self.is_calm[pool_of(*request)] = false;
        }
        for request in self.requests.clone() {
            let (pool, priority) = (pool_of(request), set.unit_of(request).priority);
            let stays_on_cpu = |holder: &Holder| pool_of(holder.section) == pool && !self.suspends(*holder);
            let least_urgency = || {
                let chains = self.chains([(request, priority)]);
                let least = chains.ends.values().map(|end| end.urgency).fold(priority, i64::min);
                (!chains.may_hang && chains.ends.keys().all(stays_on_cpu)).then_some(least)
            };
            self.facts[request].keeps_cpu_at = match () {
                () if self.is_calm[pool] => Some(priority),
                () if set.pools[pool] != ONCE || self.meter.is_spent() => None,
                () => self.holders(request).iter().all(stays_on_cpu).then(least_urgency).flatten(),
            };
        }
    }
}
