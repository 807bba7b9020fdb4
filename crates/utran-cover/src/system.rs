//! Broadcast protocols, as counters.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::vector::{State, Vector};

#[derive(Debug, Clone, Default)]
pub struct System {
    pub states: Vec<Counter>,
    pub rules: Vec<Rule>,
    pub broadcasts: Vec<Broadcast>,
    /// Weights whose sum is said not to grow. They are checked before they are used.
    pub claims: Vec<Vector>,
    /// If it has been described by variables.
    pub coding: Option<Coding>,
}

#[derive(Debug, Clone)]
pub struct Counter {
    pub name: String,
    /// At first.
    pub least: u32,
    pub most: Option<u32>,
}

#[derive(Debug, Clone)]
pub struct Coding {
    /// The first so many states are those of the shared variables. Every rule needs one of them, and gives one.
    pub shared: State,
    /// For each state, the bits of its variables.
    pub codes: Vec<u32>,
}

/// Some processes leave their states, all others hear the broadcast, and then some arrive in theirs.
#[derive(Debug, Clone)]
pub struct Rule {
    pub name: Arc<str>,
    pub needs: Vector,
    pub gives: Vector,
    pub broadcast: Option<usize>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Broadcast {
    /// Without the states that stay as they are.
    fates: BTreeMap<State, Fate>,
    /// Without the states that keep their own and get no others.
    sources: BTreeMap<State, Vec<State>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Fate {
    /// The rule cannot fire while another process is here. A proof lets it fire and removes them, which only adds runs.
    Blocks,
    /// With none it is lost, and with several it is copied.
    Becomes(Vec<State>),
}

/// Bad is whatever meets one of the targets.
#[derive(Debug, Clone)]
pub struct Goal {
    pub name: String,
    pub targets: Vec<Target>,
}

#[derive(Debug, Clone, Default)]
pub struct Target {
    pub least: Vector,
    /// Besides those, a different process in each of these sets, which are in order.
    pub choices: Vec<Arc<[State]>>,
    /// A proof ignores these bounds.
    pub most: Vec<(State, u32)>,
}

impl Broadcast {
    pub fn new(fates: impl IntoIterator<Item = (State, Fate)>) -> Self {
        let stays = |(state, fate): &(State, Fate)| matches!(fate, Fate::Becomes(ends) if ends[..] == [*state]);
        let fates = BTreeMap::from_iter(fates.into_iter().filter(|entry| !stays(entry)));
        let mut sources = BTreeMap::from_iter(fates.keys().map(|state| (*state, Vec::new())));
        for (state, fate) in &fates {
            let Fate::Becomes(ends) = fate else { continue };
            ends.iter().for_each(|end| sources.entry(*end).or_insert_with(|| vec![*end]).push(*state));
        }
        Self { fates, sources }
    }

    pub fn is_silent(&self) -> bool {
        self.fates.is_empty()
    }

    pub fn fates(&self) -> impl Iterator<Item = (State, &Fate)> {
        self.fates.iter().map(|(state, fate)| (*state, fate))
    }

    /// `None` if it stays.
    pub fn fate(&self, state: State) -> Option<&Fate> {
        self.fates.get(&state)
    }

    /// The states that may have more processes afterwards.
    pub fn gainers(&self) -> impl Iterator<Item = State> {
        let gains = |(state, sources): &(&State, &Vec<State>)| !sources.is_empty() && sources[..] != [**state];
        self.sources.iter().filter(gains).map(|(state, _)| *state)
    }

    /// Whether no others come to be in its states.
    pub fn leaves_alone(&self, vector: &Vector) -> bool {
        vector.states().all(|state| [&[][..], &[state]].contains(&self.sources(&state)))
    }

    /// From where processes come to be in a state, each as often as it sends copies.
    pub fn sources<'a>(&'a self, state: &'a State) -> &'a [State] {
        self.sources.get(state).map_or(std::slice::from_ref(state), Vec::as_slice)
    }
}

impl System {
    pub fn add_state(&mut self, name: String, least: u32, most: Option<u32>) -> State {
        self.states.push(Counter { name, least, most });
        self.states.len() as State - 1
    }

    /// Whether some initial vector covers it.
    pub fn can_start_with(&self, vector: &Vector) -> bool {
        vector.iter().all(|&(state, count)| self.states[state as usize].most.is_none_or(|most| count <= most))
    }

    pub fn least_start(&self) -> Vector {
        (0..).zip(&self.states).map(|(state, counter)| (state, counter.least)).collect()
    }

    /// Exactly as the rule says. `None` if it cannot fire.
    pub fn fire(&self, rule: &Rule, before: &Vector) -> Option<Vector> {
        let mut after = before.covers(&rule.needs).then(|| rule.gives.clone())?;
        for &(state, count) in before.minus(&rule.needs).iter() {
            match rule.broadcast.and_then(|broadcast| self.broadcasts[broadcast].fate(state)) {
                None => after.add(state, count),
                Some(Fate::Blocks) => return None,
                Some(Fate::Becomes(ends)) => ends.iter().for_each(|end| after.add(*end, count)),
            }
        }
        Some(after)
    }

    /// For each state, the round in which it is first reached if each state that is reached has plenty.
    pub fn distances(&self) -> Vec<Option<u64>> {
        let mut distances = Vec::from_iter(self.states.iter().map(|counter| (counter.most != Some(0)).then_some(0)));
        for round in 1.. {
            let before = distances.clone();
            let mut heard = BTreeSet::new();
            let mut reach = |state: State| _ = distances[state as usize].get_or_insert(round);
            for rule in self.rules.iter().filter(|rule| rule.needs.states().all(|it| before[it as usize].is_some())) {
                rule.gives.states().for_each(&mut reach);
                heard.extend(rule.broadcast);
            }
            for (state, fate) in heard.iter().flat_map(|broadcast| self.broadcasts[*broadcast].fates()) {
                if let (Fate::Becomes(ends), Some(_)) = (fate, before[state as usize]) {
                    ends.iter().copied().for_each(&mut reach);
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
    /// The least vectors that meet it, but for its upper bounds.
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
