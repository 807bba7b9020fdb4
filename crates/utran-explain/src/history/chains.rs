//! The way of each sample through its chain.

use std::collections::HashMap;

use utran_graph::{ChainId, Graph};
use utran_patterns::{Holder, Legend, StampLegend, TraceEvent};
use utran_source::Span;

use super::Job;

#[derive(Default)]
pub struct ChainHistory {
    pub relays: Vec<Relay>,
    /// This has the latest relay to each stamp.
    latest: HashMap<usize, usize>,
    /// This has the time of each chain's first sample.
    pub starts: HashMap<ChainId, f64>,
    /// This is the last relay to the stamp that was last found too old or too late.
    pub overdue: Option<usize>,
}

/// At a relay, a stage takes a sample, or gets one from where it has been so far.
#[derive(Clone, Copy)]
pub struct Relay {
    pub time: f64,
    pub to: StampLegend,
    /// This is the job of the stage that was under way, or the last one.
    pub job: Option<usize>,
    /// This relay had brought the data to where it is taken from.
    pub from: Option<usize>,
    /// This is the time of the sample, unless the data is what was there before any sample.
    pub sampled: Option<f64>,
    pub origin: Option<Span>,
}

impl ChainHistory {
    pub(super) fn record(
        &mut self,
        (graph, legend, jobs): (&Graph, &Legend, &[Job]),
        (event, origin): (TraceEvent, Option<Span>),
        (stamp, detail): (usize, f64),
        time: f64,
    ) -> Option<()> {
        let to = *legend.stamps.get(stamp)?;
        let (from, sampled) = match event {
            TraceEvent::Samples => (None, Some(time)),
            TraceEvent::PassesStamp => {
                let from = self.latest.get(&(detail as usize)).copied();
                (from, from.and_then(|from| self.relays[from].sampled))
            }
            _ => {
                self.overdue = self.latest.get(&stamp).copied();
                return Some(());
            }
        };
        if event == TraceEvent::Samples {
            self.starts.entry(to.chain).or_insert(time);
        }
        let actor = graph.chains[to.chain].stages[to.stage].actor;
        let needs_no_worker = matches!(to.holder, Holder::Job | Holder::Buffer);
        let job = jobs.iter().rposition(|job| job.actor == actor && (needs_no_worker || job.started.is_some()));
        // The next job may have begun in the instant in which this one's work is published.
        let job = if to.holder == Holder::Published { from.and_then(|from| self.relays[from].job) } else { job };
        self.latest.insert(stamp, self.relays.len());
        self.relays.push(Relay { time, to, job, from, sampled, origin });
        Some(())
    }

    /// Lists the relays that have led to this one, and then itself.
    pub fn way_to(&self, relay: usize) -> Vec<Relay> {
        let mut way = Vec::from_iter(std::iter::successors(Some(self.relays[relay]), |it| Some(self.relays[it.from?])));
        way.reverse();
        way
    }

    /// Returns the time from which the age of the relay's data counts.
    pub fn dates_from(&self, relay: &Relay) -> f64 {
        relay.sampled.or(self.starts.get(&relay.to.chain).copied()).unwrap_or(relay.time)
    }
}
