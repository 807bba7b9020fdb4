//! What a file holds, whether or not it is a design that can be checked.

use std::collections::BTreeMap;

use utran_graph::{Actor, DataId};
use utran_source::{Diagnostics, Sources};
use utran_xmi::Contents;

use crate::{Diagnostic, Error, Loader, Spec};

/// What [`Loader::inspect`] has found in a file.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Inspection {
    /// What the UML model holds. It is `None` if the file is text.
    pub uml: Option<UmlContents>,
    /// The design. It is `None` for a UML model that does not use UTRAN, or that has errors in its use of it.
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
    /// How many activities this file has, without the other files.
    pub activities: usize,
    /// How many state machines this file has, including protocol state machines.
    pub state_machines: usize,
    /// How many applications of stereotypes this file has, of any profile.
    pub stereotype_applications: usize,
    /// How often each stereotype of UTRAN is applied, in all the files.
    pub recognised: BTreeMap<String, usize>,
    /// How often each stereotype of another profile is applied, in all the files.
    pub ignored: BTreeMap<String, usize>,
}

/// What one actor may do with one item or array.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct DataUse {
    /// The name of the actor. All its transactions and compensations count.
    pub actor: String,
    /// The name of the item or the array.
    pub data: String,
    /// Whether the actor may read the data.
    pub reads: bool,
    /// Whether the actor may write the data.
    pub writes: bool,
}

impl Loader {
    /// Reads a file and says what it holds. Unlike [`Self::load`], this has a result for any well-formed UML file.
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
    /// Lists who reads and writes what, by actor and then by item.
    pub fn data_uses(&self) -> Vec<DataUse> {
        let of_actor = |actor: &Actor| {
            let mut uses = BTreeMap::<_, [bool; 2]>::new();
            for unit in actor.work_units() {
                unit.reads().for_each(|read| uses.entry(read.data).or_default()[0] = true);
                unit.writes().for_each(|write| uses.entry(write.data).or_default()[1] = true);
            }
            let named = |(data, [reads, writes]): (DataId, [bool; 2])| DataUse {
                actor: actor.name.clone(),
                data: self.design.graph.data[data].name.clone(),
                reads,
                writes,
            };
            Vec::from_iter(uses.into_iter().map(named))
        };
        self.design.graph.actors.iter().flat_map(of_actor).collect()
    }
}
