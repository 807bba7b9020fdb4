//! Runs the code in a model: flat state, bytecode, machine code, and what depends on what.
//!
//! A [`Program`] is compiled once and shared between threads. Each thread has a [`Machine`], which holds one state and
//! takes steps: the one that it is asked for, and then all that follow with no choice of who acts. When time passes,
//! and who wins a tie, is left to the engines.
//!
//! This crate is internal to utran and has no stable API.

mod bytecode;
mod compile;
mod dependencies;
mod grid;
mod layout;
mod machine;
#[cfg_attr(not(feature = "machine-code"), path = "native/absent.rs")]
mod native;
mod program;
pub mod random;
mod slice;
pub mod stopwatches;

pub use bytecode::{Op, Trouble};
pub use compile::{Address, Assembler, Pending};
pub use grid::{Grid, Window};
pub use machine::{Failure, Machine, Move, Sample, Wait};
pub use program::{BackEnd, Program};
pub use slice::Scope;

/// Whether this build can make machine code. It takes the feature `machine-code` and a processor that is supported.
pub const HAS_MACHINE_CODE: bool =
    cfg!(all(feature = "machine-code", any(target_arch = "x86_64", target_arch = "aarch64")));
