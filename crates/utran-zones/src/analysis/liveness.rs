//! Live-variable analysis of the variables and clocks, by the locations of the processes.
//!
//! It serves live-variable reduction, which resets a dead variable, and active-clock reduction (Daws and Yovine, RTSS
//! 1996), which drops a dead clock from the zone. For each live clock it gives LU bounds that depend on the location,
//! as in Behrmann, Bouyer, Fleury and Larsen, "Static guard analysis in timed automata verification" (TACAS 2003).
//!
//! A value is live if some process may read it before that process has overwritten it. What every sender on a channel
//! overwrites counts as overwritten for its receivers.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use utran_automata::Direction;
use utran_automata::model::{Process, Slot, Term};
use utran_explore::Cutoff;

use super::lu_bounds::Needs;
use super::ranges::Known;
use super::{Accesses, Footprint, Ranges};
use crate::condition::Condition;
use crate::constraint::Clock;
use crate::network::Network;
use crate::zone::LuBounds;

pub struct Liveness {
    /// The slots of the variables that can be dead, since some edge overwrites them.
    pub resettable: Vec<Slot>,
    /// What is live, by process and location.
    pub at: Vec<Vec<Live>>,
    /// What is live in every state.
    pub always: Live,
}

#[derive(Default)]
pub struct Live {
    /// The live variables, as positions in [`Liveness::resettable`].
    pub variables: Vec<usize>,
    pub clocks: Vec<LuBounds>,
}

struct Analysis<'a> {
    network: &'a Network,
    ranges: &'a Ranges<'a>,
    accesses: &'a Accesses<'a>,
    /// What the updates read and write, by process and edge.
    updates: Vec<Vec<Footprint>>,
    resettable: BTreeSet<Slot>,
    /// The slots that every sender overwrites, by the declaration of the channel.
    overwritten_by_senders: HashMap<usize, BTreeSet<Slot>>,
    /// The owner of each slot that only one process writes, and only by name.
    owners: BTreeMap<Slot, usize>,
    /// The guards that quantify over an array of clocks.
    quantified_guards: Vec<&'a Condition>,
}

impl Liveness {
    /// Runs the analysis. `asked` is tested in every state, and `measured` is read in every state. After each process,
    /// `may_go_on` is told how many bytes the result has come to.
    pub fn new(
        network: &Network,
        ranges: &Ranges,
        accesses: &Accesses,
        asked: &[&Condition],
        measured: &Footprint,
        may_go_on: impl Fn(usize) -> Result<(), Cutoff>,
    ) -> Result<Self, Cutoff> {
        let analysis = Analysis::new(network, ranges, accesses);
        let resettable = Vec::from_iter(analysis.resettable.iter().copied());
        let live = |Needs(needs): Needs| {
            let mut live = Live::default();
            for (slot, [lower, upper]) in needs {
                match resettable.binary_search(&slot) {
                    Ok(position) => live.variables.push(position),
                    Err(_) => {
                        live.clocks.push(LuBounds { clock: network.clock_at(slot), lower, upper, is_pinned: false })
                    }
                }
            }
            live
        };
        let mut at = Vec::new();
        let mut bytes = 0;
        for process in 0..network.model.processes.len() {
            let of_process = Vec::from_iter(analysis.of_process(process).into_iter().map(live));
            bytes += of_process.iter().map(Live::bytes).sum::<usize>();
            may_go_on(bytes)?;
            at.push(of_process);
        }
        let mut always = analysis.of_access(measured);
        for slot in Footprint::slots(&measured.reads).flat_map(|slots| network.model.clocks_in(&slots)) {
            always.add(*slot, [0; 2]);
        }
        asked.iter().for_each(|condition| analysis.add_condition(condition, |_| true, &mut always));
        Ok(Self { at, always: live(always), resettable })
    }

    pub fn bytes(&self) -> usize {
        self.at.iter().flatten().map(Live::bytes).sum()
    }

    /// Returns what is live at these locations. Any words after those of the processes are ignored.
    pub fn of(&self, locations: &[u32]) -> impl Iterator<Item = &Live> {
        self.at.iter().zip(locations).map(|(live, location)| &live[*location as usize]).chain([&self.always])
    }

    /// Turns live-variable reduction off.
    pub fn keep_variables(&mut self) {
        self.always.variables = (0..self.resettable.len()).collect();
    }

