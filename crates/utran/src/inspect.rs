//! What a file holds, whether or not it is a design that can be checked.

use std::collections::BTreeMap;

use utran_graph::Actor;
use utran_source::{Diagnostics, Sources};
use utran_xmi::Contents;

use crate::{Diagnostic, Error, Loader, Spec};

/// The result of [`Loader::inspect`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Inspection {
    /// Unless the file is text.
    pub uml: Option<UmlContents>,
    /// Unless it is a UML model with no UTRAN, or with errors in that.
    pub spec: Option<Spec>,
    /// What is amiss, such as a missing file, and any errors that keep a UML model from being a spec.
    pub diagnostics: Vec<Diagnostic>,
}

/// What a UML file holds.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct UmlContents {
    /// The tool that seems to have written it. This is for people, and its wording may change.
    pub tool: String,
    /// The paths of the files that were read with it.
    pub other_files: Vec<String>,
    /// In this file alone, as are the next two.
    pub activities: usize,
    /// Protocol state machines too.
    pub state_machines: usize,
    /// Of any profile.
    pub stereotype_applications: usize,
    /// How often each stereotype of UTRAN is applied, in all the files.
    pub recognised: BTreeMap<String, usize>,
    /// Likewise for those of other profiles.
    pub ignored: BTreeMap<String, usize>,
}

/// What one actor may do with one item or array.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct DataUse {
    /// By any of its transactions and compensations.
    pub actor: String,
    /// As it is declared.
    pub data: String,
    /// Whether it may read it.
    pub reads: bool,
    /// Whether it may write it.
    pub writes: bool,
}

impl Loader {
    /// Like [`Self::load`], but any well-formed UML file has a result.
    pub fn inspect(&self, bytes: impl AsRef<[u8]>) -> Result<Inspection, Error> {
        let bytes = bytes.as_ref();
        if !utran_xmi::is_xml(bytes) {
            return self.load(bytes).map(|spec| Inspection {
                uml: None,
                diagnostics: spec.warnings().to_vec(),
                spec: Some(spec),
            });
        }
        let uml = self.read_uml(bytes)?;
        let mut sources = Sources::default();
        let mut found = Diagnostics::default();
        let Contents { tool, other_files, activities, state_machines, stereotype_applications, recognised, ignored } =
            uml.contents(&mut sources, &mut found);
        let loaded = (!recognised.is_empty()).then(|| self.load_uml(uml));
        let mut diagnostics = Diagnostic::all(found.in_source_order(), &sources.into());
        for diagnostic in
            loaded.iter().flat_map(|loaded| loaded.as_ref().map_or_else(Error::diagnostics, Spec::warnings))
        {
            diagnostics.retain(|known| (known.message(), known.line()) != (diagnostic.message(), diagnostic.line()));
            diagnostics.push(diagnostic.clone());
        }
        let uml =
            UmlContents { tool, other_files, activities, state_machines, stereotype_applications, recognised, ignored };
        Ok(Inspection { uml: Some(uml), spec: loaded.and_then(Result::ok), diagnostics })
    }
}

impl Spec {
    /// Who reads and writes what, by actor and then by item.
    pub fn data_uses(&self) -> Vec<DataUse> {
        let of_actor = |actor: &Actor| {
            let mut uses = BTreeMap::<_, [bool; 2]>::new();
            for unit in actor.work_units() {
                unit.reads().for_each(|read| uses.entry(read.data).or_default()[0] = true);
                unit.writes().for_each(|write| uses.entry(write.data).or_default()[1] = true);
            }
            let named = |(data, [reads, writes]): (usize, [bool; 2])| DataUse {
                actor: actor.name.clone(),
                data: self.graph.data[data].name.clone(),
                reads,
                writes,
            };
            Vec::from_iter(uses.into_iter().map(named))
        };
        self.graph.actors.iter().flat_map(of_actor).collect()
    }
}
