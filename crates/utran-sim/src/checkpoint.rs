//! Checkpoints, which store the state of a job together with the identity of that job.
//!
//! The bytes are a line with the format's version, a header, the state, and the SHA-256 of all that. The header and the
//! state are encoded by `postcard`, so the order of their fields is a part of the format.

use std::fmt::{self, Debug};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utran_source::Code;
use utran_source::public::Error;

use crate::stopping::Demand;

/// The version of the runs. Raise it whenever a seed comes to give other runs, through a change in the engine or the
/// patterns, or a rule comes to stop elsewhere.
const ENGINE: u32 = 2;
/// The version of the format. Raise it whenever the header or a state is laid out anew. Raising either version needs a
/// migration, since what is in `fixtures/stored` must still open.
const FORMAT: u32 = 1;
const SIGNATURE: &str = "utran checkpoint ";
const START_AGAIN: &str = "to start again, remove it or name another";

/// A snapshot of a statistical check, with how far it had got and all that its runs had shown by then.
///
/// Receive checkpoints through [`Check::on_checkpoint`](crate::Check::on_checkpoint), store them with
/// [`Checkpoint::to_bytes`], and continue from one with [`Check::resume`](crate::Check::resume).
#[derive(Clone, PartialEq, Eq)]
pub struct Checkpoint {
    identity: JobIdentity,
    state: Vec<u8>,
    /// This flag is not stored in the bytes.
    replaces_earlier_runs: bool,
}

/// How a job differs from the same job under version 1 of the runs, whose checkpoints must still open.
#[derive(Debug, Clone, Copy, Default)]
pub struct Lineage {
    /// Whether a seed gave other runs under version 1, so that the runs which were counted have to be made anew.
    pub has_other_runs: bool,
    /// Whether version 1 may have read the user's files as other inputs, so that a checkpoint cannot be recognised by
    /// its inputs.
    pub has_other_inputs: bool,
}

/// All that decides which runs a job makes and where it stops.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct JobIdentity {
    engine: u32,
    model: Fingerprint,
    seed: u64,
    rule: Fingerprint,
}

/// The SHA-256 hash of a value.
pub type Fingerprint = [u8; 32];

impl Checkpoint {
    /// Reads a checkpoint from the bytes that [`Self::to_bytes`] has returned.
    ///
    /// It returns an error if the bytes are not a checkpoint, are damaged, or are in a format that this version of
    /// utran does not read.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        if !bytes.starts_with(SIGNATURE.as_bytes()) {
            return Err(refusal("this is not a checkpoint", "name a file that is one, or that does not exist yet"));
        }
        let (signed, _) = (bytes.split_last_chunk())
            .filter(|(signed, sum)| **sum == Fingerprint::from(Sha256::digest(signed)))
            .ok_or_else(damaged)?;
        let body = signed
            .strip_prefix(first_line().as_bytes())
            .ok_or_else(|| refusal("the checkpoint is in the format of another version of utran", START_AGAIN))?;
        let (identity, state) = postcard::take_from_bytes(body).map_err(|_| damaged())?;
        Ok(Self { identity, state: state.into(), replaces_earlier_runs: false })
    }

    /// Returns the checkpoint as bytes, which include a checksum and mean the same on every platform.
    pub fn to_bytes(&self) -> Vec<u8> {
        let signed = [first_line().as_bytes(), &encoded(&self.identity), &self.state].concat();
        [&signed, &Sha256::digest(&signed)[..]].concat()
    }

    /// Returns whether the check was resumed from a checkpoint of an earlier release and had to begin again, because a
    /// seed gives other runs of that model in this release.
    ///
    /// A caller that stores checkpoints may then want to keep the earlier one. The flag is not stored, so it is false
    /// after [`Self::from_bytes`].
    pub fn replaces_earlier_runs(&self) -> bool {
        self.replaces_earlier_runs
    }

    pub(crate) fn new(identity: &JobIdentity, state: &impl Serialize, replaces_earlier_runs: bool) -> Self {
        Self { identity: identity.clone(), state: encoded(state), replaces_earlier_runs }
    }

    /// Returns the stored state, or an error if the checkpoint is of another job. It returns `None` if the checkpoint
    /// is of this job, but its runs have to be made anew.
    pub(crate) fn state<T: DeserializeOwned>(
        &self,
        wanted: &JobIdentity,
        lineage: Lineage,
    ) -> Result<Option<T>, Error> {
        let JobIdentity { engine, model, seed, rule } = self.identity;
        let is_earlier = engine == 1;
        let is_outdated =
            is_earlier && if model == wanted.model { lineage.has_other_runs } else { lineage.has_other_inputs };
        let difference = if engine != wanted.engine && !is_earlier {
            "by another version of utran, which makes other runs".into()
        } else if model != wanted.model && !is_outdated {
            "for another model, or for other queries".into()
        } else if seed != wanted.seed {
            format!("with the seed {seed}")
        } else if rule != wanted.rule {
            "with other runs, another confidence or another rule for stopping".into()
        } else if is_outdated {
            return Ok(None);
        } else {
            return postcard::from_bytes(&self.state).map(Some).map_err(|_| damaged());
        };
        Err(refusal(
            format!("the checkpoint was made {difference}"),
            format!("ask for the same again or, {START_AGAIN}"),
        ))
    }
}

impl Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Checkpoint").field("seed", &self.identity.seed).finish_non_exhaustive()
    }
}

impl JobIdentity {
    /// Returns the identity of a job. `inputs` are what the user has given, and not what has been made of that, which a
    /// later release may lay out anew.
    pub fn new(inputs: &impl Serialize, seed: u64, demand: Demand) -> Self {
        let Demand { confidence, runs, max_runs, width, indifference } = demand;
        let rule = fingerprint(&(confidence, runs, max_runs, width, indifference));
        Self { engine: ENGINE, model: fingerprint(inputs), seed, rule }
    }
}

/// Returns the SHA-256 hash of a value's encoding.
pub fn fingerprint(value: &impl Serialize) -> Fingerprint {
    Sha256::digest(encoded(value)).into()
}

/// Encodes a value with `postcard`. That cannot fail for plain data that is written into memory.
pub(crate) fn encoded(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).unwrap_or_default()
}

fn first_line() -> String {
    format!("{SIGNATURE}{FORMAT}\n")
}

pub(crate) fn damaged() -> Error {
    refusal("the checkpoint is damaged", START_AGAIN)
}

fn refusal(message: impl fmt::Display, hint: impl fmt::Display) -> Error {
    Error::plain(Code::Checkpoint, message, hint)
}