    /// Makes the LU bounds the same in every state.
    pub fn keep_clocks(&mut self) {
        self.always.clocks.extend(self.at.iter_mut().flatten().flat_map(|live| live.clocks.drain(..)));
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Live> {
        self.at.iter_mut().flatten().chain([&mut self.always])
    }

    /// Returns, for each clock that is ever tested, the greatest constant that it is compared with.
    pub fn highest(&self) -> BTreeMap<Clock, i32> {
        let mut highest = BTreeMap::new();
        for lu in self.at.iter().flatten().chain([&self.always]).flat_map(|live| &live.clocks) {
            let known = highest.entry(lu.clock).or_insert(0);
            *known = lu.highest().max(*known);
        }
        highest
    }
}

impl Live {
    fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.variables.capacity() * size_of::<usize>()
            + self.clocks.capacity() * size_of::<LuBounds>()
    }
}

impl<'a> Analysis<'a> {
    fn new(network: &'a Network, ranges: &'a Ranges<'a>, accesses: &'a Accesses<'a>) -> Self {
        let model = &network.model;
        let of_edges = |process: &Process| Vec::from_iter(process.edges.iter().map(|edge| accesses.of(&edge.updates)));
        let updates = Vec::from_iter(model.processes.iter().map(of_edges));
        let overwritten = updates.iter().flatten().flat_map(|access| &access.overwrites);
        let resettable = overwritten.copied().filter(|slot| model.clocks.binary_search(slot).is_err()).collect();
        let mut overwritten_by_senders = HashMap::<usize, BTreeSet<Slot>>::default();
        for (edge, access) in model.processes.iter().flat_map(|process| &process.edges).zip(updates.iter().flatten()) {
            if let Some(sync) = edge.sync.as_ref().filter(|sync| sync.direction == Direction::Send) {
                let by_all =
                    overwritten_by_senders.entry(sync.declaration).or_insert_with(|| access.overwrites.clone());
                by_all.retain(|slot| access.overwrites.contains(slot));
            }
        }
        let quantified_guards = network.guards.iter().flatten().filter(|guard| is_quantified(guard)).collect();
        Self {
            network,
            ranges,
            accesses,
            owners: owners(&updates),
            updates,
            resettable,
            overwritten_by_senders,
            quantified_guards,
        }
    }

    fn of_process(&self, number: usize) -> Vec<Needs> {
        let process = &self.network.model.processes[number];
        let mut needs = self.of_quantified_guards(number);
        for ((location, invariant), needs) in
            process.locations.iter().zip(&self.network.invariants[number]).zip(&mut needs)
        {
            self.add_condition(invariant, |_| true, needs);
            let rates = self.accesses.of(location.flows.iter().flat_map(|flow| [&flow.condition, &flow.rate]));
            needs.add_all(&self.of_access(&rates), |_| true);
        }
        let handed_over = |edge: usize, slot: Slot| {
            let sync = process.edges[edge].sync.as_ref().filter(|sync| sync.direction == Direction::Receive);
            sync.is_some_and(|it| {
                self.overwritten_by_senders.get(&it.declaration).is_none_or(|all| all.contains(&slot))
            })
        };
        let mut leading_to = vec![Vec::new(); needs.len()];
        for (position, (edge, guard)) in process.edges.iter().zip(&self.network.guards[number]).enumerate() {
            let needs = &mut needs[edge.source];
            self.add_condition(guard, |slot| !self.owners.contains_key(&slot) || !is_quantified(guard), needs);
            needs.add_all(&self.of_access(&self.accesses.of(edge.sync.iter().map(|sync| &sync.channel))), |_| true);
            needs.add_all(&self.of_access(&self.updates[number][position]), |slot| !handed_over(position, slot));
            leading_to[edge.target].push(position);
        }
        let mut changed = BTreeSet::from_iter(0..needs.len());
        while let Some(target) = changed.pop_last() {
            let later = needs[target].clone();
            for &edge in &leading_to[target] {
                let survives =
                    |slot| !self.updates[number][edge].overwrites.contains(&slot) && !handed_over(edge, slot);
                let source = process.edges[edge].source;
                changed.extend(needs[source].add_all(&later, survives).then_some(source));
            }
        }
        needs
    }

