//! The kinds of file that the command reads and writes, and how a file's kind is told.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use quick_xml::Reader;
use quick_xml::events::Event;
use utran::Loader;
use utran::worst_case::KeptRun;

use crate::files::has_extension;

/// A file's kind is told from this many of its first bytes.
const SAMPLE_BYTES: u64 = 4 << 20;

/// What a file holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Spec,
    UmlModel,
    Patterns,
    Measurements,
    UppaalModel,
    Queries,
    Net,
    Protocol,
    Checkpoint,
    States,
    KeptRun,
    /// A page, test results, a listing or a graph, none of which is ever read back.
    Report,
}

const EXTENSIONS: [(Kind, &[&str]); 9] = [
    (Kind::Spec, &["utran"]),
    (Kind::UmlModel, &["uml", "xmi", "emx", "efx", "mdxml"]),
    (Kind::Patterns, &["pattern"]),
    (Kind::Measurements, &["csv", "tsv"]),
    (Kind::Queries, &["q"]),
    (Kind::Net, &["pn", "pnml"]),
    (Kind::Protocol, &["spec", "protocol"]),
    (Kind::States, &["states"]),
    (Kind::KeptRun, &["run"]),
];

impl Kind {
    /// Returns the kind of input that the path's extension stands for. Several kinds share `.xml`, so that stands for
    /// none.
    pub fn by_name(path: &Path) -> Option<Self> {
        let has_one_of = |extensions: &[&str]| extensions.iter().any(|extension| has_extension(path, extension));
        EXTENSIONS.into_iter().find_map(|(kind, extensions)| has_one_of(extensions).then_some(kind))
    }

    /// Returns the kind of input that a plain file holds, among those that are read under any name.
    pub fn by_content(path: &Path) -> Option<Self> {
        let mut sample = Vec::new();
        File::open(path).and_then(|file| file.take(SAMPLE_BYTES).read_to_end(&mut sample)).ok()?;
        let text = utran_source::decode(&sample);
        if text.starts_with("utran checkpoint ") {
            Some(Self::Checkpoint)
        } else if text.starts_with(KeptRun::MARK) {
            Some(Self::KeptRun)
        } else if text.trim_start().starts_with('<') {
            Self::by_root_element(&text)
        } else {
            let is_spec = !text.trim().is_empty() && Loader::new("").format(&*text).is_ok();
            is_spec.then_some(Self::Spec)
        }
    }

    fn by_root_element(xml: &str) -> Option<Self> {
        let mut reader = Reader::from_str(xml);
        let root = loop {
            match reader.read_event().ok()? {
                Event::Start(tag) | Event::Empty(tag) => break tag,
                Event::Eof => return None,
                _ => {}
            }
        };
        match root.local_name().as_ref() {
            "XMI" | "Model" | "Package" | "Profile" => Some(Self::UmlModel),
            "nta" => Some(Self::UppaalModel),
            "pnml" => Some(Self::Net),
            "property-set" => Some(Self::Queries),
            _ => None,
        }
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Spec => "a spec",
            Self::UmlModel => "a UML model",
            Self::Patterns => "a pattern file",
            Self::Measurements => "a table of measured times",
            Self::UppaalModel => "an UPPAAL model",
            Self::Queries => "a file of queries",
            Self::Net => "a Petri net",
            Self::Protocol => "a broadcast protocol",
            Self::Checkpoint => "a checkpoint",
            Self::States => "a stored search",
            Self::KeptRun => "a kept run",
            Self::Report => "a report",
        })
    }
}
