//! Makes a run of a check again, with a network that tells what happens in it.

mod chronicle;

use std::ops::RangeInclusive;

use utran_design::Design;
use utran_graph::{Item, Properties};
use utran_methods::statistical::{SimulatedModel, failed_run};
use utran_patterns::{Horizon, Instantiated, Legend, Purpose};
use utran_sim::{Replay, Sample, Sighting};
use utran_source::public::Error;
use utran_zones::{Ending, Record, Run};

use self::chronicle::Chronicle;
use crate::history::History;
use crate::timeline::{Event, Timeline};

pub const MAX_SAMPLES: usize = 4_000_000;
/// A sample takes about a hundred bytes in a history, and an account has two of those.
const BYTES_OF_SAMPLE: u64 = 250;

pub struct Narrator<'a> {
    pub design: &'a Design,
    pub properties: Properties,
    pub horizon: Horizon,
    pub legend: Legend,
}

/// Makes the runs of a simulation.
pub struct Rerun<'a> {
    pub narrator: Narrator<'a>,
    simulated: SimulatedModel,
}

/// What a timeline keeps.
pub(crate) struct Selection<'a> {
    pub window: RangeInclusive<f64>,
    pub has_job: &'a dyn Fn(usize) -> bool,
    pub has_object: &'a dyn Fn(&str) -> bool,
    pub has_item: &'a dyn Fn(Option<Item>) -> bool,
}

/// Which run it is.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// It counts from 1.
    Run { seed: u64, run: u64 },
    /// With the id of its property.
    Counterexample(&'a str, &'a Run),
}

impl Source<'_> {
    pub fn ending(self) -> Ending {
        match self {
            Self::Run { .. } => Ending::Open,
            Self::Counterexample(_, run) => run.ending,
        }
    }
}

impl<'a> Rerun<'a> {
    pub fn new(design: &'a Design) -> Result<Self, Error> {
        let parts = design.instantiate(Purpose::Narration)?;
        let simulated = SimulatedModel::new(design, &parts)?;
        Ok(Self { narrator: Narrator::new(design, parts), simulated })
    }

    /// `run` counts from 1, and `until` is in the spec's unit. It ends early rather than need more than `memory` bytes.
    pub fn replay(&self, seed: u64, run: u64, until: f64, memory: u64) -> Result<Replay, Error> {
        let Narrator { design, horizon, legend, .. } = &self.narrator;
        let most = (memory / BYTES_OF_SAMPLE).min(MAX_SAMPLES as u64) as usize;
        let replay = self.simulated.simulator.replay(seed, run - 1, until * horizon.clock_rate, most);
        replay.map_err(|error| failed_run(design, &error, (&self.simulated.model, legend), seed, horizon.time))
    }
}

/// As if it had been simulated.
pub fn replay_of(run: &Run) -> Replay {
    let samples = run.records.iter().map(|&Record { series, index, time, at }| Sample { series, index, time, at });
    let sightings =
        run.sightings.iter().map(|seen| seen.map(|seen| Sighting { time: seen.time, samples: seen.records }));
    Replay { samples: samples.collect(), sightings: sightings.collect(), end: run.end, is_complete: true }
}

impl<'a> Narrator<'a> {
    pub fn new(design: &'a Design, Instantiated { horizon, legend, .. }: Instantiated) -> Self {
        Self { design, properties: design.graph.properties(), horizon, legend }
    }

    /// Of all that was replayed, or up to the step in which something was seen.
    pub fn history(&self, replay: &Replay, until: Option<Sighting>) -> History<'_> {
        let (samples, end) = until.map_or((replay.samples.len(), replay.end), |seen| (seen.samples, seen.time));
        let rate = self.horizon.clock_rate;
        History::of(&self.design.graph, &self.legend, &replay.samples[..samples], rate, end / rate)
    }

    pub fn time(&self, on_clocks: f64) -> String {
        self.design.show_time(on_clocks / self.horizon.clock_rate)
    }

    pub fn timeline(&self, history: &History, replay: &Replay, source: Source, selection: &Selection) -> Timeline {
        let Selection { window, .. } = selection;
        let mut chronicle = Chronicle::new(history, self.design);
        let circle = match (source.ending(), source) {
            (Ending::RepeatsFrom(step), Source::Counterexample(_, run)) if !history.scene.doings.is_empty() => {
                let before = Sighting { time: run.end, samples: run.records_before.get(step).copied().unwrap_or(0) };
                Some(self.history(replay, Some(before)).scene.doings.len())
            }
            _ => None,
        };
        let mut events = chronicle.events(selection, circle);
        let judged = self.properties.iter().zip(&replay.sightings);
        for ((_, property), seen) in
            judged.filter(|((event, property), _)| !property.is_measure && event.is_bad_moment())
        {
            let seen = seen.filter(|seen| seen.samples <= history.samples);
            let time = seen.map(|seen| seen.time / self.horizon.clock_rate).filter(|time| window.contains(time));
            events.extend(time.map(|time| Event {
                property: Some(property.id.clone()),
                ..Event::new(time, "violation", format!("{}: {}", property.id, property.event))
            }));
        }
        events.sort_by(|a, b| a.time.total_cmp(&b.time));
        let from = *window.start();
        let to = window.end().min(history.end);
        let (seed, run, counterexample) = match source {
            Source::Run { seed, run } => (seed, run, None),
            Source::Counterexample(id, _) => (0, 0, Some(id.into())),
        };
        Timeline {
            seed,
            run,
            counterexample,
            is_timed: !self.design.graph.is_timeless(),
            from: from.min(to),
            to,
            events,
            stretches: chronicle.stretches(selection),
        }
    }
}
