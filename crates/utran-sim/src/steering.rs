//! Runs whose draws come from a script, and not from chance.
//!
//! A run is determined by its *draws*: its times, its choices and the order of its ties. Each is made at a [`Site`],
//! which knows the values that are legal there. A [`Script`] says which to take, and any script gives a run that the
//! model has. A [`Course`] is a model with its sites, and each thread makes its runs with a [`Runner`].

mod dice;
mod runner;
mod script;
mod site;

use std::sync::Arc;

use utran_automata::Model;
use utran_exec::{BackEnd, Occasion, Scope};

pub use self::dice::Dice;
pub use self::runner::{Draw, Limit, Runner};
pub use self::script::{Base, Script};
pub use self::site::{Kind, Site};
use crate::{Horizon, Simulator, Unsupported};

/// A tick has this many instants that a script can name. The least of them is how one event comes "just before" another.
const INSTANTS_IN_TICK: f64 = 1024.0;
/// Two events coincide if they are within this many instants of each other.
pub const TOGETHER: f64 = 32.0;
/// A run can last this many ticks, with each of those instants exact.
const MAX_TICKS: f64 = (1_u64 << 41) as f64;

/// A model that is compiled for steered runs, with the sites of its draws.
#[derive(Debug)]
pub struct Course {
    simulator: Simulator,
    sites: Arc<Sites>,
    series_of_ends: u32,
    pub trains: Vec<Train>,
    /// The finest step in the model's own times.
    pub tick: f64,
    /// The time from one instant that a script can name to the next.
    pub instant: f64,
    pub(crate) start: f64,
    pub(crate) cycle: f64,
}

/// What a model must say of itself to be steered.
pub struct Controls {
    /// The sites of its calls of `steered_draw`.
    pub calls: Vec<Site>,
    pub trains: Vec<Train>,
    /// When a drawn time has run out, the model records it in this series, with its site as the index.
    pub series_of_ends: u32,
    /// The finest step in its times.
    pub tick: f64,
    /// Runs can last at least this long.
    pub horizon: f64,
    /// Nothing counts before this time.
    pub start: f64,
    /// The trains that cannot be moved have been in about every position to each other within this time.
    pub cycle: f64,
}

/// A stream of events, each of which sets some work off. It is what a search moves to make things coincide.
#[derive(Debug, Clone)]
pub struct Train {
    /// The site of the time up to the first event.
    pub offset: usize,
    /// The site of the time from one event to the next.
    pub gap: Option<usize>,
    /// The site of the time by which the work of each event is put off.
    pub jitter: Option<usize>,
    /// The sites of the times that the work takes, about in the order in which it does.
    pub work: Vec<usize>,
    /// The work is due this long after its event.
    pub deadline: Option<f64>,
}

/// The sites of `steered_draw` come first. Each process then has one for its ties, one for its exponential waits, and
/// one for each of its locations.
#[derive(Debug)]
struct Sites {
    list: Vec<Site>,
    /// The first site of each process.
    of_process: Vec<usize>,
}

impl Course {
    /// Compiles this much of a model, and watches for the goals of its first `goals` queries.
    pub fn new(model: &Model, scope: Scope, goals: usize, controls: Controls) -> Result<Self, Unsupported> {
        let Controls { calls, trains, series_of_ends, tick, horizon, start, cycle } = controls;
        let horizon = Horizon::at(horizon.max(MAX_TICKS * tick));
        let mut simulator = match scope {
            Scope::Visible => Simulator::of_queries(model, goals, horizon)?,
            Scope::Whole => Simulator::stepwise(model, &Simulator::goals(model, goals)?, horizon)?,
        };
        simulator.program.is_driven = true;
        let mut sites = Sites { list: calls, of_process: Vec::new() };
        for process in &model.processes {
            sites.of_process.push(sites.list.len());
            sites.list.extend([Site::precedence(), Site::pace()]);
            sites.list.extend(process.locations.iter().map(|_| Site::choice(Vec::new())));
        }
        let instant = horizon.grid.step().max(tick / INSTANTS_IN_TICK);
        Ok(Self { simulator, sites: sites.into(), series_of_ends, trains, tick, instant, start, cycle })
    }

    pub fn with_back_end(self, back_end: BackEnd) -> Self {
        Self { simulator: self.simulator.with_back_end(back_end), ..self }
    }

    pub fn sites(&self) -> &[Site] {
        &self.sites.list
    }

    /// Returns the time at which a run ends at the latest.
    pub fn horizon(&self) -> f64 {
        self.simulator.horizon.time
    }

    pub fn site_of(&self, occasion: Occasion) -> usize {
        self.sites.of(occasion)
    }

    /// Returns what the draws at a site are for.
    pub fn occasion(&self, site: usize) -> Occasion {
        let firsts = &self.sites.of_process;
        let Some(process) = firsts.partition_point(|first| *first <= site).checked_sub(1) else {
            return Occasion::Call(site);
        };
        match site - firsts[process] {
            0 => Occasion::Tie { process },
            1 => Occasion::Wait { process },
            later => Occasion::Edges { process, location: later - 2 },
        }
    }

    /// Rounds a time to the nearest tick.
    pub fn on_ticks(&self, time: f64) -> f64 {
        (time / self.tick).round() * self.tick
    }

    /// Rounds a time to the nearest instant that a script can name.
    pub fn rounded(&self, time: f64) -> f64 {
        (time / self.instant).round() * self.instant
    }
}

impl Sites {
    fn of(&self, occasion: Occasion) -> usize {
        match occasion {
            Occasion::Call(site) => site,
            Occasion::Tie { process } => self.of_process[process],
            Occasion::Wait { process } => self.of_process[process] + 1,
            Occasion::Edges { process, location } => self.of_process[process] + 2 + location,
        }
    }
}
