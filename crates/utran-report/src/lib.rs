//! Results and diagnostics, for people at a terminal and for programs.
//!
//! This crate is internal to utran and has no stable API. The JSON that it writes is stable.

mod answers;
mod answers_page;
#[cfg(feature = "broadcast")]
pub mod broadcast;
mod columns;
mod explanations;
mod html;
mod inspection;
mod invocation;
mod json;
mod junit;
mod margins;
#[cfg(feature = "nets")]
pub mod nets;
mod number;
mod probability;
mod proof;
mod sequence;
mod session;
mod spreadsheet;
mod sweep;
mod terminal;
mod timeline;
mod trace;
mod tuning;

pub use answers::{answers_table, trajectories_csv};
pub use answers_page::answers_page;
pub use explanations::accounts;
pub use html::{check_page, sweep_page};
pub use inspection::{dot, inspection};
pub use invocation::{Invocation, flags, quoted};
pub use json::Document;
pub use junit::junit;
pub use number::grouped;
pub use proof::exploration;
pub use sequence::Diagram;
pub use session::{happenings, objects};
pub use sweep::{sweep_csv, sweep_table};
pub use terminal::table;
pub use timeline::{timeline, timeline_csv};
pub use trace::trace;
pub use tuning::{search, slacks};

fn is_simulated(report: &utran::Report) -> bool {
    report.planned_runs() > 0
}

fn verdict_word(verdict: utran::Verdict) -> &'static str {
    match verdict {
        utran::Verdict::Holds => "holds",
        utran::Verdict::Violated => "violated",
        _ => "undecided",
    }
}
