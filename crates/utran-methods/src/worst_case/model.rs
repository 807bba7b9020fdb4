//! A design as the worst-case search gets it.

use utran_automata::Model;
use utran_design::Design;
use utran_graph::Properties;
use utran_patterns::{Horizon, Instantiated, Legend, Purpose};
use utran_sim::Scope;
use utran_sim::steering::Course;
use utran_sim::worst_case::shrink;
use utran_source::Code;
use utran_source::public::Error;

use super::SteeredRun;
use super::controls::controls;

/// One of a design's steered networks, compiled for runs that watch all its properties.
pub struct SteeredModel<'a> {
    pub design: &'a Design,
    pub model: Model,
    pub course: Course,
    pub properties: Properties,
    pub horizon: Horizon,
    pub legend: Legend,
}

impl<'a> SteeredModel<'a> {
    /// Compiles the network that records only what the search goes by.
    pub fn new(design: &'a Design) -> Result<Self, Error> {
        Self::with(design, Purpose::Steering, Scope::Visible)
    }

    /// Compiles the network that has the same run for each script, and records a trace of it.
    pub fn traced(design: &'a Design) -> Result<Self, Error> {
        Self::with(design, Purpose::SteeredTrace, Scope::Whole)
    }

    fn with(design: &'a Design, purpose: Purpose, scope: Scope) -> Result<Self, Error> {
        let Instantiated { network, properties, horizon, legend } = design.instantiate(purpose)?;
        let model = design.resolve(&network)?;
        let course = Course::new(&model, scope, properties.len(), controls(&design.graph, &legend, horizon));
        let course = course.map_err(|refusal| Error::plain(Code::Model, refusal, design.whose_fault()))?;
        Ok(Self { design, model, course, properties, horizon, legend })
    }

    /// Returns the run with each draw spelt out, and then with as few of those as about this much work can find.
    pub fn shorten(&self, run: &SteeredRun, work: u64) -> Option<SteeredRun> {
        let (script, until) = shrink(&self.course, (&run.script, run.until), run.essence, work)?;
        Some(SteeredRun { script, until, essence: run.essence })
    }

    /// Returns the time until which a run is carried on that has shown something by `time`. Both are on the clocks.
    pub fn end_of_aftermath(&self, time: f64) -> f64 {
        self.on_clocks(self.design.end_of_aftermath(time / self.horizon.clock_rate))
    }

    /// Converts a time of the design to the nearest that a script can name.
    pub fn on_clocks(&self, time: f64) -> f64 {
        self.course.rounded(time * self.horizon.clock_rate)
    }
}
