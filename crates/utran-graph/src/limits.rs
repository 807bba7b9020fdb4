//! The sizes past which a design is refused. `docs/reference/language.md` lists them for users.

/// The greatest size of a spec or a pattern file.
pub const SOURCE_BYTES: usize = 4 << 20;
/// The greatest size of a spec with all that it includes and its tables of tasks.
pub const PROJECT_BYTES: usize = 16 << 20;
/// The most files in a project, counting the spec and its tables of tasks.
pub const PROJECT_FILES: usize = 256;
/// The longest chain of files that include one another, not counting the spec.
pub const INCLUDE_DEPTH: usize = 16;
/// The greatest size of a value in a table of tasks. Lists of data may be longer.
pub const VALUE_BYTES: usize = 1_000;
/// The greatest depth of brackets, blocks and operators, and of constants that are defined by later ones.
pub const NESTING: usize = 100;
/// The most steps in a design, after loops are unrolled and copies are made.
pub const STEPS: usize = 30_000;
/// The most actors in a design, counting each copy and each worker.
pub const ACTORS: i64 = 2_000;
/// The most rows of all data together.
pub const ITEMS: i64 = 2_000_000_000;
/// The most indices of one table.
pub const DIMENSIONS: usize = 8;
/// The most columns of one table.
pub const COLUMNS: usize = 64;
/// The most rows that one `scan` covers.
pub const SCANNED_ROWS: i64 = 10_000;
/// The most rows that the scans of a design cover together, counting each copy and each worker.
pub const SCANNED_ROWS_IN_ALL: i64 = 200_000;
/// The most names in one `pick`.
pub const PICKED_TOGETHER: usize = 16;
/// The greatest skew of a `pick` of several names, whose draws are repeated until they differ.
pub const ZIPF_SKEW_TOGETHER: i128 = 3;
/// The longest `queue` of an actor.
pub const QUEUE: i64 = 10_000;
/// The most jobs that can be running or queued at once, in all actors together.
pub const BACKLOG: i64 = 2_000_000;
/// The greatest magnitude of any other whole number: an index, a priority, a count of retries, or the sum of a choice's
/// weights.
pub const INTEGER: i64 = 1_000_000_000;
pub const NAME_BYTES: usize = 250;
/// The most operations in an index that is computed from picks.
pub const INDEX_OPERATIONS: usize = 16;
pub const HISTOGRAM_BINS: usize = 256;
/// The most times in a column of measurements.
pub const MEASUREMENTS: usize = 1_000_000;
pub const MEASUREMENTS_BYTES: usize = 64 << 20;
pub const MODES: usize = 64;
/// The most inputs of one derived item.
pub const INPUTS: usize = 64;
/// The most releases that `jitter` may hold back at once, in all copies of one actor.
pub const POSTPONED: i64 = 2_000;
/// The greatest `k` in `deadline T for m of k jobs`.
pub const WINDOW: i64 = 10_000;
pub const CONSISTENT_ITEMS: usize = 32;
pub const FORBID_EVENTS: usize = 12;
pub const ZIPF_SKEW: i128 = 20;
/// The most objects of all classes together.
pub const OBJECTS: i64 = 2_000;
/// The most states in one machine.
pub const STATES: usize = 1_000;
/// The largest `mailbox` of a machine.
pub const MAILBOX: i64 = 1_000;
/// The most parameters of a signal.
pub const PARAMETERS: usize = 16;
/// The most values in all attributes, states and mailboxes of all objects together.
pub const CELLS: i64 = 1_000_000;
/// The names in one chain.
pub const CHAIN: usize = 200;
