//! Reads broadcast protocols from text, in either of two notations.

mod counters;
mod process;

use std::sync::Arc;

use utran_source::public::{Diagnostic, Error};
use utran_source::{Code, Sources};

use crate::system::{Goal, System};

type Parsed<T> = Result<T, utran_source::Diagnostic>;

const MAX_BYTES: usize = 16 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Notation {
    /// The protocol is a counter system, in the `.spec` format of mist.
    Counters,
    /// The protocol is one process, which is described by its variables.
    Process,
}

pub struct Protocol {
    pub system: System,
    pub goals: Vec<Goal>,
    pub warnings: Vec<Diagnostic>,
}

impl Protocol {
    /// Reads a protocol. `settings` give constants other values.
    pub fn read(name: &str, bytes: &[u8], notation: Notation, settings: &[(String, String)]) -> Result<Self, Error> {
        if bytes.len() > MAX_BYTES {
            let message = format!("`{name}` is larger than {} MB", MAX_BYTES >> 20);
            return Err(Error::plain(Code::Limit, message, "describe its process by variables"));
        }
        let mut sources = Sources::default();
        let mut warnings = Vec::new();
        let source = sources.add(name, &utran_source::decode(bytes));
        let read = match (notation, settings) {
            (Notation::Counters, []) => counters::read(source, sources.text(source), &mut warnings),
            (Notation::Counters, _) => {
                return Err(Error::plain(Code::Usage, "a .spec file has no constants", "leave `--set` out"));
            }
            (Notation::Process, _) => process::read(source, sources.text(source), settings),
        };
        let sources = Arc::new(sources);
        let (system, goals) = read.map_err(|error| Error::new(vec![error], &sources))?;
        Ok(Self { system, goals, warnings: Diagnostic::all(warnings, &sources) })
    }
}
