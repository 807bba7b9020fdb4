//! Where a search keeps its states. They are numbered in the order in which they are found, so that is also its queue.

mod disk;
mod lossy;
mod memory;
mod packed;
mod widening;

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use self::disk::OnDisk;
pub use self::lossy::Lossy;
pub use self::memory::InMemory;
pub(crate) use self::memory::Numbering;
pub use self::packed::Packed;
pub use self::widening::Widening;
use crate::States;

pub type Id = u32;

/// Of the memory that a search may use, a table of bits or a cache takes this part.
const SHARE_FOR_TABLE: usize = 3;
const MAX_FOR_TABLE: usize = 1 << 30;

/// The name of a file of states ends so, after the hash of its subject.
const ENDING: &str = ".2.states";
/// Release 0.1.0 gave its files this ending. A search resumes from such a file if its subject is the same, as that of a net is.
const FIRST_ENDING: &str = ".states";

/// Of a search for states. One for cycles keeps all its own in memory.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Storage {
    #[default]
    Memory,
    Lossy,
    /// A folder, with a file for each search.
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
    /// `M` is the store for memory. `subject` tells this search from all others.
    pub fn open<M: Store + Default + 'static>(
        &self,
        bytes: usize,
        subject: impl FnOnce() -> String,
    ) -> Result<Box<dyn Store>, StoreError> {
        let table = (bytes / SHARE_FOR_TABLE).min(MAX_FOR_TABLE);
        Ok(match self {
            Self::Memory => Box::new(M::default()),
            Self::Lossy => Box::new(Lossy::new(table)),
            Self::Disk(folder) => {
                let subject = Sha256::digest(subject());
                std::fs::create_dir_all(folder).map_err(|error| StoreError::Database(error.to_string()))?;
                let [earlier, own] =
                    [FIRST_ENDING, ENDING].map(|ending| folder.join(format!("{subject:.16x}{ending}")));
                Box::new(OnDisk::open(if earlier.exists() { &earlier } else { &own }, &subject, table)?)
            }
        })
    }

    /// How many searches its folder holds: those that release 0.1.0 began, and the others.
    pub fn searches(&self) -> [usize; 2] {
        let Self::Disk(folder) = self else { return [0; 2] };
        let names = Vec::from_iter(folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name()));
        let ending_in = |ending: &str| names.iter().filter(|name| name.to_string_lossy().ends_with(ending)).count();
        [ending_in(FIRST_ENDING) - ending_in(ENDING), ending_in(ENDING)]
    }
}

pub trait Store {
    /// Keeps those that no known state stands for, and drops the known ones that they stand for.
    fn add(&mut self, states: &States, origins: &[Origin]) -> Result<(), StoreError>;
    /// Appends those that have not been dropped, and says where it has ended, which may be early. It goes on from
    /// there.
    fn load(&mut self, wanted: Range<Id>, states: &mut States, ids: &mut Vec<Id>) -> Result<Id, StoreError>;
    /// Also of a state that has been dropped.
    fn origin(&self, state: Id) -> Result<Origin, StoreError>;
    /// The number of the next new state.
    fn end(&self) -> Id;
    /// How many have not been dropped.
    fn states(&self) -> u64;
    /// Of memory that grows with the states.
    fn bytes(&self) -> usize;

    /// The numbers of the steps that lead there, after that of the initial state.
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

    /// The number of a state without bounds, if this store can tell.
    fn find(&self, _key: &[u8]) -> Result<Option<Id>, StoreError> {
        Ok(None)
    }

    /// Of comparing states with one key, since it was last asked.
    fn take_work(&mut self) -> u64 {
        0
    }

    fn is_lossy(&self) -> bool {
        false
    }

    fn is_due_for_saving(&self) -> bool {
        false
    }

    /// If the store outlasts the process, so do all its states now, and this note with them.
    fn save(&mut self, _note: &[u8]) -> Result<(), StoreError> {
        Ok(())
    }

    fn saved(&self) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(None)
    }
}
