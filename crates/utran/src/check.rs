//! Checking a design: which methods are tried, in what order, and on which properties.

use utran_graph::{Event, Property, as_f64};
use utran_sim::stopping::Demand;
use utran_source::Code;

use crate::outcome::Case;
use crate::parameterized::{is_isolation, open_numbers};
use crate::plan::{self, Aim};
use crate::proof::{Accuracy, BUDGET, Scope, recovery_properties};
use crate::report::Report;
use crate::statistical::Simulated;
use crate::verdict::{Evidence, Findings, Obstacle, Standard};
use crate::{Check, Error, Method, Proof, Spec, Verdict, exercise};

/// A check under way. The methods add evidence to its cases, and only its end turns that into verdicts.
struct Inquiry<'a, 'c> {
    spec: &'a Spec,
    check: &'a mut Check<'c>,
    aim: Aim,
    /// Whether a flag or the method has asked about probability, for every property.
    is_about_probability: bool,
    /// In the order of the report.
    cases: Vec<Case>,
    simulated: Option<Simulated>,
    proof: Option<Proof>,
}

impl Spec {
    /// Gives a verdict on each property. By default it simulates the design, and then searches it for what no run shows.
    ///
    /// A property with no `require` holds only if it is proved. Clean runs leave it undecided, with a bound on its
    /// probability. They are enough if the check asks for [`Method::Statistical`], a number of runs or checkpoints, if
    /// the deadline is about a share of the jobs, or if [there is no worst case](crate::Outcome::has_no_worst_case).
    ///
    /// A run that cannot go on, such as one whose retries never let time pass, is an error and gives no verdict.
    pub fn check(&self, mut check: Check) -> Result<Report, Error> {
        self.check_for(Aim::Report, BUDGET, &mut check)
    }

    /// `budget` is the work that [`Method::Auto`] gives a search.
    pub(crate) fn check_for(&self, aim: Aim, budget: u64, check: &mut Check) -> Result<Report, Error> {
        let confidence = self.demand(check)?.confidence;
        let needs_runs = check.fixes_runs() || check.uses_checkpoints();
        let method = check.settings.method.unwrap_or(if needs_runs { Method::Statistical } else { Method::Auto });
        let mut inquiry = Inquiry::new(self, aim, needs_runs || method == Method::Statistical, check);
        match method {
            Method::Statistical => inquiry.simulate()?,
            Method::Exhaustive if needs_runs => {
                let hint =
                    "leave out the runs and the checkpoint; a search that is to be resumed keeps its states on disk";
                return Err(Error::plain(Code::Usage, "an exhaustive check makes no runs", hint));
            }
            Method::Exhaustive => {
                let recoveries = recovery_properties(&self.graph).map(|it| Case::new(None, it, Standard::Never));
                inquiry.cases.extend(recoveries);
                inquiry.search(Scope::Everything, u64::MAX)?;
            }
            Method::Parameterized if aim == Aim::Probe => {
                return Err(Error::plain(
                    Code::Usage,
                    "counting forgets time, so it cannot tune",
                    "leave the method out",
                ));
            }
            Method::Parameterized if needs_runs => {
                let hint = "leave out the runs and the checkpoint";
                return Err(Error::plain(Code::Usage, "a parameterized check makes no runs", hint));
            }
            Method::Parameterized => {
                let evidence = self.count_all(inquiry.check)?;
                inquiry.add(evidence);
            }
            // Without time, runs have no margins to show, and a search is mostly the quicker.
            _ if self.graph.is_timeless() && !needs_runs => {
                inquiry.search(Scope::Everything, budget)?;
                if inquiry.cases.iter().any(|case| case.verdict() == Some(Verdict::Undecided)) {
                    inquiry.simulate()?;
                }
            }
            _ => {
                inquiry.find_what_has_no_worst_case();
                inquiry.simulate()?;
                inquiry.search_for_what_is_open(budget)?;
                inquiry.count_what_is_open(budget)?;
            }
        }
        inquiry.ensure_methods_agree()?;
        Ok(inquiry.into_report(method, confidence))
    }

