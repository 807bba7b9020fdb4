//! Runs the searches that some questions need, and says only what they have shown.

mod hulls;
mod runs;
mod states;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use utran_automata::Model;
use utran_automata::model::{Evaluate, Term};
use utran_explore::ltl::Tableau;
use utran_explore::store::{InMemory, Storage, Store, StoreError};
use utran_explore::{Cutoff, Effort, Limits, Size};

use crate::brief::{Brief, FAILURE, NO_ROOM, Reductions};
use crate::constraint::Case;
use crate::graph::{Graph, Nodes, Standstill};
use crate::node::{Amount, Maker};
use crate::replay::{Player, Run};
use crate::space::Space;
use crate::witness::Trail;
use crate::{Failure, Problem, Site, Unsupported};

/// Of the memory, for the nodes that all threads remember. The states may have the rest.
const SHARE_FOR_NODES: usize = 8;
/// A node is mostly needed again soon or never, and more of them only crowd the processor's caches.
const MAX_FOR_NODES: usize = 32 << 20;
/// Threads beyond the first may take this part of the memory.
const SHARE_FOR_THREADS: usize = 16;
/// The steps out of one state may take this part of the memory.
const SHARE_FOR_STEPS: usize = 8;
/// On disk they may take this much, whatever the limit. What is stored must not depend on that, since it may be raised.
const FOR_STEPS_ON_DISK: usize = 256 << 20;
/// A search on disk is set up for this long even once it has been stopped.
const TIME_TO_OPEN: Duration = Duration::from_millis(250);

pub struct Prover<'a> {
    model: &'a Model,
    effort: Effort<'a>,
    reductions: Reductions,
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
    Open(Inconclusive),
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
pub enum Inconclusive {
    Cut(Cutoff),
    /// Zones show it, but they are too large where clocks stop, and no run was found that does.
    Unconfirmed,
    /// There is such a run, but a process that never moves in it may be ready at some of its times.
    Fairness,
    /// A clock that is read may get beyond the cap, and may have no bound.
    Beyond {
        cap: i32,
        /// Whether a run has been found in which it does.
        is_shown: bool,
    },
    /// The search could not go on from some state.
    Error(Problem),
}

/// The findings of one call, and the states that it took.
#[derive(Debug, Clone, Default)]
pub struct SearchResult {
    /// One for each gauge.
    pub findings: Vec<Finding>,
    /// For each index that is recorded, the most that its clock reads then.
    pub records: BTreeMap<usize, Finding>,
    pub size: Size,
    /// Whether every state has been seen, or hulls of them all that settle each goal that is wanted.
    pub is_complete: bool,
    /// What ended the search, if that is a failure of the model. It may have come after every goal was found.
    pub failure: Option<Finding>,
}

impl Inconclusive {
    /// For users. The size is that of the search.
    pub fn describe(&self, size: Size) -> String {
        match self {
            Self::Cut(cutoff) => cutoff.describe(size),
            Self::Unconfirmed => "with clocks that stop, the search can neither rule it out nor show a run".into(),
            Self::Fairness => {
                "there is such a run, but whether it is fair depends on clocks in a way that the search cannot tell"
                    .into()
            }
            Self::Beyond { cap, is_shown: true } => format!("it gets beyond {cap}, and may have no bound"),
            Self::Beyond { cap, is_shown: false } => {
                format!("with clocks that stop, the search finds neither a bound nor a run that gets beyond {cap}")
            }
            Self::Error(problem) => problem.to_string(),
        }
    }
}

impl<'a> Prover<'a> {
    pub fn new(model: &'a Model, effort: Effort<'a>) -> Self {
        Self {
            model,
            effort,
            reductions: Reductions::default(),
            needs_progress: false,
            sequel: None,
            spent: Size::default(),
        }
    }

    /// Uses these reductions in place of all of them.
    pub fn with_reductions(self, reductions: Reductions) -> Self {
        Self { reductions, ..self }
    }

    /// In all its searches.
    pub fn spent(&self) -> Size {
        self.spent
    }

    fn room_for_nodes(&self) -> usize {
        (self.effort.limits.bytes / SHARE_FOR_NODES).min(MAX_FOR_NODES)
    }

