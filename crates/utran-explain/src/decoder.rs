//! Decodes the trace of a replayed run into a history and a timeline.

use utran_design::Design;
use utran_graph::Properties;
use utran_patterns::{Horizon, Instantiated, Legend};
use utran_sim::{Replay, Sighting};
use utran_zones::{Ending, Run};

use crate::history::History;
use crate::timeline::{Event, Timeline};
use crate::timeline_builder::{Selection, TimelineBuilder};

/// Knows what the numbers in the traces of one network stand for.
pub struct TraceDecoder<'a> {
    pub design: &'a Design,
    pub properties: Properties,
    pub horizon: Horizon,
    pub legend: Legend,
}

/// Says where a run comes from.
#[derive(Clone, Copy)]
pub enum RunSource<'a> {
    /// The run is a simulated one, and counts from 1.
    Run { seed: u64, run: u64 },
    /// A search has found the run, for the property with this id.
    Counterexample(&'a str, &'a Run),
    /// The run is that of a script, for the property or the bracket with this id.
    Steered(&'a str),
}

impl RunSource<'_> {
    pub fn ending(self) -> Ending {
        match self {
            Self::Run { .. } | Self::Steered(_) => Ending::Open,
            Self::Counterexample(_, run) => run.ending,
        }
    }
}

impl<'a> TraceDecoder<'a> {
    pub fn new(design: &'a Design, Instantiated { horizon, legend, .. }: Instantiated) -> Self {
        Self { design, properties: design.graph.properties(), horizon, legend }
    }

    /// Builds the history of the whole replay, or of its prefix up to the step in which an event was seen.
    pub fn history(&self, replay: &Replay, until: Option<Sighting>) -> History<'_> {
        let (samples, end) = until.map_or((replay.samples.len(), replay.end), |seen| (seen.samples, seen.time));
        let rate = self.horizon.clock_rate;
        History::of(&self.design.graph, &self.legend, &replay.samples[..samples], rate, end / rate)
    }

    /// Formats a time that is on the model's clocks.
    pub fn time(&self, on_clocks: f64) -> String {
        self.design.show_time(on_clocks / self.horizon.clock_rate)
    }

    pub fn timeline(&self, history: &History, replay: &Replay, source: RunSource, selection: &Selection) -> Timeline {
        let Selection { window, .. } = selection;
        let builder = TimelineBuilder::new(history, self.design);
        let loop_start = match (source.ending(), source) {
            (Ending::RepeatsFrom(step), RunSource::Counterexample(_, run))
                if !history.controllers.actions.is_empty() =>
            {
                let before = Sighting { time: run.end, samples: run.records_before.get(step).copied().unwrap_or(0) };
                Some(self.history(replay, Some(before)).controllers.actions.len())
            }
            _ => None,
        };
        let mut events = builder.events(selection, loop_start);
        let judged = self.properties.iter().zip(&replay.sightings);
        for ((_, property), seen) in
            judged.filter(|((event, property), _)| !property.kind.is_measure() && event.is_bad_moment())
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
            RunSource::Run { seed, run } => (seed, run, None),
            RunSource::Counterexample(id, _) | RunSource::Steered(id) => (0, 0, Some(id.into())),
        };
        Timeline {
            seed,
            run,
            counterexample,
            misfits: Vec::new(),
            is_timed: !self.design.graph.is_timeless(),
            from: from.min(to),
            to,
            events,
            stretches: builder.stretches(selection),
        }
    }
}
