//! Broadcast protocols as counter systems, and the coverability questions about them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::vector::{State, Vector};

#[derive(Debug, Clone, Default)]
pub struct System {
    pub states: Vec<Counter>,
    pub rules: Vec<Rule>,
    pub broadcasts: Vec<Broadcast>,
    /// These are candidates for place invariants: weights whose sum is said not to grow. They are checked before they
    /// are used.
    pub candidate_invariants: Vec<Vector>,
    /// A system that was described by variables has the codes of its states here.
    pub coding: Option<Coding>,
}

/// A local state, which counts the processes that are in it.
#[derive(Debug, Clone)]
pub struct Counter {
    pub name: String,
    /// An initial vector has at least this many processes in the state.
    pub least: u32,
    /// An initial vector has at most this many processes in the state, if there is a bound.
    pub most: Option<u32>,
}

#[derive(Debug, Clone)]
pub struct Coding {
    /// The first `shared` states are the valuations of the shared variables. Every rule needs one of them, and gives
    /// one.
    pub shared: State,
    /// Each state has the bits of its variables here.
    pub codes: Vec<u32>,
}

/// A transition. The processes of `needs` leave their states, all others receive the broadcast, and then the processes
/// of `gives` arrive in theirs.
#[derive(Debug, Clone)]
pub struct Rule {
    pub name: Arc<str>,
    pub needs: Vector,
    pub gives: Vector,
    pub broadcast: Option<usize>,
}

/// What a rule does to the processes that only receive it. In a Petri net these would be transfer and reset arcs.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Broadcast {
    /// This maps each state to what becomes of its processes. It leaves out the states whose processes stay.
    transfers: BTreeMap<State, Transfer>,
    /// This maps each state to the states from which it gets processes. It leaves out the states that keep their own
    /// and get no others.
    sources: BTreeMap<State, Vec<State>>,
}

/// What a broadcast does to a process in one state.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Transfer {
    /// The rule cannot fire while a receiver is in this state. That is not monotonic, so a proof lets the rule fire and
    /// removes those receivers. This monotonic abstraction only adds runs.
    Blocks,
    /// The receiver moves to these states. With none it is lost, and with several it is copied.
    Becomes(Vec<State>),
}

/// A safety property. A vector is bad if it meets one of the targets.
#[derive(Debug, Clone)]
pub struct Goal {
    pub name: String,
    pub targets: Vec<Target>,
}

#[derive(Debug, Clone, Default)]
pub struct Target {
    pub least: Vector,
    /// Besides the processes of `least`, a different process must be in each of these sets. Each set is sorted.
    pub choices: Vec<Arc<[State]>>,
    /// These are upper bounds on some counts. A counterexample must respect them, and a proof ignores them.
    pub most: Vec<(State, u32)>,
}

impl Transfer {
    /// Returns the states in which a receiver ends up. One that blocks the rule is removed, and so has none.
    pub fn ends(&self) -> &[State] {
        match self {
            Self::Blocks => &[],
            Self::Becomes(ends) => ends,
        }
    }
}

impl Broadcast {
    pub fn new(transfers: impl IntoIterator<Item = (State, Transfer)>) -> Self {
        let stays = |(state, transfer): &(State, Transfer)| transfer.ends() == [*state];
        let transfers = BTreeMap::from_iter(transfers.into_iter().filter(|entry| !stays(entry)));
        let mut sources = BTreeMap::from_iter(transfers.keys().map(|state| (*state, Vec::new())));
        for (state, transfer) in &transfers {
            transfer.ends().iter().for_each(|end| sources.entry(*end).or_insert_with(|| vec![*end]).push(*state));
        }
        Self { transfers, sources }
    }

    pub fn is_silent(&self) -> bool {
        self.transfers.is_empty()
    }

    pub fn transfers(&self) -> impl Iterator<Item = (State, &Transfer)> {
        self.transfers.iter().map(|(state, transfer)| (*state, transfer))
    }

    /// Returns what becomes of a receiver in this state, or `None` if it stays.
    pub fn transfer(&self, state: State) -> Option<&Transfer> {
        self.transfers.get(&state)
    }

