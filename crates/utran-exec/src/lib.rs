//! Executes the code of a model, as bytecode or as machine code, on a flat state.
//!
//! A [`Program`] is compiled once and shared between threads. Each thread has a [`Machine`], which holds one state. It
//! takes the step that it is asked for, and then all steps that follow with no choice of who acts. The *engine*, which
//! is the caller, decides when time passes and who wins a tie. A *probe* is a term that the engine can have evaluated
//! between steps, such as the goal of a query.
//!
//! The feature `machine-code` adds a just-in-time compiler, built on Cranelift. Runs are the same with and without it.
//!
//! This crate is internal to utran and has no stable API.

mod bytecode;
mod compile;
mod dependencies;
mod driver;
mod grid;
mod image;
mod layout;
mod machine;
#[cfg_attr(not(feature = "machine-code"), path = "native/absent.rs")]
mod native;
mod program;
pub mod random;
mod slice;
pub mod stopwatches;

pub use bytecode::{Op, Trap};
pub use compile::{Address, Assembler, Pending};
pub use driver::{Driver, Occasion};
pub use grid::{Grid, Window};
pub use machine::{Failure, Machine, Move, Sample, Wait};
pub use program::{BackEnd, Program};
pub use slice::Scope;

/// Whether this build can make machine code. It takes the feature `machine-code` and a processor that is supported.
pub const HAS_MACHINE_CODE: bool =
    cfg!(all(feature = "machine-code", any(target_arch = "x86_64", target_arch = "aarch64")));