    /// Returns what the quantified guards need of the clocks that a process owns, by its location. Their tests are put
    /// down to the owner, since its location may show that a guard passes over its clock.
    fn of_quantified_guards(&self, owner: usize) -> Vec<Needs> {
        let model = &self.network.model;
        let is_owned = |slot: Slot| self.owners.get(&slot) == Some(&owner);
        if self.quantified_guards.is_empty() || !model.clocks.iter().any(|slot| is_owned(*slot)) {
            return vec![Needs::default(); model.processes[owner].locations.len()];
        }
        let mut done = Vec::<(Known, Needs)>::new();
        let mut given = |mut known: Known| {
            if let Some((_, needs)) = done.iter().find(|(same, _)| *same == known) {
                return needs.clone();
            }
            let mut needs = Needs::default();
            self.quantified_guards
                .iter()
                .for_each(|guard| needs.add_clocks(guard, self.network, self.ranges, &mut known));
            needs.0.retain(|slot, _| is_owned(*slot));
            done.push((known, needs.clone()));
            needs
        };
        self.known_at_locations(owner).into_iter().map(|known| known.map(&mut given).unwrap_or_default()).collect()
    }

    /// Returns, for each location of the process, the ranges of the variables that it owns. A location that it never
    /// reaches has `None`.
    fn known_at_locations(&self, owner: usize) -> Vec<Option<Known>> {
        let model = &self.network.model;
        let process = &self.network.model.processes[owner];
        let owned = self.owners.iter().filter(|(slot, it)| **it == owner && self.resettable.contains(slot));
        let mut known = vec![None; process.locations.len()];
        known[0] = Some(Known::from_iter(owned.map(|(slot, _)| (*slot, model.memory[*slot as usize].into()))));
        let mut changed = vec![0];
        while let Some(source) = changed.pop() {
            for edge in process.locations[source].edges.iter().map(|edge| &process.edges[*edge]) {
                let mut after = known[source].clone().unwrap_or_default();
                for update in &edge.updates {
                    let written = self.accesses.of([update]).writes;
                    after.retain(|slot, _| !written.contains(&(*slot, slot + 1)));
                    if let Term::Store(place, value) = update
                        && let Some(slot) = place.slot().filter(|slot| self.owners.get(slot) == Some(&owner))
                    {
                        after.insert(slot, self.ranges.of(value, &Known::new()));
                    }
                }
                if let Some(before) = &known[edge.target] {
                    after = before
                        .iter()
                        .filter_map(|(slot, values)| Some((*slot, values.hull(*after.get(slot)?))))
                        .collect();
                }
                if known[edge.target].replace(after) != known[edge.target] {
                    changed.push(edge.target);
                }
            }
        }
        known
    }

    fn add_condition(&self, condition: &Condition, counts_clock: impl Fn(Slot) -> bool, needs: &mut Needs) {
        let mut access = Footprint::default();
        let mut clocks = Needs::default();
        self.accesses.add_condition(condition, &mut access);
        needs.add_all(&self.of_access(&access), |_| true);
        clocks.add_clocks(condition, self.network, self.ranges, &mut Known::new());
        needs.add_all(&clocks, counts_clock);
    }

    fn of_access(&self, access: &Footprint) -> Needs {
        let variables = Footprint::slots(&access.reads)
            .flat_map(|slots| self.resettable.range(slots))
            .map(|slot| (*slot, Needs::OF_VARIABLE));
        let clocks = Footprint::slots(&access.measures).flat_map(|slots| self.network.model.clocks_in(&slots));
        Needs(variables.chain(clocks.map(|slot| (*slot, [0, LuBounds::NONE]))).collect())
    }
}

fn is_quantified(guard: &Condition) -> bool {
    guard.contains(&mut |part| matches!(part, Condition::Quantified { .. }))
}

fn owners(updates: &[Vec<Footprint>]) -> BTreeMap<Slot, usize> {
    let of_all = updates.iter().enumerate().flat_map(|(process, edges)| {
        edges.iter().flat_map(move |access| access.writes.iter().map(move |extent| (*extent, process)))
    });
    let writes = BTreeSet::from_iter(of_all);
    let mut owners = BTreeMap::from_iter(writes.iter().map(|((first, _), process)| (*first, *process)));
    for &((first, end), process) in &writes {
        owners.extract_if(first..end, |_, owner| *owner != process || end - first > 1).for_each(drop);
    }
    owners
}
