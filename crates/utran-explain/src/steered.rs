//! Makes the run of a script, with a network that records a trace of what happens in it.

use std::sync::Arc;

use indexmap::IndexSet;
use utran_design::Design;
use utran_methods::statistical::failed_run;
use utran_methods::worst_case::{SteeredModel, SteeredRun};
use utran_sim::Replay;
use utran_sim::steering::{Draw, Limit, Runner, Script};
use utran_sim::worst_case::Essence;
use utran_source::public::Error;

use crate::coincidences::{coincidences, names, picks};
use crate::decoder::TraceDecoder;
use crate::replay::most_samples;

/// Makes the runs that the worst-case search has found, and those that have been kept.
pub struct ScriptPlayer<'a> {
    pub decoder: TraceDecoder<'a>,
    pub model: SteeredModel<'a>,
}

impl<'a> ScriptPlayer<'a> {
    pub fn new(design: &'a Design) -> Result<Self, Error> {
        let model = SteeredModel::traced(design)?;
        let SteeredModel { properties, horizon, legend, .. } = &model;
        let decoder =
            TraceDecoder { design, properties: properties.clone(), horizon: *horizon, legend: legend.clone() };
        Ok(Self { decoder, model })
    }

    /// Makes a run up to a time on the clocks. It ends early rather than need more than about `memory` bytes.
    pub fn play(&self, script: &Arc<Script>, until: f64, memory: u64) -> Result<(Replay, Vec<Draw>), Error> {
        let SteeredModel { design, model, course, legend, horizon, .. } = &self.model;
        // A step records less than one sample on average.
        let replayed = Runner::new(course).replay(script, Limit { time: until, work: most_samples(memory) as u64 });
        replayed.map_err(|error| failed_run(design, &error, (model, legend), None, horizon.time))
    }

    /// Names what must come together in a run that has been cut down.
    pub fn coincidences(&self, run: &SteeredRun, draws: &[Draw], memory: u64) -> Vec<String> {
        let draws = &draws[..draws.partition_point(|draw| draw.at <= run.until)];
        let mut clauses = coincidences(&self.model, &run.script, draws, run.until);
        // A pick that a script leaves alone takes the first row. So that is a coincidence if other rows will not do.
        let picks = picks(&self.model, draws);
        let mut apart = Script::clone(&run.script);
        for (row, site) in (1..).zip(picks.keys()) {
            apart.rules.entry(*site).or_insert(f64::from(row));
        }
        if let Essence::Goal(goal) = run.essence
            && apart != *run.script
            && self.play(&apart.into(), run.until, memory).is_ok_and(|(replay, _)| replay.sightings[goal].is_none())
        {
            let pickers = IndexSet::from_iter(picks.into_values());
            clauses.push(format!("the picks of {} hit certain rows", names(&pickers)));
        }
        clauses
    }
}
