//! Reachability analysis: builds the graph of all reachable markings, and checks the net's own assertions on the way.

use utran_explore::store::StoreError;
use utran_explore::{Cutoff, Effort, Halt, Size};
use utran_source::public::Diagnostic;

use crate::Net;
use crate::fault::Problem;
use crate::graph::Graph;
use crate::net::{ClassKind, MAX_CLASSES};
use crate::query::Answer;
use crate::search::{Finding, Reachability, Searcher};
use crate::space::Watch;
use crate::walk::Trace;

/// The result of [`Net::explore`].
pub struct Exploration<'a> {
    pub size: Size,
    /// This says why the search has not seen every marking, if it has not. A fault and `fatal` both stop it.
    pub cutoff: Option<Cutoff>,
    /// This is a shortest run to a marking in which nothing can fire, if one was found.
    pub deadlock: Option<Trace>,
    /// Each `reject` and `deadlock` of the net has an answer here.
    pub assertions: Vec<Answer>,
    pub fault: Option<Finding>,
    /// These warnings name the `enabled` sets of which no binding is ever enabled.
    pub warnings: Vec<Diagnostic>,
    /// The reachability graph is there only if the search has seen every marking.
    pub graph: Option<Graph<'a>>,
}

impl Net {
    pub fn explore(&self, effort: &Effort) -> Result<Exploration<'_>, StoreError> {
        let searcher = Searcher { net: self, code: self.code(), sources: &self.sources, effort };
        let is_fatal = |reachability: &Reachability, question| {
            let mut walk = searcher.walk();
            searcher.trace_to(reachability, Watch::Question(question), &mut walk).is_ok()
                && walk
                    .successors()
                    .and_then(|_| walk.runner.ask(question))
                    .is_err_and(|it| it.fault.problem != Problem::Undefined)
        };
        let reachability = searcher.reach("all", self.structure.assertions.len(), is_fatal)?;
        let cutoff = match reachability.halt {
            Halt::Exhausted => None,
            Halt::Cutoff(cutoff) => Some(cutoff),
            Halt::Observed(_) => Some(Cutoff::Stopped),
        };
        let answer = |(number, asked)| Ok(Answer::new(asked, searcher.never(&reachability, number, true)?));
        Ok(Exploration {
            size: reachability.search.size(),
            cutoff,
            deadlock: searcher.trace_to(&reachability, Watch::Deadlock, &mut searcher.walk())?,
            assertions: self.assertions().enumerate().map(answer).collect::<Result<_, StoreError>>()?,
            fault: searcher.fault(&reachability)?,
            warnings: if cutoff.is_none() { self.never_enabled(&reachability) } else { Vec::new() },
            graph: cutoff
                .is_none()
                .then(|| Graph::new(searcher.walk(), reachability.search.size(), reachability.search.into_store())),
        })
    }

    fn never_enabled(&self, reachability: &Reachability) -> Vec<Diagnostic> {
        let sets = self.structure.classes.iter().enumerate().filter(|(_, class)| class.kind == ClassKind::Enabled);
        let warnings = sets.filter_map(|(number, class)| {
            let which = if class.label.is_empty() { String::new() } else { format!(" ({})", class.label) };
            let (message, hint) = match number {
                MAX_CLASSES.. => {
                    (format!("this set{which} is not watched"), format!("only the first {MAX_CLASSES} sets are"))
                }
                _ if reachability.search.observation(Watch::Class(number).number()).is_some() => return None,
                _ => (format!("no binding of this set{which} is ever enabled"), "check its arcs and its gates".into()),
            };
            Some(utran_source::Diagnostic::warning(utran_source::Code::Unused, class.span, message, hint))
        });
        Diagnostic::all(warnings.collect(), &self.sources)
    }
}
