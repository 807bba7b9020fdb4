//! A design as the worst-case search gets it.

use utran_automata::Model;
use utran_design::Design;
use utran_graph::Properties;
use utran_patterns::{Horizon, Instantiated, Legend, Purpose};
use utran_sim::steering::Course;
use utran_source::Code;
use utran_source::public::Error;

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
        Self::with(design, Purpose::Steering)
    }

    /// Compiles the network that has the same run for each script, and records a trace of it.
    pub fn traced(design: &'a Design) -> Result<Self, Error> {
        Self::with(design, Purpose::SteeredTrace)
    }

    fn with(design: &'a Design, purpose: Purpose) -> Result<Self, Error> {
        let Instantiated { network, properties, horizon, legend } = design.instantiate(purpose)?;
        let model = design.resolve(&network)?;
        let course = Course::new(&model, properties.len(), controls(&design.graph, &legend, horizon));
        let course = course.map_err(|refusal| Error::plain(Code::Model, refusal, design.whose_fault()))?;
        Ok(Self { design, model, course, properties, horizon, legend })
    }

    /// Converts a time of the design to the nearest that a script can name.
    pub fn on_clocks(&self, time: f64) -> f64 {
        self.course.rounded(time * self.horizon.clock_rate)
    }
}
