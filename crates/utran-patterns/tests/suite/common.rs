//! Loads a design with some pattern files of the user's.

use std::path::{Path, PathBuf};
use utran_automata::{Declaration, Network};

use utran_graph::Graph;
use utran_patterns::{Instantiated, Library, Purpose, instantiate};
use utran_source::{Diagnostics, Sources};
use utran_syntax::{Overrides, Surroundings};

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub struct Loaded {
    pub library: Library,
    pub sources: Sources,
}

/// Loads files with these names and texts, or returns the first error's message.
pub fn load(own: &[(&str, &str)]) -> Result<Loaded, String> {
    let mut sources = Sources::default();
    let own = Vec::from_iter(own.iter().map(|(name, text)| (*name, sources.add(name, text))));
    let mut diagnostics = Diagnostics::default();
    let library = Library::load(&mut sources, &own, &mut diagnostics);
    match diagnostics.in_source_order().into_iter().next() {
        Some(error) => Err(error.message),
        None => Ok(Loaded { library, sources }),
    }
}

impl Loaded {
    pub fn graph(&mut self, text: &str) -> Graph {
        let spec = self.sources.add("spec", text);
        let surroundings = Surroundings { protocols: &self.library.protocols(), files: &|_| Ok(Vec::new()) };
        utran_syntax::load(&self.sources, spec, &Overrides::default(), surroundings, &mut Diagnostics::default())
            .unwrap()
    }

    pub fn instantiate(&mut self, text: &str) -> Instantiated {
        instantiate(&self.graph(text), &self.library, &self.sources, Purpose::Simulation).unwrap()
    }
}

/// Prints the declarations and the automata of a network.
pub fn text_of(network: &Network) -> String {
    let automata = network.automata.iter().map(|automaton| format!("{}\n{automaton}", automaton.name));
    format!("{}{}", Declaration::listing(&network.declarations), String::from_iter(automata))
}
