//! UPPAAL XML, with its queries: [`export`] writes it, and [`Document::read`] reads it.
//!
//! This crate is internal to utran and has no stable API.

mod export;
mod folding;
mod layout;
mod listing;
mod read;
mod rules;
mod stages;
mod urgency;
mod wording;

pub use export::{Export, export};
pub use listing::listing;
pub use read::{Document, FORMS, MAX_BYTES, Options, WrittenQuery, add_xml};
pub use stages::expand_stages;

/// Which of UPPAAL's engines a model is for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Engine {
    Statistical { horizon: i32 },
    Symbolic,
}
