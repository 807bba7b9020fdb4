//! Reachability analysis and LTL model checking of high-level Petri nets, in the language of Maria or in PNML.
//!
//! The language and the approach are those of Mäkelä ("Maria: Modular Reachability Analyser for Algebraic System Nets",
//! ICATPN 2002). `pn` expands a text into integer arithmetic (`expr`), and `pnml` translates PNML into such a text.
//! Each transition gets a `plan` for its binding search. `compile` turns the plans into a program for `utran-exec`, a
//! `runner` runs that on bit-packed markings, and the searches of `utran-explore` do the rest.
//!
//! This crate is internal to utran and has no stable API.

mod bag;
mod bits;
mod compile;
mod domain;
mod explore;
mod expr;
mod fault;
mod fingerprint;
mod graph;
mod marking;
mod modular;
mod net;
mod plan;
mod pn;
mod pnml;
mod query;
mod runner;
mod search;
mod space;
mod spelling;
mod types;
mod unfold;
mod value;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use utran_exec::BackEnd;
pub use utran_explore::store::{Storage, StoreError};
pub use utran_explore::{Cutoff, Effort, Limits, Size};
use utran_source::public::Error;
use utran_source::{Code, Diagnostic, Sources, decode, normalized};

pub use self::explore::Exploration;
pub use self::graph::Graph;
use self::pn::{Lexer, Parsed};
pub use self::query::{Answer, Queries};
pub use self::search::{Finding, Outcome};
pub use self::unfold::{Pruning, Unfolding};
pub use self::walk::{Firing, Tokens, Trace, Walk};

/// A high-level Petri net that has been read and checked.
pub struct Net {
    structure: net::Structure,
    names: pn::Names,
    aliases: pnml::Aliases,
    sources: Arc<Sources>,
    /// This text tells a stored search of this net from those of others. `fingerprint` writes it.
    fingerprint: String,
    included: Vec<PathBuf>,
    shown: Vec<usize>,
    back_end: BackEnd,
    /// This program is compiled on first use. Its questions are the net's assertions.
    code: OnceLock<compile::Compiled>,
}

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// These names count as defined in `#ifdef`.
    pub defined: Vec<String>,
    /// Each pair names a constant, and gives the value that replaces its own.
    pub settings: Vec<(String, String)>,
    /// Runs show only these places, or all places if this is empty.
    pub shown: Vec<String>,
    pub back_end: BackEnd,
}

impl Net {
    /// Reads a net, as PNML if the bytes are XML. The path names the net in messages, and included files are looked for
    /// beside it.
    pub fn load(path: &Path, bytes: &[u8], options: &Options) -> Result<Self, Error> {
        let mut sources = Sources::default();
        match Self::read(path, bytes, options, &mut sources) {
            Ok(net) => Ok(Self { sources: sources.into(), ..net }),
            Err(error) => Err(Error::new(vec![error], &sources.into())),
        }
    }

    pub fn warnings(&self) -> Vec<utran_source::public::Diagnostic> {
        utran_source::public::Diagnostic::all(self.structure.warnings.clone(), &self.sources)
    }

    /// Returns the paths of the files that `#include` has brought in.
    pub fn included_files(&self) -> &[PathBuf] {
        &self.included
    }

    /// Returns the text that identifies the net in a stored search. It leaves out comments and layout.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Starts a token game at the initial marking.
    pub fn walk(&self) -> Walk<'_> {
        Walk::new(runner::Runner::new(&self.structure, self.code()), &self.sources, &self.shown)
    }

    fn read(path: &Path, bytes: &[u8], options: &Options, sources: &mut Sources) -> Parsed<Self> {
        let name = path.to_string_lossy();
        let written = decode(bytes);
        let (source, aliases) = match pnml::is_xml(&written) {
            true => pnml::net(sources, &name, bytes)?,
            false => (sources.add(&name, &written), pnml::Aliases::default()),
        };
        let whole = Lexer::whole(sources, source);
        let mut lexer = Lexer::new(sources, &options.defined);
        let tokens = lexer.tokens(whole, Some(path))?;
        if let Some(name) = options.defined.iter().find(|name| !lexer.tested.contains(*name)) {
            return Err(Diagnostic::unknown(
                "flag",
                name,
                None,
                lexer.tested.iter().map(|it| &**it),
                "no `#ifdef` asks for it",
            ));
        }
        let included = lexer.included;
        let fingerprint = fingerprint::of_net(&tokens, &options.settings);

        let mut settings = Vec::new();
        for (name, value) in &options.settings {
            let source = sources.add(&format!("the value of {name}"), value);
            let whole = Lexer::whole(sources, source);
            settings.push((normalized(name), pn::formula(Lexer::new(sources, &[]).tokens(whole, None)?)?.body));
        }
        let (structure, names) = pn::build(&pn::components(tokens)?, &settings)?;
        if structure.places.is_empty() {
            return Err(Diagnostic::error(
                Code::Model,
                None,
                format!("`{name}` has no places"),
                "define one, like `place p bool: true;`",
            ));
        }

        let places = || structure.places.iter().map(|place| &*place.name);
        let number = |name: &String| {
            places()
                .position(|it| it == normalized(name))
                .ok_or_else(|| Diagnostic::unknown("place", name, None, places(), "name one of the net"))
        };
        let shown = if options.shown.is_empty() {
            (0..places().len()).collect()
        } else {
            options.shown.iter().map(number).collect::<Parsed<_>>()?
        };
        Ok(Self {
            structure,
            names,
            aliases,
            sources: Arc::default(),
            fingerprint,
            included,
            shown,
            back_end: options.back_end,
            code: OnceLock::new(),
        })
    }

    fn code(&self) -> &compile::Compiled {
        let assertions = || Vec::from_iter(self.structure.assertions.iter().map(|it| it.is_broken.clone()));
        self.code.get_or_init(|| compile::Compiled::new(&self.structure, &assertions(), self.back_end))
    }
}