    /// Returns the states that may have more processes after the broadcast.
    pub fn gainers(&self) -> impl Iterator<Item = State> {
        let gains = |(state, sources): &(&State, &Vec<State>)| !sources.is_empty() && sources[..] != [**state];
        self.sources.iter().filter(gains).map(|(state, _)| *state)
    }

    /// Returns whether the broadcast brings no further process into any state of the vector.
    pub fn leaves_alone(&self, vector: &Vector) -> bool {
        vector.states().all(|state| [&[][..], &[state]].contains(&self.sources(&state)))
    }

    /// Returns the states from which processes arrive in a state, each as often as it sends copies.
    pub fn sources<'a>(&'a self, state: &'a State) -> &'a [State] {
        self.sources.get(state).map_or(std::slice::from_ref(state), Vec::as_slice)
    }
}

impl System {
    pub fn add_state(&mut self, name: String, least: u32, most: Option<u32>) -> State {
        self.states.push(Counter { name, least, most });
        self.states.len() as State - 1
    }

    /// Returns whether some initial vector covers this one.
    pub fn can_start_with(&self, vector: &Vector) -> bool {
        vector.iter().all(|&(state, count)| self.states[state as usize].most.is_none_or(|most| count <= most))
    }

    pub fn least_start(&self) -> Vector {
        (0..).zip(&self.states).map(|(state, counter)| (state, counter.least)).collect()
    }

    /// Returns the vector after a rule, by its exact semantics, or `None` if the rule cannot fire.
    pub fn fire(&self, rule: &Rule, before: &Vector) -> Option<Vector> {
        let mut after = before.covers(&rule.needs).then(|| rule.gives.clone())?;
        for &(state, count) in before.minus(&rule.needs).iter() {
            match rule.broadcast.and_then(|broadcast| self.broadcasts[broadcast].transfer(state)) {
                None => after.add(state, count),
                Some(Transfer::Blocks) => return None,
                Some(Transfer::Becomes(ends)) => ends.iter().for_each(|end| after.add(*end, count)),
            }
        }
        Some(after)
    }

    /// Returns, for each state, the round in which it is first reached if every reached state has any number of
    /// processes.
    pub fn distances(&self) -> Vec<Option<u64>> {
        let mut distances = Vec::from_iter(self.states.iter().map(|counter| (counter.most != Some(0)).then_some(0)));
        for round in 1.. {
            let before = distances.clone();
            let mut received = BTreeSet::new();
            let mut reach = |state: State| _ = distances[state as usize].get_or_insert(round);
            for rule in self.rules.iter().filter(|rule| rule.needs.states().all(|it| before[it as usize].is_some())) {
                rule.gives.states().for_each(&mut reach);
                received.extend(rule.broadcast);
            }
            for (state, transfer) in received.iter().flat_map(|broadcast| self.broadcasts[*broadcast].transfers()) {
                if before[state as usize].is_some() {
                    transfer.ends().iter().copied().for_each(&mut reach);
                }
            }
            if distances == before {
                break;
            }
        }
        distances
    }

    pub fn is_shared(&self, state: State) -> bool {
        self.coding.as_ref().is_some_and(|coding| state < coding.shared)
    }
}

impl Target {
    /// Returns the minimal vectors that meet the target, but for its upper bounds.
    pub fn vectors(&self) -> Box<dyn Iterator<Item = Vector> + '_> {
        self.choices.iter().fold(Box::new(std::iter::once(self.least.clone())), |vectors, choice| {
            Box::new(vectors.flat_map(move |vector| choice.iter().map(move |state| vector.plus(&Vector::of([*state])))))
        })
    }

    pub fn is_covered_by(&self, vector: &Vector) -> bool {
        fn can_choose(choices: &[Arc<[State]>], left: &Vector) -> bool {
            let Some((first, rest)) = choices.split_first() else { return true };
            let mut fitting = left.states().filter(|state| first.binary_search(state).is_ok());
            fitting.any(|state| can_choose(rest, &left.minus(&Vector::of([state]))))
        }
        vector.covers(&self.least) && can_choose(&self.choices, &vector.minus(&self.least))
    }

    pub fn is_met_by(&self, vector: &Vector) -> bool {
        self.is_covered_by(vector) && self.most.iter().all(|&(state, most)| vector.count(state) <= most)
    }
}
