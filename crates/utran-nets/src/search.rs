//! Counts the markings of a net, and decides claims about it.

use std::sync::Arc;

use utran_explore::ltl::{self, Fairness, Product, SATISFIED, Tableau};
use utran_explore::store::{Packed, StoreError};
use utran_explore::{Cutoff, Effort, Halt, Search, Size, System};
use utran_source::public::Diagnostic;
use utran_source::{Code, Sources};

use crate::Net;
use crate::compile::Compiled;
use crate::fault::Problem;
use crate::net::{ClassKind, MAX_CLASSES};
use crate::runner::Runner;
use crate::space::{Space, Watch};
use crate::walk::{Trace, Walk};

/// What has come of a claim.
#[derive(Debug, Clone)]
pub struct Finding {
    pub outcome: Outcome,
    /// The run that shows the outcome, or that leads to the fault.
    pub trace: Option<Trace>,
    /// The size of the search when it ended.
    pub size: Size,
}

#[derive(Debug, Clone)]
pub enum Outcome {
    Holds,
    Violated,
    Undecided(Cutoff),
    /// The claim has a mistake, or evaluating it or the net has failed.
    Failed(Diagnostic),
}

/// Searches with one program, whose questions it knows by their numbers.
pub struct Searcher<'a, 'e> {
    pub net: &'a Net,
    pub code: &'a Compiled,
    pub sources: &'a Arc<Sources>,
    pub effort: &'e Effort<'e>,
}

/// A search of all markings, which has ended.
pub struct Reachability<'a> {
    pub search: Search<Space<'a>>,
    pub halt: Halt,
}

impl Finding {
    pub(crate) fn refused(mistake: utran_source::Diagnostic, sources: &Arc<Sources>) -> Self {
        Self { outcome: Outcome::Failed(Diagnostic::new(mistake, sources)), trace: None, size: Size::default() }
    }
}

