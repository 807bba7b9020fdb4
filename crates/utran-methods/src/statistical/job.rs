//! A check as it is sent to the workers of a cluster.

use serde::{Deserialize, Serialize};
use utran_automata::{Fingerprint, Formula, Model};
use utran_design::{Design, Recipe};
use utran_sim::Simulator;
use utran_source::Code;
use utran_source::public::Error;

use super::SimulatedModel;

const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// A job is sent after the number of its release, which every release can read.
#[derive(Serialize, Deserialize)]
struct Job {
    recipe: Recipe,
    /// The fingerprint of the model that the worker must get from the recipe.
    model: String,
}

/// Writes the job for a design's model. There is none for a design that has been changed since it was loaded.
pub(super) fn encode(design: &Design, model: &Model) -> Option<Vec<u8>> {
    let job = Job { recipe: Recipe::clone(design.recipe.as_ref()?), model: fingerprint(model) };
    postcard::to_allocvec(&(RELEASE, job)).ok()
}

/// Reads a job, and returns the simulator that makes its runs. It is an error if that is not the sender's model.
pub fn decode(job: &[u8], load: impl FnOnce(Recipe) -> Result<Design, Error>) -> Result<Simulator, Error> {
    let refusal = |message: String| Error::plain(Code::Cluster, message, "install the same one everywhere");
    let unreadable = |_| refusal("this is not a job of utran's".into());
    let (release, job) = postcard::take_from_bytes::<&str>(job).map_err(unreadable)?;
    if release != RELEASE {
        return Err(refusal(format!("the job is of utran {release}, and a worker has {RELEASE}")));
    }
    let Job { recipe, model: expected } = postcard::from_bytes(job).map_err(unreadable)?;
    let (_, SimulatedModel { model, simulator }) = SimulatedModel::for_check(&load(recipe)?)?;
    match fingerprint(&model) == expected {
        true => Ok(simulator),
        false => Err(refusal("a worker has another build of utran, which makes another model".into())),
    }
}

fn fingerprint(model: &Model) -> String {
    let mut fingerprint = Fingerprint::default();
    fingerprint.with(model);
    for query in &model.queries {
        match query {
            Formula::Eventually(term) | Formula::Always(term) => fingerprint.with(term),
            Formula::LeadsTo(cause, effect) => fingerprint.with(cause).with(effect),
        };
    }
    fingerprint.finish()
}
