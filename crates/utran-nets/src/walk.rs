//! Runs of a net, in its own words.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;
use utran_explore::Step;
use utran_source::Sources;
use utran_source::public::Diagnostic;

use crate::runner::{Fallible, Mishap, Runner};

/// The tokens of some places by their names, like `2#a, b`. Tokens that have no value are only counted.
pub type Tokens = IndexMap<String, String>;

/// A transition, with a value for each of its variables.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Firing {
    pub transition: String,
    pub binding: IndexMap<String, String>,
    /// What the shown places that it changes hold after it.
    pub places: Tokens,
    #[serde(skip)]
    pub(crate) is_hidden: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Trace {
    /// The shown places that have tokens at first.
    pub initial: Tokens,
    pub steps: Vec<Firing>,
    /// The position of the step to which it returns after the last, for ever.
    pub repeats_from: Option<usize>,
    /// The shown places that have tokens after the last step.
    pub last: Tokens,
    /// Whether nothing can fire then.
    pub ends_in_deadlock: bool,
}

/// A run that is made step by step.
pub struct Walk<'a> {
    pub(crate) runner: Runner<'a>,
    sources: Arc<Sources>,
    shown: Vec<usize>,
    /// The markings so far. There is at least one.
    keys: Vec<Vec<u8>>,
}

impl<'a> Walk<'a> {
    pub(crate) fn new(runner: Runner<'a>, sources: &Arc<Sources>, shown: &[usize]) -> Self {
        Self { keys: vec![runner.marking.initial()], runner, sources: sources.clone(), shown: shown.into() }
    }

    /// The shown places that have tokens now.
    pub fn tokens(&mut self) -> Tokens {
        self.contents(&self.here()).into_iter().filter(|(_, tokens)| !tokens.is_empty()).collect()
    }

    /// What can fire now. It fails if the net has a fault here.
    pub fn options(&mut self) -> Result<Vec<Firing>, Diagnostic> {
        let successors = self.successors().map_err(|mishap| self.explain(&mishap))?;
        Ok(successors.iter().enumerate().map(|(nth, after)| self.describe(nth, after)).collect())
    }

    /// One of the options, by its position. `None` if there is no such one.
    pub fn fire(&mut self, option: usize) -> Result<Option<Firing>, Diagnostic> {
        let successors = self.successors().map_err(|mishap| self.explain(&mishap))?;
        let Some(after) = successors.into_iter().nth(option) else { return Ok(None) };
        let firing = self.describe(option, &after);
        self.keys.push(after);
        Ok(Some(firing))
    }

    /// Whether there was a step to take back.
    pub fn back(&mut self) -> bool {
        self.keys.len() > 1 && self.keys.pop().is_some()
    }

    /// Goes on by chance, with the same odds for each binding, until a deadlock or a fault at the latest.
    pub fn wander(&mut self, steps: usize, seed: u64) -> (Trace, Option<Diagnostic>) {
        let mut chance = fastrand::Rng::with_seed(seed);
        let trace = self.trace(|taken, options| (taken < steps).then(|| chance.usize(..options)));
        (trace, self.successors().err().map(|mishap| self.explain(&mishap)))
    }

    /// The numbers are those of a search, which start with that of the initial state.
    pub(crate) fn replay(&mut self, stem: &[u32], cycle: &[u32]) -> Trace {
        let moves =
            |numbers: &[u32]| Vec::from_iter(numbers.iter().filter(|it| **it != Step::STAY).map(|it| *it as usize));
        let stem = moves(stem.get(1..).unwrap_or_default());
        let cycle = moves(cycle);
        self.keys.truncate(1);
        let trace = self.trace(|taken, _| stem.get(taken).or_else(|| cycle.get(taken - stem.len())).copied());
        Trace { repeats_from: (!cycle.is_empty()).then_some(stem.len()), ..trace }
    }

    /// `choose` gets how many steps have been taken, and how many options there are.
    fn trace(&mut self, mut choose: impl FnMut(usize, usize) -> Option<usize>) -> Trace {
        let mut trace = Trace { initial: self.tokens(), ..Trace::default() };
        while let Ok(options) = self.successors().map(|successors| successors.len()) {
            trace.ends_in_deadlock = options == 0;
            let choice = if options == 0 { None } else { choose(trace.steps.len(), options) };
            let Some(Ok(Some(firing))) = choice.map(|option| self.fire(option)) else { break };
            trace.steps.push(firing);
        }
        Trace { last: self.tokens(), ..trace }
    }

    pub(crate) fn jump(&mut self, key: &[u8]) {
        self.keys = vec![key.into()];
    }

    pub(crate) fn restart(&mut self) {
        self.jump(&self.runner.marking.initial());
    }

    fn here(&self) -> Vec<u8> {
        self.keys.last().cloned().unwrap_or_default()
    }

    /// The runner is then at this marking.
    pub(crate) fn successors(&mut self) -> Fallible<Vec<Vec<u8>>> {
        self.runner.visit(&self.here())?;
        (0..self.runner.firings()).map(|nth| self.runner.successor(nth).map(Vec::from)).collect()
    }

    pub(crate) fn explain(&self, mishap: &Mishap) -> Diagnostic {
        Diagnostic::new(mishap.diagnostic(), &self.sources)
    }

    /// Of all shown places.
    fn contents(&self, key: &[u8]) -> Tokens {
        let places = &self.runner.net.places;
        let mut marking = crate::marking::Marking::new(&self.runner.net.places);
        marking.load(key);
        let show = |place: usize| places[place].show(marking.tokens(place).iter().map(|it| (it.token, it.count)));
        self.shown.iter().map(|&place| (places[place].name.clone(), show(place))).collect()
    }

    fn describe(&self, nth: usize, after: &[u8]) -> Firing {
        let before = self.contents(&self.here());
        let places = self.contents(after).into_iter().filter(|(place, tokens)| before[place] != *tokens).collect();
        Firing { places, ..self.label(nth) }
    }

    /// Without its places.
    pub(crate) fn label(&self, nth: usize) -> Firing {
        let firing = self.runner.firing(nth);
        let transition = &self.runner.net.transitions[firing.transition];
        let mut binding = IndexMap::new();
        for (variable, value) in transition.variables.iter().zip(firing.binding).filter(|(it, _)| !it.is_hidden) {
            // Subnets that meet may each have a variable of one name.
            let name = std::iter::successors(Some(variable.name.clone()), |name| Some(format!("{name}'")));
            binding.insert(
                name.into_iter().find(|name| !binding.contains_key(name)).unwrap_or_default(),
                variable.ty.show(*value),
            );
        }
        Firing { transition: transition.name.clone(), binding, places: Tokens::new(), is_hidden: firing.is_hidden }
    }
}

/// Like `send (from = 1, to = 2)`.
impl fmt::Display for Firing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match Vec::from_iter(self.binding.iter().map(|(name, value)| format!("{name} = {value}"))).join(", ") {
            values if values.is_empty() => f.write_str(&self.transition),
            values => write!(f, "{} ({values})", self.transition),
        }
    }
}
