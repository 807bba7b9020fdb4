//! Makes a run of a check again, with a network that tells what happens in it.

use utran_automata::Model;
use utran_graph::Properties;
use utran_patterns::{Horizon, Legend, Purpose};
use utran_smc::internal::{Replay, Sighting, Simulator};

use crate::history::History;
use crate::timeline::{Chronicle, Event, Selection, Timeline};
use crate::{Error, Spec, quantity};

/// Each takes about a hundred bytes by the time that it is a part of a history.
const MAX_SAMPLES: usize = 4_000_000;

pub struct Narrator<'a> {
    pub spec: &'a Spec,
    pub properties: Properties,
    pub horizon: Horizon,
    legend: Legend,
    model: Model,
    simulator: Simulator,
}

impl<'a> Narrator<'a> {
    pub fn new(spec: &'a Spec) -> Result<Self, Error> {
        let parts = spec.instantiate(Purpose::Narration)?;
        let (model, simulator) = spec.simulator(&parts)?;
        Ok(Self { spec, properties: parts.properties, horizon: parts.horizon, legend: parts.legend, model, simulator })
    }

    /// `run` counts from 1, and `until` is in the spec's unit.
    pub fn replay(&self, seed: u64, run: u64, until: f64) -> Result<Replay, Error> {
        let replay = self.simulator.replay(seed, run - 1, until * self.horizon.clock_rate, MAX_SAMPLES);
        replay.map_err(|error| self.spec.failed_run(&error, &self.model, seed, self.horizon.time))
    }

    /// Of all that was replayed, or up to the step in which something was seen.
    pub fn history(&self, replay: &Replay, until: Option<Sighting>) -> History<'_> {
        let (samples, end) = until.map_or((replay.samples.len(), replay.end), |seen| (seen.samples, seen.time));
        let rate = self.horizon.clock_rate;
        History::of(&self.spec.graph, &self.legend, &replay.samples[..samples], rate, end / rate)
    }

    pub fn time(&self, on_clocks: f64) -> String {
        quantity::approximately(on_clocks / self.horizon.clock_rate, self.spec.graph.has_units)
    }

    pub fn timeline(
        &self,
        history: &History,
        replay: &Replay,
        (seed, run): (u64, u64),
        selection: &Selection,
    ) -> Timeline {
        let Selection { window, has_job, has_item } = selection;
        let mut chronicle = Chronicle::new(history, self.spec);
        let kept = history
            .entries
            .iter()
            .filter(|entry| window.contains(&entry.time) && has_job(entry.job) && has_item(entry.item));
        let mut events: Vec<_> = kept.filter_map(|entry| chronicle.event(entry)).collect();
        for (property, seen) in
            self.properties.values().zip(&replay.sightings).filter(|(property, _)| !property.is_measure)
        {
            let time = seen.map(|seen| seen.time / self.horizon.clock_rate).filter(|time| window.contains(time));
            events.extend(time.map(|time| Event {
                time,
                kind: "violation",
                actor: None,
                job: None,
                item: None,
                property: Some(property.id.clone()),
                text: format!("{}: {}", property.id, property.event),
                line: None,
            }));
        }
        events.sort_by(|a, b| a.time.total_cmp(&b.time));
        let (from, to) = (*window.start(), window.end().min(history.end));
        Timeline { seed, run, from: from.min(to), to, events, stretches: chronicle.stretches(selection) }
    }
}
