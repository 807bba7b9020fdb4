//! The token game: runs of a net, with the names that its text gives to places, transitions and values.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;
use utran_explore::Step;
use utran_source::Sources;
use utran_source::public::Diagnostic;

use crate::runner::{Fallible, Runner, RuntimeError};

/// Maps names of places to their tokens, like `2#a, b`. Tokens that have no value are only counted.
pub type Tokens = IndexMap<String, String>;

/// A transition, with a value for each of its variables.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Firing {
    pub transition: String,
    pub binding: IndexMap<String, String>,
    /// These are the shown places that the firing changes, with their tokens after it.
    pub places: Tokens,
    #[serde(skip)]
    pub(crate) is_hidden: bool,
}

/// A finite run, or a lasso: a run that ends in a cycle.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Trace {
    /// These are the shown places that have tokens at first.
    pub initial: Tokens,
    pub steps: Vec<Firing>,
    /// A lasso returns to the step at this position after its last step, for ever.
    pub repeats_from: Option<usize>,
    /// These are the shown places that have tokens after the last step.
    pub last: Tokens,
    /// This is true if nothing can fire after the last step.
    pub ends_in_deadlock: bool,
}

/// A run that is made step by step.
pub struct Walk<'a> {
    pub(crate) runner: Runner<'a>,
    sources: Arc<Sources>,
    shown: Vec<usize>,
    /// These are the encoded markings of the run so far. There is at least one.
    keys: Vec<Vec<u8>>,
}

impl<'a> Walk<'a> {
    pub(crate) fn new(runner: Runner<'a>, sources: &Arc<Sources>, shown: &[usize]) -> Self {
        Self { keys: vec![runner.marking.initial()], runner, sources: sources.clone(), shown: shown.into() }
    }

    /// Returns the shown places that have tokens in the present marking.
    pub fn tokens(&mut self) -> Tokens {
        self.contents(&self.here()).into_iter().filter(|(_, tokens)| !tokens.is_empty()).collect()
    }

    /// Returns the enabled firings, or an error if the net has a fault in the present marking.
    pub fn options(&mut self) -> Result<Vec<Firing>, Diagnostic> {
        let successors = self.successors().map_err(|error| self.explain(&error))?;
        Ok(successors.iter().enumerate().map(|(nth, after)| self.describe(nth, after)).collect())
    }

    /// Fires the option at this position. Returns `None` if there is no such option.
    pub fn fire(&mut self, option: usize) -> Result<Option<Firing>, Diagnostic> {
        let successors = self.successors().map_err(|error| self.explain(&error))?;
        let Some(after) = successors.into_iter().nth(option) else { return Ok(None) };
        let firing = self.describe(option, &after);
        self.keys.push(after);
        Ok(Some(firing))
    }

    /// Takes the last step back, and returns whether there was one.
    pub fn back(&mut self) -> bool {
        self.keys.len() > 1 && self.keys.pop().is_some()
    }

    /// Makes a random walk of at most `steps` steps, with the same odds for each enabled binding. A deadlock or a fault
    /// ends it early.
    pub fn random_walk(&mut self, steps: usize, seed: u64) -> (Trace, Option<Diagnostic>) {
        let mut chance = fastrand::Rng::with_seed(seed);
        let trace = self.trace(|taken, options| (taken < steps).then(|| chance.usize(..options)));
        (trace, self.successors().err().map(|error| self.explain(&error)))
    }

    /// Replays the step numbers of a search's path. The first number of the stem only picks the initial state.
    pub(crate) fn replay(&mut self, stem: &[u32], cycle: &[u32]) -> Trace {
        let moves =
            |numbers: &[u32]| Vec::from_iter(numbers.iter().filter(|it| **it != Step::STAY).map(|it| *it as usize));
        let stem = moves(stem.get(1..).unwrap_or_default());
        let cycle = moves(cycle);
        self.keys.truncate(1);
        let trace = self.trace(|taken, _| stem.get(taken).or_else(|| cycle.get(taken - stem.len())).copied());
        Trace { repeats_from: (!cycle.is_empty()).then_some(stem.len()), ..trace }
    }

    /// Fires the options that `choose` picks. It gets the number of steps so far and the number of options.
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

    /// Returns the encoded successors of the present marking, and leaves the runner at that marking.
    pub(crate) fn successors(&mut self) -> Fallible<Vec<Vec<u8>>> {
        self.runner.visit(&self.here())?;
        (0..self.runner.firings()).map(|nth| self.runner.successor(nth).map(Vec::from)).collect()
    }

    pub(crate) fn explain(&self, error: &RuntimeError) -> Diagnostic {
        Diagnostic::new(error.diagnostic(), &self.sources)
    }

    /// Returns the tokens of all shown places in a marking, even the empty ones.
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

    /// Returns the runner's `nth` firing, without the places that it changes.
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

/// A firing displays like `send (from = 1, to = 2)`.
impl fmt::Display for Firing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match Vec::from_iter(self.binding.iter().map(|(name, value)| format!("{name} = {value}"))).join(", ") {
            values if values.is_empty() => f.write_str(&self.transition),
            values => write!(f, "{} ({values})", self.transition),
        }
    }
}
