//! The part of a check that a machine of a cluster does.

use std::io;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utran_automata::Model;
use utran_patterns::Purpose;
use utran_sim::Simulator;
use utran_source::Code;

use crate::recipe::Recipe;
use crate::{Error, Loader, Spec};

const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// Makes the runs of one job, on any number of threads.
#[doc(hidden)]
#[derive(Debug)]
pub struct Worker(Simulator);

/// It comes after the release, which every release can read.
#[derive(Serialize, Deserialize)]
struct Job {
    recipe: Recipe,
    model: [u8; 32],
}

impl Worker {
    pub fn new(job: &[u8]) -> Result<Self, Error> {
        let refusal = |message: String| Error::plain(Code::Cluster, message, "install the same one everywhere");
        let unreadable = |_| refusal("this is not a job of utran's".into());
        let (release, job) = postcard::take_from_bytes::<&str>(job).map_err(unreadable)?;
        if release != RELEASE {
            return Err(refusal(format!("the job is of utran {release}, and a worker has {RELEASE}")));
        }
        let Job { recipe, model: expected } = postcard::from_bytes(job).map_err(unreadable)?;
        let spec = load(recipe)?;
        let (model, simulator) = spec.measuring_simulator(&spec.instantiate(Purpose::Measurement)?)?;
        match fingerprint(&model) == expected {
            true => Ok(Self(simulator)),
            false => Err(refusal("a worker has another build of utran, which makes another model".into())),
        }
    }

    /// Gives its delivery.
    pub fn carry_out(&self, order: &[u8]) -> Result<Vec<u8>, Error> {
        self.0.carry_out(order)
    }
}

impl Spec {
    /// What it was made from, to tie a checkpoint to.
    #[doc(hidden)]
    pub fn inputs(&self) -> Vec<u8> {
        postcard::to_allocvec(&self.recipe.as_deref()).unwrap_or_default()
    }

    /// For [`Worker::new`]. There is none for a design that has been changed since it was loaded.
    pub(crate) fn job(&self, model: &Model) -> Option<Vec<u8>> {
        let job = Job { recipe: Recipe::clone(self.recipe.as_ref()?), model: fingerprint(model) };
        postcard::to_allocvec(&(RELEASE, job)).ok()
    }
}

fn load(Recipe { text, constants, horizon, patterns, files }: Recipe) -> Result<Spec, Error> {
    let mut loader =
        Loader::new("job").files(move |path| files.get(path).cloned().ok_or(io::ErrorKind::NotFound.into()));
    loader = constants.into_iter().fold(loader, |loader, (name, value)| loader.set(name, value));
    loader = patterns.into_iter().fold(loader, |loader, (name, bytes)| loader.pattern_file(name + ".pattern", bytes));
    horizon.into_iter().fold(loader, Loader::horizon).load(text)
}

fn fingerprint(model: &Model) -> [u8; 32] {
    Sha256::digest(format!("{model:?}")).into()
}
