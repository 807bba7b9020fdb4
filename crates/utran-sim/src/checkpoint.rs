//! The state of a job as bytes, tied to what it is a job of.
//!
//! The bytes are a line with the format's version, a header, the state, and the SHA-256 of all that.

use std::fmt::{self, Debug};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utran_source::Code;

use crate::Error;
use crate::stopping::Demand;

/// Raise this whenever a seed comes to give other runs, by the engine or the patterns, or a rule to stop elsewhere.
const ENGINE: u32 = 2;
/// Raise this whenever the header or a state is laid out anew.
/// Either needs a migration, since what is in `fixtures/stored` must still open.
const FORMAT: u32 = 1;
const SIGNATURE: &str = "utran checkpoint ";
const START_AGAIN: &str = "to start again, remove it or name another";

/// How far a check had got, and all that it had seen by then. See [`Check::resume`](crate::Check::resume).
#[derive(Clone, PartialEq, Eq)]
pub struct Checkpoint {
    subject: Subject,
    state: Vec<u8>,
    /// It is not stored.
    replaces_earlier_runs: bool,
}

/// How a job stands to the same one under the first engine, whose checkpoints must still open.
#[derive(Debug, Clone, Copy, Default)]
pub struct Lineage {
    /// A seed gave other runs then, so those that were counted have to be made anew.
    pub has_other_runs: bool,
    /// The user's files may have been read as other inputs then, so a checkpoint cannot be known by its inputs.
    pub has_other_inputs: bool,
}

/// All that decides which runs a job makes and where it stops.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Subject {
    engine: u32,
    model: Fingerprint,
    seed: u64,
    rule: Fingerprint,
}

pub type Fingerprint = [u8; 32];

impl Checkpoint {
    /// It is an error if they are no checkpoint, or one that is damaged or in another format.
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
        let (subject, state) = postcard::take_from_bytes(body).map_err(|_| damaged())?;
        Ok(Self { subject, state: state.into(), replaces_earlier_runs: false })
    }

    /// They mean the same on every platform.
    pub fn to_bytes(&self) -> Vec<u8> {
        let signed = [first_line().as_bytes(), &encoded(&self.subject), &self.state].concat();
        [&signed, &Sha256::digest(&signed)[..]].concat()
    }

    /// Whether its job was resumed from a checkpoint of an earlier release and has had to begin again, since a seed now
    /// gives other runs of that model. Whoever stores checkpoints may want to keep the earlier one.
    pub fn replaces_earlier_runs(&self) -> bool {
        self.replaces_earlier_runs
    }

    pub(crate) fn new(subject: &Subject, state: &impl Serialize, replaces_earlier_runs: bool) -> Self {
        Self { subject: subject.clone(), state: encoded(state), replaces_earlier_runs }
    }

    /// There is none if it is of this job, but its runs have to be made anew.
    pub(crate) fn state<T: DeserializeOwned>(&self, wanted: &Subject, lineage: Lineage) -> Result<Option<T>, Error> {
        let Subject { engine, model, seed, rule } = self.subject;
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
        f.debug_struct("Checkpoint").field("seed", &self.subject.seed).finish_non_exhaustive()
    }
}

impl Subject {
    /// `inputs` are what the user has given, and not what has been made of that, which a later release may lay out anew.
    pub fn new(inputs: &impl Serialize, seed: u64, demand: Demand) -> Self {
        let Demand { confidence, runs, max_runs, width, indifference } = demand;
        let rule = fingerprint(&(confidence, runs, max_runs, width, indifference));
        Self { engine: ENGINE, model: fingerprint(inputs), seed, rule }
    }
}

pub fn fingerprint(value: &impl Serialize) -> Fingerprint {
    Sha256::digest(encoded(value)).into()
}

/// Plain data can always be written into memory.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn those_of_other_versions_are_refused() {
        let subject = Subject::new(&"model", 1, crate::Check::new().demand(None).unwrap());
        let own = Checkpoint::from_bytes(&Checkpoint::new(&subject, &7_u64, false).to_bytes()).unwrap();
        assert_eq!(own.state::<u64>(&subject, Lineage::default()).unwrap(), Some(7));

        let newer = Checkpoint::new(&Subject { engine: ENGINE + 1, ..subject.clone() }, &7_u64, false);
        assert!(newer.state::<u64>(&subject, Lineage::default()).unwrap_err().to_string().contains("another version"));

        let later = format!("{SIGNATURE}{}\n", FORMAT + 1);
        let later = [later.as_bytes(), &Sha256::digest(&later)].concat();
        assert!(Checkpoint::from_bytes(&later).unwrap_err().to_string().contains("format of another version"));
    }
}
