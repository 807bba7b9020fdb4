//! Makes a run of a check again, with a network that records a trace of what happens in it.

use utran_design::Design;
use utran_methods::statistical::{SimulatedModel, failed_run};
use utran_patterns::Purpose;
use utran_sim::{Replay, Sample, Sighting};
use utran_source::public::Error;
use utran_zones::{Record, Run};

use crate::decoder::TraceDecoder;

pub const MAX_SAMPLES: usize = 4_000_000;
/// A sample takes about a hundred bytes in a history, and an explanation needs two histories.
const BYTES_OF_SAMPLE: u64 = 250;

/// Makes the runs of a statistical check again, by their seed and number.
pub struct Replayer<'a> {
    pub decoder: TraceDecoder<'a>,
    simulated: SimulatedModel,
}

impl<'a> Replayer<'a> {
    pub fn new(design: &'a Design) -> Result<Self, Error> {
        let parts = design.instantiate(Purpose::Trace)?;
        let simulated = SimulatedModel::new(design, &parts)?;
        Ok(Self { decoder: TraceDecoder::new(design, parts), simulated })
    }

    /// Replays a run, which counts from 1, up to the time `until` in the spec's unit. The replay ends early rather than
    /// need more than `memory` bytes.
    pub fn replay(&self, seed: u64, run: u64, until: f64, memory: u64) -> Result<Replay, Error> {
        let TraceDecoder { design, horizon, legend, .. } = &self.decoder;
        let replay = self.simulated.simulator.replay(seed, run - 1, until * horizon.clock_rate, most_samples(memory));
        replay.map_err(|error| failed_run(design, &error, (&self.simulated.model, legend), Some(seed), horizon.time))
    }
}

/// Returns how many samples an explanation can keep in this many bytes.
pub fn most_samples(memory: u64) -> usize {
    (memory / BYTES_OF_SAMPLE).min(MAX_SAMPLES as u64) as usize
}

/// Returns how many runs can be explained at once in this many bytes, however long they are.
pub fn most_runs_at_once(memory: u64) -> usize {
    (memory / (BYTES_OF_SAMPLE * MAX_SAMPLES as u64)) as usize
}

/// Converts the counterexample of a search to the form that a simulated run has.
pub fn replay_of(run: &Run) -> Replay {
    let samples = run.records.iter().map(|&Record { series, index, time, at }| Sample { series, index, time, at });
    let sightings =
        run.first_true.iter().map(|seen| seen.map(|seen| Sighting { time: seen.time, samples: seen.records }));
    Replay { samples: samples.collect(), sightings: sightings.collect(), end: run.end, is_complete: true }
}
