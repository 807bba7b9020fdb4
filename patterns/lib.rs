//! The files of the pattern library, embedded.
//!
//! This crate is internal to utran and has no stable API.

/// Each file's name, without its directory and extension, and its text.
pub type Files = &'static [(&'static str, &'static str)];

macro_rules! files {
    ($directory:literal: $($name:ident)+) => {
        &[$((stringify!($name), include_str!(concat!($directory, stringify!($name), ".pattern")))),+]
    };
}

pub const PATTERNS: Files = files!("":
    abort accesses activity after atomicity_manager backlog begin cc_manager ceilings choice claims commit compensation
    compute consistency data_age deadline deadlock delay derived device early_abort edf environment forbid freshness
    history inheritance isolation jitter lock_table locking machine mail measured modes objects operation paths pinning
    protocol read recovery release requests rollback scheduler seniority sequence spacing states system tolerance
    unlocking validation warmup watch work_unit workers write
);

/// One is chosen by `concurrency`. Its patterns and options replace those of the same names.
pub const PROTOCOLS: Files = files!("protocols/":
    immediate_ceiling multiversion no_wait none optimistic priority_ceiling priority_inheritance
    serializable_snapshot snapshot two_phase_locking two_phase_locking_hp wait_die wound_wait
);
