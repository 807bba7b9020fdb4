//! The files of the pattern library, embedded.
//!
//! This crate is internal to utran and has no stable API.

/// One file of the library.
#[derive(Debug, Clone, Copy)]
pub struct File {
    /// The path from this crate's folder.
    pub path: &'static str,
    /// The name by which a user's file replaces its patterns. For a protocol, it is also the word that `concurrency`
    /// takes.
    pub name: &'static str,
    pub text: &'static str,
}

/// Lists the files of each folder. `a/b` is the file `b` in the folder `a`, which continues the file `a` and shares its
/// name.
macro_rules! files {
    ($($folder:ident: $($name:ident $(/ $part:ident)?),+;)+) => {
        &[$($(files!(@one $name, concat!(
            stringify!($folder), "/", stringify!($name), $("/", stringify!($part),)? ".pattern"
        ))),+),+]
    };
    (@one $name:ident, $path:expr) => {
        File { path: $path, name: stringify!($name), text: include_str!($path) }
    };
}

/// The files that are in force for every design.
pub const PATTERNS: &[File] = files! {
    concurrency: accesses, cc_manager, ceilings, database_file, deadlock, inheritance, late_snapshots, lock_table,
        protocol, seniority, validation;
    data: chains, consistency, data_age, derived, freshness, rows;
    deadlines: budget, deadline, early_abort, tolerance, watch;
    isolation: forbid, history, isolation, paths, ranges, spacing;
    jobs: after, backlog, jitter, modes, release, sequence, warmup, workers;
    machines: activity, claims, environment, machine, mail, objects, requests, states;
    network: measured, system, time_grid;
    recovery: atomicity_manager, compensation, recovery, rollback;
    scheduling: device, edf, pinning, platform, scheduler;
    transaction: abort, begin, choice, commit, compute, delay, locking, operation, read, unlocking, work_unit,
        work_unit/hooks, write;
};

/// The protocols, of which `concurrency` chooses one. Its patterns and options replace those of the same names.
pub const PROTOCOLS: &[File] = files! {
    protocols: immediate_ceiling, multiversion, no_wait, none, optimistic, priority_ceiling, priority_inheritance,
        serializable_snapshot, snapshot, two_phase_locking, two_phase_locking_hp, wait_die, wound_wait, innodb,
        postgresql, single_writer, sqlite, sqlite_wal, mixed_locking;
};