    pub(crate) fn demand(&self, check: &Check) -> Result<Demand, Error> {
        check.demand(self.graph.checks.confidence.map(as_f64))
    }
}

impl<'a, 'c> Inquiry<'a, 'c> {
    fn new(spec: &'a Spec, aim: Aim, is_about_probability: bool, check: &'a mut Check<'c>) -> Self {
        let case = |(event, property): (Event, Property)| {
            let standard = Standard::of(&spec.graph, &event, &property, is_about_probability);
            Case::new(Some(event), property, standard)
        };
        let cases = spec.graph.properties().into_iter().map(case).collect();
        Self { spec, check, aim, is_about_probability, cases, simulated: None, proof: None }
    }

    fn add(&mut self, findings: Findings) {
        findings.into_iter().for_each(|(position, evidence)| self.cases[position].evidence.push(evidence));
    }

    fn find_what_has_no_worst_case(&mut self) {
        let unbounded = self.spec.events_without_worst_case(self.check);
        let has_enough_runs = self.spec.demand(self.check).is_ok_and(plan::allows_the_default_bound);
        let is_unbounded = |case: &&mut Case| case.event.as_ref().is_some_and(|event| unbounded.contains(event));
        // `require 100%` asks for a proof all the same.
        let asks_for_proof = |case: &Case| case.standard == Standard::Never && case.property.tolerance.is_some();
        for case in self.cases.iter_mut().filter(is_unbounded).filter(|case| !asks_for_proof(case)) {
            case.has_no_worst_case = true;
            if case.standard == Standard::Never && has_enough_runs {
                case.standard = Standard::Unseen;
            }
        }
    }

    /// If the design's model is beyond the check's means, this gives that as the doubt about every property.
    fn can_compile(&mut self) -> bool {
        let Some(doubt) = self.spec.lack_of_means(self.check) else { return true };
        self.cases.iter_mut().for_each(|case| case.evidence.push(Evidence::Doubt(doubt.clone())));
        false
    }

    fn simulate(&mut self) -> Result<(), Error> {
        if !self.can_compile() {
            return Ok(());
        }
        let standards = Vec::from_iter(self.cases.iter().map(|case| case.standard));
        let (evidence, simulated) = self.spec.make_runs(&standards, self.aim, self.is_about_probability, self.check)?;
        self.add(evidence);
        self.simulated = Some(simulated);
        Ok(())
    }

    fn search(&mut self, scope: Scope, budget: u64) -> Result<(), Error> {
        if !self.can_compile() {
            return Ok(());
        }
        let (evidence, proof) = self.spec.search(scope, self.cases.len(), self.check, budget)?;
        self.add(evidence);
        self.proof = proof;
        Ok(())
    }

    fn search_for_what_is_open(&mut self, budget: u64) -> Result<(), Error> {
        let is_for_report = self.aim == Aim::Report;
        let wanted = self.open(|case| match case.standard {
            _ if case.has_no_worst_case => false,
            // A warning tells of a claim whose premise can never be true.
            Standard::Measure => is_for_report && matches!(case.event, Some(Event::Premise(_))) && !case.is_shown(),
            // A search finds a shorter run, and that makes the better diagram.
            Standard::Never | Standard::Unseen if case.is_shown() => {
                is_for_report && case.event.as_ref().is_some_and(Event::is_of_controllers)
            }
            Standard::Never | Standard::Unseen | Standard::AtMost(_) | Standard::Sometimes => !case.is_shown(),
        });
        if wanted.is_empty() { Ok(()) } else { self.search(Scope::Only(&wanted), budget) }
    }

    fn count_what_is_open(&mut self, budget: u64) -> Result<(), Error> {
        let is_open = |case: &Case| !case.is_shown() && !case.is_ruled_out();
        let wanted = self.open(|case| case.event.as_ref().is_some_and(is_isolation) && is_open(case));
        let evidence = self.spec.count_some(&wanted, self.check, budget)?;
        self.add(evidence);
        Ok(())
    }

