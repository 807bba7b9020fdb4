//! Results and diagnostics, for people at a terminal and for programs.
//!
//! This crate is internal to utran and has no stable API. The JSON that it writes is stable.

mod columns;
mod inspection;
mod json;
mod margins;
mod number;
mod terminal;

pub use inspection::{dot, inspection};
pub use json::{Document, Message};
pub use terminal::table;

fn verdict_word(verdict: utran::Verdict) -> &'static str {
    match verdict {
        utran::Verdict::Holds => "holds",
        utran::Verdict::Violated => "violated",
        _ => "undecided",
    }
}
