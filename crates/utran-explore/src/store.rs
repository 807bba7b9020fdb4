//! Where a search keeps its states. They are numbered in the order in which they are found, so that is also its queue.

mod disk;
mod lossy;
mod memory;
mod widening;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use self::disk::OnDisk;
pub use self::lossy::Lossy;
pub use self::memory::InMemory;
pub(crate) use self::memory::Numbering;
pub use self::widening::Widening;
use crate::States;

pub type Id = u32;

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
