//! The sizes past which a design is refused. `docs/language.md` lists them for users.

pub const SOURCE_BYTES: usize = 4 << 20;
/// Of brackets, blocks and operators, and of constants that are defined by later ones.
pub const NESTING: usize = 100;
/// After loops are unrolled and copies are made.
pub const STEPS: usize = 30_000;
/// Copies and workers included.
pub const ACTORS: i64 = 2_000;
pub const ITEMS: i64 = 1_000_000;
pub const QUEUE: i64 = 10_000;
/// Of all copies together: the jobs that can be running or held at once.
pub const BACKLOG: i64 = 2_000_000;
/// The size of any other whole number: an index, a priority, a count of retries, or the sum of a choice's weights.
pub const INTEGER: i64 = 1_000_000_000;
pub const NAME_BYTES: usize = 250;
/// In an index that is computed from picks.
pub const INDEX_OPERATIONS: usize = 16;
pub const HISTOGRAM_BINS: usize = 256;
pub const MEASUREMENTS: usize = 1_000_000;
pub const MEASUREMENTS_BYTES: usize = 64 << 20;
pub const MODES: usize = 64;
/// Of one derived item.
pub const INPUTS: usize = 64;
/// Of all copies of an actor: the releases that `jitter` may hold back at once.
pub const POSTPONED: i64 = 2_000;
/// The `k` in `deadline T for m of k jobs`.
pub const WINDOW: i64 = 10_000;
pub const CONSISTENT_ITEMS: usize = 32;
pub const FORBID_EVENTS: usize = 12;
pub const ZIPF_SKEW: i128 = 20;
/// Of all classes together.
pub const OBJECTS: i64 = 2_000;
/// Of one machine.
pub const STATES: usize = 1_000;
pub const MAILBOX: i64 = 1_000;
pub const PARAMETERS: usize = 16;
/// The values of all attributes of all objects, and the room in all mailboxes.
pub const CELLS: i64 = 1_000_000;
