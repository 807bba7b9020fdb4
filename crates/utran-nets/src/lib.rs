//! High-level Petri nets, in the language of Maria or in PNML.
//!
//! A text is expanded into plain arithmetic (`pn`, `expr`), for which each transition gets a `plan` that finds its
//! bindings. `compile` turns the plans into a program for `utran-exec`, a `runner` runs that on bit-packed markings,
//! and the searches of `utran-explore` do the rest.
//!
//! This crate is internal to utran and has no stable API.

mod bag;
mod bits;
mod compile;
mod domain;
mod explore;
mod expr;
mod fault;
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
mod types;
mod unfold;
mod value;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use utran_exec::BackEnd;
pub use utran_explore::store::{Storage, StoreError};
pub use utran_explore::{Cutoff, Limits, Size};
use utran_source::public::Error;
use utran_source::{Code, Diagnostic, Sources, decode, normalized};

pub use self::explore::Exploration;
pub use self::graph::Graph;
use self::pn::{Lexer, Parsed};
pub use self::query::{Answer, Queries};
pub use self::search::{Finding, Outcome};
pub use self::unfold::{Pruning, Unfolding};
pub use self::walk::{Firing, Tokens, Trace, Walk};
pub use utran_explore::Effort;

pub struct Net {
    structure: net::Structure,
    names: pn::Names,
    aliases: pnml::Aliases,
    sources: Arc<Sources>,
    /// Without its comments and its layout. It tells a stored search of this net from others.
    text: String,
    included: Vec<PathBuf>,
    shown: Vec<usize>,
    back_end: BackEnd,
    /// Whose questions are the assertions.
    code: OnceLock<compile::Compiled>,
}

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// For `#ifdef`.
    pub defined: Vec<String>,
    /// Other values for constants, by their names.
    pub settings: Vec<(String, String)>,
    /// The places that runs show. All if there are none.
    pub shown: Vec<String>,
    pub back_end: BackEnd,
}

impl Net {
    /// It is PNML if it is XML. The path names it in messages, and is where its includes are looked for.
    pub fn load(path: &Path, bytes: &[u8], options: &Options) -> Result<Self, Error> {
        let mut sources = Sources::default();
        match Self::read(path, bytes, options, &mut sources) {
            Ok(net) => Ok(Self { sources: sources.into(), ..net }),
            Err(mistake) => Err(Error::new(vec![mistake], &sources.into())),
        }
    }

    pub fn warnings(&self) -> Vec<utran_source::public::Diagnostic> {
        utran_source::public::Diagnostic::all(self.structure.warnings.clone(), &self.sources)
    }

    /// The paths of the files that `#include` has brought in.
    pub fn included_files(&self) -> &[PathBuf] {
        &self.included
    }

    /// From its initial marking.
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
        let text = format!("{:?} {:?}", Vec::from_iter(tokens.iter().map(|token| &token.kind)), options.settings);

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
            Ok((0..places().len()).collect())
        } else {
            options.shown.iter().map(number).collect()
        };
        let (sources, code) = Default::default();
        Ok(Self { shown: shown?, structure, names, aliases, sources, text, included, back_end: options.back_end, code })
    }

    fn code(&self) -> &compile::Compiled {
        let assertions = || Vec::from_iter(self.structure.assertions.iter().map(|it| it.is_broken.clone()));
        self.code.get_or_init(|| compile::Compiled::new(&self.structure, &assertions(), self.back_end))
    }
}
