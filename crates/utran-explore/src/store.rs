//! The stores in which a search keeps its states. States are numbered in the order in which they are found, so a store
//! is also the queue of its search.

mod bitstate;
mod convex_hull;
mod disk;
mod memory;
mod packed;

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use self::bitstate::Bitstate;
pub use self::convex_hull::ConvexHulls;
pub use self::disk::OnDisk;
pub use self::memory::InMemory;
pub(crate) use self::memory::Interner;
pub use self::packed::Packed;
use crate::States;

/// The number of a state in a store.
pub type Id = u32;

/// A table of bits or a cache takes one part in this many of the memory that a search may use.
const SHARE_FOR_TABLE: usize = 3;
const MAX_FOR_TABLE: usize = 1 << 30;

/// The name of a file of states is the hash of its subject, and then this ending.
const ENDING: &str = ".2.states";
/// Release 0.1.0 gave its files this ending. A search resumes from such a file if its subject is the same, as that of a
/// net is.
const FIRST_ENDING: &str = ".states";

/// Where a search for states keeps them. A search for cycles always keeps its own in memory.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Storage {
    #[default]
    Memory,
    /// Bitstate hashing, which may miss states and so proves nothing.
    Lossy,
    /// The states are kept in this folder, which has a file for each search.
    Disk(PathBuf),
}

/// How a state was first reached.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Origin {
    pub parent: Option<Id>,
    pub step: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("it holds a search of another model, or for other questions")]
    Foreign,
    #[error("it has the format {0}, which is that of a later release")]
    Later(u32),
    #[error("it is damaged")]
    Damaged,
    #[error("{0}")]
    Database(String),
}

impl Storage {
    /// Opens a store that may take this many bytes. `M` is the store to use for [`Storage::Memory`].
    ///
    /// On disk, `subject` must differ between any two searches whose states could differ, and must be the same in every
    /// release that can resume the search.
    pub fn open<M: Store + Default + 'static>(
        &self,
        bytes: usize,
        subject: impl FnOnce() -> String,
    ) -> Result<Box<dyn Store>, StoreError> {
        let table = (bytes / SHARE_FOR_TABLE).min(MAX_FOR_TABLE);
        Ok(match self {
            Self::Memory => Box::new(M::default()),
            Self::Lossy => Box::new(Bitstate::new(table)),
            Self::Disk(folder) => {
                let subject = Sha256::digest(subject());
                std::fs::create_dir_all(folder).map_err(|error| StoreError::Database(error.to_string()))?;
                let [earlier, own] =
                    [FIRST_ENDING, ENDING].map(|ending| folder.join(format!("{subject:.16x}{ending}")));
                Box::new(OnDisk::open(if earlier.exists() { &earlier } else { &own }, &subject, table)?)
            }
        })
    }

    /// Returns how many searches the folder holds: first those that release 0.1.0 began, and then the others.
    pub fn searches(&self) -> [usize; 2] {
        let Self::Disk(folder) = self else { return [0; 2] };
        let names = Vec::from_iter(folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name()));
        let ending_in = |ending: &str| names.iter().filter(|name| name.to_string_lossy().ends_with(ending)).count();
        [ending_in(FIRST_ENDING) - ending_in(ENDING), ending_in(ENDING)]
    }
}

/// The set of the states that a search has found, in the order of their numbers.
pub trait Store {
    /// Keeps each state that no known state subsumes, and drops the known states that it subsumes.
    fn add(&mut self, states: &States, origins: &[Origin]) -> Result<(), StoreError>;
    /// Appends the wanted states that have not been dropped. Returns the number at which it has ended, which may be
    /// early. The next call must begin there.
    fn load(&mut self, wanted: Range<Id>, states: &mut States, ids: &mut Vec<Id>) -> Result<Id, StoreError>;
    /// Returns how a state was first reached, even if it has been dropped.
    fn origin(&self, state: Id) -> Result<Origin, StoreError>;
    /// Returns the number that the next new state will get.
    fn end(&self) -> Id;
    /// Returns how many states have not been dropped.
    fn states(&self) -> u64;
    /// Returns the bytes of memory that grow with the number of states.
    fn bytes(&self) -> usize;

    /// Returns the path to a state: the number of an initial state, and then those of the steps.
    fn path_to(&self, state: Id) -> Result<Vec<u32>, StoreError> {
        let mut path = Vec::new();
        let mut next = Some(state);
        while let Some(state) = next {
            let Origin { parent, step } = self.origin(state)?;
            path.push(step);
            next = parent;
        }
        path.reverse();
        Ok(path)
    }

    /// Returns the number of a state without bounds, if it is known and this store can look it up.
    fn find(&self, _key: &[u8]) -> Result<Option<Id>, StoreError> {
        Ok(None)
    }

    /// Returns the work of the subsumption checks since the last call.
    fn take_work(&mut self) -> u64 {
        0
    }

    /// Returns whether a new state may have been taken for a known one.
    fn is_lossy(&self) -> bool {
        false
    }

    /// Returns whether it is time to call [`Self::save`].
    fn is_due_for_saving(&self) -> bool {
        false
    }

    /// If the store outlasts the process, this makes all its states durable, together with the note.
    fn save(&mut self, _note: &[u8]) -> Result<(), StoreError> {
        Ok(())
    }

    /// Returns the note that was last saved, if there is one.
    fn saved(&self) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(None)
    }
}