    /// What is left for the states of the next search, which is of this space.
    fn limits(&self, space: &Space) -> Limits<'a> {
        let limits = self.effort.limits;
        let bytes = limits.bytes.saturating_sub(self.room_for_nodes() + space.bytes);
        Limits { work: limits.work.saturating_sub(self.spent.work), bytes, ..limits }
    }

    /// One for each thread. Where the model is so large that their copies of its memory count, there are fewer.
    fn graphs<'s>(&'s self, space: &'s Space, nodes: &'s Nodes) -> impl Iterator<Item = Graph<'s>> {
        let of_thread = Maker::MACHINES * size_of_val(&*space.network.model.memory);
        let affordable = 1 + self.effort.limits.bytes / SHARE_FOR_THREADS / of_thread.max(1);
        (0..self.effort.threads.min(affordable)).map(move |_| Graph::new(space, nodes, self.effort.limits.interrupted))
    }

    /// Opens the store for a search of the space, or of its product with the tableau if there is one.
    fn store(&self, space: &Space, tableau: Option<&Tableau>) -> Result<Box<dyn Store>, StoreError> {
        self.effort.storage.open::<InMemory>(self.limits(space).bytes, || space.fingerprint(tableau))
    }

    fn trail<'s>(&'s self, space: &'s Space, path: &[u32]) -> Option<Trail<'s>> {
        Trail::follow(space, path, self.effort.limits.interrupted)
    }

    /// What is known of a path for which no run was found.
    fn unconfirmed(&self) -> Finding {
        Finding::Open(if self.effort.limits.is_interrupted() {
            Inconclusive::Cut(Cutoff::Stopped)
        } else {
            Inconclusive::Unconfirmed
        })
    }

    /// If the model allows one along the trail, at whose end the case holds, and the goal if there is one.
    fn run(&self, space: &Space, trail: &Trail, case: &Case, goal: Option<&Term>) -> Option<Box<Run>> {
        let (script, clocks) = trail.script(case)?;
        let mut player = Player::new(self.model);
        let is_real =
            player.play(&script) && goal.is_none_or(|goal| space.asks_for_deadlock || player.holds(goal) == Ok(true));
        player.run.shown = player.sighting();
        if let Some(until) = self.sequel.filter(|_| is_real && goal.is_some()) {
            player.play(&trail.sequel((player.run.end, until(player.run.end)), clocks));
        }
        is_real.then(|| player.run.into())
    }

    /// What has gone wrong at the end of the path, where the watch has this reading.
    fn failure(&self, space: &Space, path: &[u32], watch: usize, reading: i64) -> Finding {
        let Some(mut trail) = self.trail(space, path) else { return self.unconfirmed() };
        let mut failures = Vec::from_iter(trail.sights(watch).filter_map(|(sight, _)| match &sight.amount {
            Amount::Failure(failure) => Some((Failure::clone(failure), sight.case.clone())),
            Amount::Fixed(_) | Amount::Most(_) | Amount::Least(_) => None,
        }));
        if failures.is_empty() && watch == FAILURE {
            let nowhere = |problem| (Failure { problem, site: Site::Elsewhere }, Case::new());
            failures.push(match trail.standstill() {
                _ if reading == NO_ROOM => nowhere(Problem::NoRoom),
                Some(Standstill::Certain { case, movers }) => {
                    (Failure { problem: Problem::Zeno, site: self.busiest(&movers) }, case)
                }
                Some(Standstill::Possible) => nowhere(Problem::EndlessInstant),
                None => nowhere(Problem::TooWide),
            });
        }
        let confirmed = failures.into_iter().find_map(|(failure, case)| match failure.problem.is_of_the_model() {
            true => self.run(space, &trail, &case, None).map(|run| Finding::Failed(failure, run)),
            false => Some(Finding::Open(Inconclusive::Error(failure.problem))),
        });
        // An interruption makes faults that the model does not have.
        confirmed.filter(|_| !self.effort.limits.is_interrupted()).unwrap_or_else(|| self.unconfirmed())
    }

    /// The process that moves most often, of those that the user has written.
    fn busiest(&self, movers: &[usize]) -> Site {
        let mut moves = BTreeMap::<usize, usize>::new();
        let written = movers.iter().filter(|process| self.model.processes[**process].origin.is_some());
        written.for_each(|process| *moves.entry(*process).or_default() += 1);
        let busiest = moves.into_iter().max_by_key(|(_, count)| *count);
        busiest.map_or(Site::Elsewhere, |(process, _)| Site::Location { process, location: 0 })
    }

    /// Unless the model can be searched and has an initial state, this gives what is found of every question.
    fn prepare(&self, model: &Model, brief: Brief) -> Result<Space, Finding> {
        let Effort { limits, storage, .. } = &self.effort;
        // Even when it is stopped at once, a search on disk opens its file, to say how far it has got.
        let begun = Instant::now();
        let stop_soon = |size| ((limits.stop)(size) || limits.is_interrupted()) && begun.elapsed() > TIME_TO_OPEN;
        let patient = Limits { bytes: limits.bytes, stop: &stop_soon, ..Limits::NONE };
        let space = match storage {
            Storage::Disk(_) => Space::new(model, brief, patient, FOR_STEPS_ON_DISK)?,
            Storage::Memory | Storage::Lossy => Space::new(model, brief, *limits, limits.bytes / SHARE_FOR_STEPS)?,
        };
        // Without states, everything would be absent.
        let has_initial_state = self.trail(&space, &[0]).is_some();
        if has_initial_state { Ok(space) } else { Err(self.unconfirmed()) }
    }
}

impl From<Unsupported> for Finding {
    fn from(refusal: Unsupported) -> Self {
        Self::Unsupported(refusal)
    }
}

impl From<Cutoff> for Finding {
    fn from(cutoff: Cutoff) -> Self {
        Self::Open(Inconclusive::Cut(cutoff))
    }
}
