//! Runs the searches that some questions need, and says only what they have shown.

mod hulls;
mod runs;
mod states;

use std::collections::BTreeMap;

use utran_automata::Model;
use utran_automata::model::{Evaluate, Term};
use utran_explore::store::{InMemory, Storage, Store, StoreError};
use utran_explore::{Cutoff, Limits, Size};

use crate::brief::{FAILURE, Reductions};
use crate::constraint::Case;
use crate::node::{Amount, Maker};
use crate::replay::{Player, Run};
use crate::space::Space;
use crate::witness::Trail;
use crate::{Failure, Problem, Site, Unsupported};

/// Of the memory, for the nodes that all threads remember. The states may have the rest.
const SHARE_FOR_NODES: usize = 8;
/// A node is mostly needed again soon or never, and more of them only crowd the processor's caches.
const MAX_FOR_NODES: usize = 32 << 20;

#[derive(Clone)]
pub struct Effort<'a> {
    pub threads: usize,
    /// The work is for all searches together.
    pub limits: Limits<'a>,
    pub storage: Storage,
    pub reductions: Reductions,
}

pub struct Prover<'a> {
    model: &'a Model,
    effort: Effort<'a>,
    /// Whether it is a failure if time cannot go on.
    pub needs_progress: bool,
    /// From the time at which a run shows something, until when it is to be carried on.
    pub sequel: Option<&'a dyn Fn(f64) -> f64>,
    spent: Size,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Finding {
    /// There is such a state or run, and this is one.
    Found(Box<Run>),
    Absent,
    Extreme(Extreme),
    Open(Doubt),
    /// With a run up to the failure.
    Failed(Failure, Box<Run>),
    Unsupported(Unsupported),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extreme {
    Value {
        value: i64,
        /// If not, runs only come as near to it as one likes.
        is_reached: bool,
        /// If not, clocks are stopped, and it is only a bound that no run passes.
        is_exact: bool,
    },
    Endless,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Doubt {
    Cut(Cutoff),
    /// Zones show it, but they are too large where clocks stop, and no run was found that does.
    Unconfirmed,
    /// There is such a run, but a process that never moves in it may be ready at some of its times.
    Fairness,
    /// A clock that is read gets beyond this, and may have no bound.
    Beyond(i32),
    /// The search could not go on from some state.
    Beset(Problem),
}

/// The findings of one call, and the states that it took.
#[derive(Debug, Clone, Default)]
pub struct Survey {
    /// One for each gauge.
    pub findings: Vec<Finding>,
    /// For each index that is recorded, the most that its clock reads then.
    pub records: BTreeMap<usize, Finding>,
    pub size: Size,
    /// Whether every state has been seen.
    pub is_complete: bool,
    /// What ended the search, if that is a failure of the model. It may have come after every goal was found.
    pub failure: Option<Finding>,
}

impl Doubt {
    /// For users. The size is that of the search.
    pub fn describe(&self, size: Size) -> String {
        match self {
            Self::Cut(cutoff) => cutoff.describe(size),
            Self::Unconfirmed => "with clocks that stop, the search can neither rule it out nor show a run".into(),
            Self::Fairness => {
                "there is such a run, but whether it is fair depends on clocks in a way that the search cannot tell"
                    .into()
            }
            Self::Beyond(cap) => format!("it gets beyond {cap}, and may have no bound"),
            Self::Beset(problem) => problem.to_string(),
        }
    }
}

impl<'a> Prover<'a> {
    pub fn new(model: &'a Model, effort: Effort<'a>) -> Self {
        Self { model, effort, needs_progress: false, sequel: None, spent: Size::default() }
    }

    /// In all its searches.
    pub fn spent(&self) -> Size {
        self.spent
    }

    fn room_for_nodes(&self) -> usize {
        (self.effort.limits.bytes / SHARE_FOR_NODES).min(MAX_FOR_NODES)
    }

    /// What is left for the next search.
    fn limits(&self) -> Limits<'a> {
        let Limits { work, bytes, stop } = self.effort.limits;
        Limits { work: work.saturating_sub(self.spent.work), bytes: bytes - self.room_for_nodes(), stop }
    }

    /// `purpose` tells apart the searches of one space.
    fn store(&self, space: &Space, purpose: &str) -> Result<Box<dyn Store>, StoreError> {
        let subject = || format!("{:?} {:?} {:?} {purpose}", space.network.model, space.brief, space.layout);
        self.effort.storage.open::<InMemory>(self.effort.limits.bytes, subject)
    }

    /// If the model allows one along the trail, at whose end the case holds, and the goal if there is one.
    fn run(&self, space: &Space, trail: &Trail, case: &Case, goal: Option<&Term>) -> Option<Box<Run>> {
        let ((script, clocks), mut player) = (trail.script(case)?, Player::new(self.model));
        let is_real =
            player.play(&script) && goal.is_none_or(|goal| space.asks_for_deadlock || player.holds(goal) == Ok(true));
        player.run.shown = player.sighting();
        if let Some(until) = self.sequel.filter(|_| is_real && goal.is_some()) {
            player.play(&trail.sequel((player.run.end, until(player.run.end)), clocks));
        }
        is_real.then(|| player.run.into())
    }

    /// What has gone wrong at the end of the path, where the watch has a reading.
    fn failure(&self, space: &Space, path: &[u32], watch: usize) -> Finding {
        let Some(trail) = Trail::follow(space, path) else { return Finding::Open(Doubt::Unconfirmed) };
        let mut failures = Vec::from_iter(trail.sights(watch).filter_map(|(sight, _)| match &sight.amount {
            Amount::Failure(failure) => Some((Failure::clone(failure), sight.case.clone())),
            _ => None,
        }));
        if failures.is_empty() && watch == FAILURE {
            failures.push((Failure { problem: Problem::Zeno, site: Site::Elsewhere }, Case::new()));
        }
        let confirmed = failures.into_iter().find_map(|(failure, case)| match failure.problem.is_of_the_model() {
            true => self.run(space, &trail, &case, None).map(|run| Finding::Failed(failure, run)),
            false => Some(Finding::Open(Doubt::Beset(failure.problem))),
        });
        confirmed.unwrap_or(Finding::Open(Doubt::Unconfirmed))
    }
}

/// Unless it has an initial state, what is found of every question.
fn prepare(model: &Model, brief: crate::brief::Brief) -> Result<Space, Finding> {
    let space = Space::new(model, brief).map_err(Finding::Unsupported)?;
    match Maker::new(&space, false).start() {
        // Without states, everything would be absent.
        Ok(_) if Trail::follow(&space, &[0]).is_none() => Err(Finding::Open(Doubt::Unconfirmed)),
        Ok(_) => Ok(space),
        Err(failure) if failure.problem.is_of_the_model() => Err(Finding::Failed(failure, Box::default())),
        Err(failure) => Err(Finding::Open(Doubt::Beset(failure.problem))),
    }
}
