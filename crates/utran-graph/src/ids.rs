//! The ids by which the parts of a graph refer to each other.
//!
//! An id is a position in one vector of the graph, and that vector can be indexed by nothing else.

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(usize);

        impl $name {
            /// Returns the position in the order of declaration, counting from 0.
            pub fn index(self) -> usize {
                self.0
            }
        }

        impl From<usize> for $name {
            fn from(index: usize) -> Self {
                Self(index)
            }
        }

        impl From<$name> for usize {
            fn from(id: $name) -> Self {
                id.0
            }
        }
    };
}

id! {
    /// Identifies an actor, with all its copies, in [`Graph::actors`](crate::Graph::actors).
    ActorId
}

id! {
    /// Identifies a declaration of an item or an array in [`Graph::data`](crate::Graph::data).
    DataId
}

id! {
    /// Identifies a cause-effect chain in [`Graph::chains`](crate::Graph::chains).
    ChainId
}

id! {
    /// Identifies a claim in [`Controllers::claims`](crate::machines::Controllers::claims).
    ClaimId
}

id! {
    /// Identifies a forbidden phenomenon in [`Graph::phenomena`](crate::Graph::phenomena).
    PhenomenonId
}

/// One row of a declaration of data. It is what a lock belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Item {
    pub data: DataId,
    pub row: i64,
}

impl Item {
    /// The database as a whole, which some protocols lock. No declaration has it.
    pub const DATABASE: Self = Self { data: DataId(usize::MAX), row: 0 };
}
