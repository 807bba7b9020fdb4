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
    abort atomicity_manager begin cc_manager choice commit compensation compute consistency data_age deadline
    deadlock delay forbid freshness lock_table locking operation read recovery release rollback scheduler sequence
    system unlocking watch work_unit write
);

/// One is chosen by `concurrency`. Its patterns replace those of the same names.
pub const PROTOCOLS: Files = files!("protocols/": none two_phase_locking two_phase_locking_hp);