impl<'a> Searcher<'a, '_> {
    pub fn runner(&self) -> Runner<'a> {
        Runner::new(&self.net.structure, self.code)
    }

    pub fn walk(&self) -> Walk<'a> {
        Walk::new(self.runner(), self.sources, &self.net.shown)
    }

    /// Starts or resumes a search. `purpose` tells the searches of one net apart.
    ///
    /// It names a file of states together with the net's text, so the spelling of both and of the subject here must
    /// never change.
    pub fn start<S: System>(&self, purpose: &str, system: impl Fn() -> S) -> Result<Search<S>, StoreError> {
        let subject = || format!("markings 1, {}, {purpose}", self.net.fingerprint);
        let store = self.effort.storage.open::<Packed>(self.effort.limits.bytes, subject)?;
        Search::new((0..self.effort.threads.max(1)).map(|_| system()).collect(), store)
    }

    /// Searches all markings for the first so many questions. It goes on until a fault, or until `is_enough` says so of
    /// a question that has come true.
    pub fn reach(
        &self,
        purpose: &str,
        questions: usize,
        mut is_enough: impl FnMut(&Reachability<'a>, usize) -> bool,
    ) -> Result<Reachability<'a>, StoreError> {
        let search = self.start(purpose, || Space::watching(self.runner(), 0..questions))?;
        let mut reachability = Reachability { search, halt: Halt::Exhausted };
        let mut open = Vec::from_iter(0..questions);
        loop {
            let is_awaited = |monitor| {
                open.iter().map(|it| Watch::Question(*it)).chain([Watch::Fault]).any(|it| it.number() == monitor)
            };
            reachability.halt = reachability.search.run(self.effort.limits, is_awaited)?;
            match open.iter().position(|it| reachability.halt == Halt::Observed(Watch::Question(*it).number())) {
                Some(position) if !is_enough(&reachability, open.remove(position)) => {}
                _ => return Ok(reachability),
            }
        }
    }

    /// Returns a run to where the monitor has made an observation, if it has, and leaves the walk at the end of that
    /// run.
    pub fn trace_to(
        &self,
        reachability: &Reachability,
        monitor: Watch,
        walk: &mut Walk,
    ) -> Result<Option<Trace>, StoreError> {
        let path = reachability
            .search
            .observation(monitor.number())
            .map(|observation| reachability.search.path_to(observation))
            .transpose()?;
        Ok(path.map(|path| walk.replay(&path, &[])))
    }

    /// Decides the claim that a question is never true. For an assertion, a question that is `fatal` or `undefined` in
    /// a marking counts as true there.
    pub fn never(
        &self,
        reachability: &Reachability,
        question: usize,
        is_assertion: bool,
    ) -> Result<Finding, StoreError> {
        let mut walk = self.walk();
        let size = reachability.search.size();
        if let Some(trace) = self.trace_to(reachability, Watch::Question(question), &mut walk)? {
            let outcome = match walk.successors().and_then(|_| walk.runner.ask(question)) {
                Err(error) if is_assertion && matches!(error.fault.problem, Problem::Fatal | Problem::Undefined) => {
                    Outcome::Violated
                }
                Err(error) => Outcome::Failed(walk.explain(&error)),
                Ok(_) => Outcome::Violated,
            };
            return Ok(Finding { outcome, trace: Some(trace), size });
        }
        Ok(match (self.fault(reachability)?, reachability.halt) {
            (Some(fault), _) => fault,
            (None, Halt::Exhausted) => Finding { outcome: Outcome::Holds, trace: None, size },
            (None, Halt::Cutoff(cutoff)) => Finding { outcome: Outcome::Undecided(cutoff), trace: None, size },
            (None, Halt::Observed(_)) => Finding { outcome: Outcome::Undecided(Cutoff::Stopped), trace: None, size },
        })
    }

    /// Returns the finding for the fault that the search has met, if it has met one.
    pub fn fault(&self, reachability: &Reachability) -> Result<Option<Finding>, StoreError> {
        let path = reachability
            .search
            .observation(Watch::Fault.number())
            .map(|observation| reachability.search.path_to(observation))
            .transpose()?;
        path.map(|path| self.failed(&path, None, reachability.search.size())).transpose()
    }

    /// Returns the finding for a path at whose end the net fails, or else the question does.
    fn failed(&self, path: &[u32], question: Option<usize>, size: Size) -> Result<Finding, StoreError> {
        let mut walk = self.walk();
        let trace = walk.replay(path, &[]);
        let error =
            walk.successors().and_then(|_| question.map(|question| walk.runner.ask(question)).transpose()).err();
        Ok(Finding {
            outcome: Outcome::Failed(walk.explain(&*error.ok_or(StoreError::Damaged)?)),
            trace: Some(trace),
            size,
        })
    }

    /// Decides the claim that no fair run satisfies a formula. The question `letter` gives the values of its
    /// propositions.
    pub fn on_no_run(&self, purpose: &str, formula: &Tableau, letter: usize) -> Result<Finding, StoreError> {
        let net = &self.net.structure;
        let product = || Product::new(Space::labelled(self.runner(), letter), formula);
        let (outcome, size) = if !formula.needs_cycles() {
            let mut search = self.start(purpose, product)?;
            let outcome = match search.run(self.effort.limits, |_| true)? {
                Halt::Exhausted => ltl::Outcome::Exhausted,
                Halt::Cutoff(cutoff) => ltl::Outcome::Cutoff(cutoff),
                Halt::Observed(monitor) => {
                    let observation = search.observation(monitor).ok_or(StoreError::Damaged)?;
                    ltl::Outcome::Observed { monitor, value: observation.value, path: search.path_to(observation)? }
                }
            };
            (outcome, search.size())
        } else if let Some(class) = net.classes.get(MAX_CLASSES) {
            let message = format!("the net has more than {MAX_CLASSES} sets of bindings");
            let error = utran_source::Diagnostic::error(
                Code::Limit,
                class.span,
                message,
                "ask for fairness to fewer, or larger ones",
            );
            return Ok(Finding::refused(error, self.sources));
        } else {
            let [weak, strong] = [ClassKind::WeaklyFair, ClassKind::StronglyFair].map(|kind| net.classes_of(kind));
            ltl::find_lasso(product(), Fairness { weak, strong, unconditional: 0 }, self.effort.limits)
        };
        let (outcome, trace) = match outcome {
            ltl::Outcome::Exhausted => (Outcome::Holds, None),
            ltl::Outcome::Cutoff(cutoff) => (Outcome::Undecided(cutoff), None),
            ltl::Outcome::Found(lasso) => (Outcome::Violated, Some(self.walk().replay(&lasso.stem, &lasso.cycle))),
            ltl::Outcome::Observed { monitor: SATISFIED, path, .. } => {
                (Outcome::Violated, Some(self.walk().replay(&path, &[])))
            }
            ltl::Outcome::Observed { path, .. } => return self.failed(&path, Some(letter), size),
        };
        Ok(Finding { outcome, trace, size })
    }
}
