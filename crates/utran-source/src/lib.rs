//! Source texts, places in them, and diagnostics as data.
//!
//! This crate is internal to utran and has no stable API.

mod diagnostic;
pub mod public;
mod sources;
mod span;
mod table;
mod text;

pub use diagnostic::{Code, Diagnostic, Diagnostics, Severity, nearest, one_of};
pub use sources::{Element, Place, Position, Sources};
pub use span::{SourceId, Span, Spanned};
pub use table::{Cell, Table};
pub use text::{decode, is_garbled, normalized};