    /// The positions of the cases that a further method is to look at. A probe needs only the verdict on the whole.
    fn open(&self, is_wanted: impl Fn(&Case) -> bool) -> Vec<usize> {
        let is_probe = self.aim == Aim::Probe;
        let is_refuted = self.cases.iter().any(|case| case.verdict() == Some(Verdict::Violated));
        if self.check.settings.cancel.is_cancelled() || is_probe && is_refuted {
            return Vec::new();
        }
        let matters = |case: &Case| !is_probe || self.is_about_probability || case.verdict() != Some(Verdict::Holds);
        (0..self.cases.len()).filter(|it| matters(&self.cases[*it]) && is_wanted(&self.cases[*it])).collect()
    }

    /// Every check tests the provers against the runs.
    fn ensure_methods_agree(&self) -> Result<(), Error> {
        /// Two ways to the same time may differ by this share of it.
        const ROUNDING: f64 = 1e-9;
        let contradiction = |message: String| Err(Error::plain(Code::Model, message, self.spec.whose_fault()));
        if let Some(case) = self.cases.iter().find(|case| case.is_shown() && case.is_ruled_out()) {
            return contradiction(format!("a run contradicts the proof of `{}`", case.property.id));
        }
        let bounds = self.proof.iter().flat_map(|proof| &proof.worst_responses);
        for bound in bounds.filter(|bound| bound.accuracy != Accuracy::MoreThan) {
            let seen = self.simulated.as_ref().and_then(|simulated| simulated.margins.actor(&bound.actor)?.response);
            if seen.is_some_and(|seen| seen.max > bound.time * (1.0 + ROUNDING)) {
                return contradiction(format!("a run exceeds the proved worst response time of `{}`", bound.actor));
            }
        }
        Ok(())
    }

    fn into_report(mut self, method: Method, confidence: f64) -> Report {
        let spec = self.spec;
        let is_cancelled = self.check.settings.cancel.is_cancelled();
        let has_any_number = !open_numbers(&spec.graph).is_empty();
        for case in self.cases.iter_mut().filter(|case| case.verdict() == Some(Verdict::Undecided)) {
            case.evidence.extend(match case.standard {
                _ if is_cancelled => Some(Evidence::doubt(Obstacle::Stopped, "the check was stopped")),
                Standard::Never | Standard::Sometimes if method == Method::Statistical => {
                    Some(Evidence::doubt(Obstacle::Method, "only a search can decide it"))
                }
                _ if has_any_number && self.simulated.is_some() && !self.is_about_probability => {
                    Some(Evidence::doubt(Obstacle::Copies, "the runs have one number in place of `copies any`"))
                }
                Standard::Measure | Standard::Never | Standard::Unseen | Standard::AtMost(_) | Standard::Sometimes => {
                    None
                }
            });
        }
        let first_method = match method {
            _ if self.simulated.is_some() => Method::Statistical,
            Method::Auto => Method::Exhaustive,
            only => only,
        };
        let outcomes = self.cases.iter().map(|case| case.outcome(first_method, &spec.graph)).collect();
        let mut report = Report::new(spec, self.check.settings.seed, confidence, outcomes);
        report.proof = self.proof;
        report.was_stopped = self.cases.iter().any(|case| case.meets(Obstacle::Stopped));
        report.is_over_budget = self.cases.iter().any(|case| case.meets(Obstacle::Budget));
        let mut warnings = self.check.take_warnings();
        if let Some(simulated) = self.simulated {
            warnings.extend(simulated.complete(&spec.graph, &mut report));
        }
        warnings.extend(exercise::vacuous_claims(&spec.graph, &report));
        report.warnings.extend(crate::Diagnostic::all(warnings, &spec.sources));
        report
    }
}

/// For the calls that make many checks.
pub(crate) fn ensure_no_checkpoints(check: &Check) -> Result<(), Error> {
    match check.uses_checkpoints() {
        true => Err(Error::plain(Code::Usage, "only a single check has checkpoints", "leave them out")),
        false => Ok(()),
    }
}
