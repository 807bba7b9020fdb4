//! One property's verdict, with the evidence that it rests on, as users get it.

use std::sync::Arc;

use utran_graph::{Event, Graph, Property, as_f64};
use utran_sim::statistics::Interval;
use utran_zones::Run;

use crate::parameterized::open_numbers;
use crate::verdict::{Doubt, Evidence, Obstacle, Standard, verdict};
use crate::{Method, Verdict};

const ANY_PROBABILITY: Interval = Interval { low: 0.0, high: 1.0 };
const NO_WORST_CASE: &str = "it has no worst case, since a long enough draw or a burst of releases breaks it";
const TOLERATED: &str = "it can happen, and only simulation can tell how often";

/// What was shown about one property's bad event.
#[derive(Debug, Clone, PartialEq)]
pub struct Outcome {
    pub(crate) id: String,
    pub(crate) event: String,
    pub(crate) verdict: Option<Verdict>,
    pub(crate) method: Method,
    pub(crate) count: u64,
    pub(crate) exercised: u64,
    pub(crate) interval: Interval,
    pub(crate) tolerance: Option<f64>,
    pub(crate) is_possible: Option<bool>,
    pub(crate) has_no_worst_case: bool,
    pub(crate) remark: Option<String>,
    pub(crate) advice: Option<String>,
    pub(crate) instance: Option<Instance>,
    pub(crate) copies: Vec<(String, usize)>,
}

/// A run that has the event.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Instance {
    /// Of the simulated ones, that which has it soonest. They count from 1.
    Run {
        time: f64,
        run: u64,
    },
    Counterexample(Arc<Run>),
}

/// One property during a check, with the evidence so far in the order in which it came.
pub(crate) struct Case {
    /// An unending recovery has none.
    pub event: Option<Event>,
    pub property: Property,
    pub standard: Standard,
    pub has_no_worst_case: bool,
    pub evidence: Vec<Evidence>,
}

impl Case {
    pub fn new(event: Option<Event>, property: Property, standard: Standard) -> Self {
        Self { event, property, standard, has_no_worst_case: false, evidence: Vec::new() }
    }

    pub fn verdict(&self) -> Option<Verdict> {
        verdict(self.standard, &self.evidence)
    }

    pub fn is_shown(&self) -> bool {
        self.evidence.iter().any(Evidence::shows)
    }

    pub fn is_ruled_out(&self) -> bool {
        self.evidence.iter().any(Evidence::rules_out)
    }

    /// Whether this has kept some method from deciding it.
    pub fn meets(&self, obstacle: Obstacle) -> bool {
        self.doubts().any(|doubt| doubt.obstacle == obstacle)
    }

    /// Without a proof or an example, it is put down to `first_method`.
    pub fn outcome(&self, first_method: Method, graph: &Graph) -> Outcome {
        let verdict = self.verdict();
        let runs = self.evidence.iter().find_map(Evidence::runs);
        // No run counts against what is to be reached.
        let counted = runs.filter(|_| self.standard != Standard::Sometimes);
        let mut outcome = Outcome {
            id: self.property.id.clone(),
            event: self.property.event.clone(),
            verdict,
            method: first_method,
            count: counted.map_or(0, |runs| runs.count),
            exercised: runs.map_or(0, |runs| runs.exercised),
            interval: counted.map_or(ANY_PROBABILITY, |runs| runs.interval),
            tolerance: self.property.tolerance.map(as_f64),
            is_possible: self.is_possible(),
            has_no_worst_case: self.has_no_worst_case,
            remark: self.remark().map(String::from),
            advice: (verdict == Some(Verdict::Undecided)).then(|| self.advice()),
            instance: counted.and_then(|runs| runs.soonest).map(|(time, run)| Instance::Run { time, run }),
            copies: if first_method == Method::Parameterized { Vec::new() } else { open_numbers(graph) },
        };
        for evidence in &self.evidence {
            match evidence {
                Evidence::Proof(method) => {
                    outcome.method = *method;
                    outcome.copies.clear();
                }
                Evidence::Example(example) if !matches!(self.standard, Standard::AtMost(_)) => {
                    outcome.method = example.method;
                    outcome.instance =
                        (self.standard != Standard::Sometimes).then(|| Instance::Counterexample(example.run.clone()));
                    if example.copies != outcome.copies {
                        outcome.interval = ANY_PROBABILITY;
                        outcome.copies.clone_from(&example.copies);
                    }
                }
                Evidence::Example(_) | Evidence::Runs(_) | Evidence::Doubt(_) => {}
            }
        }
        if outcome.is_possible == Some(false) {
            outcome.interval = Interval { low: 0.0, high: 0.0 };
        }
        outcome
    }

    fn doubts(&self) -> impl Iterator<Item = &Doubt> {
        self.evidence.iter().filter_map(|it| if let Evidence::Doubt(doubt) = it { Some(doubt) } else { None })
    }

    fn has_example(&self) -> bool {
        self.evidence.iter().any(|evidence| matches!(evidence, Evidence::Example(_)))
    }

    /// The bad event of what is to be reached is that it never is.
    fn is_possible(&self) -> Option<bool> {
        match self.standard == Standard::Sometimes {
            true => self.is_shown().then_some(false),
            false => self.is_ruled_out().then_some(false).or(self.has_example().then_some(true)),
        }
    }

    fn remark(&self) -> Option<&str> {
        let is_tolerated = matches!(self.standard, Standard::AtMost(_));
        if self.is_ruled_out() || self.is_shown() && !is_tolerated {
            None
        } else if self.has_example() {
            Some(TOLERATED)
        } else if self.has_no_worst_case {
            Some(NO_WORST_CASE)
        } else {
            self.doubts().next().map(|doubt| doubt.reason.as_str())
        }
    }

    fn advice(&self) -> String {
        let has_runs = self.evidence.iter().any(|evidence| evidence.runs().is_some());
        let first = self.doubts().next().map(|doubt| doubt.obstacle);
        let obstacle = [Obstacle::Stopped, Obstacle::Copies].into_iter().find(|it| self.meets(*it)).or(first);
        let to_prove = match (obstacle, self.standard) {
            (Some(Obstacle::Stopped), _) => return "give the check more time".into(),
            (Some(Obstacle::Copies), _) => {
                return "write the largest number that you need in place of `copies any`".into();
            }
            (None, Standard::Never) if self.has_no_worst_case => {
                return "raise `--max-runs`, or fix the runs with `--runs`".into();
            }
            (_, Standard::AtMost(_)) if has_runs => {
                return "the interval has what is tolerated inside it, so raise `--max-runs` or `--runs`".into();
            }
            (Some(Obstacle::Memory), _) if !has_runs => {
                return "raise `--memory-limit`, or check a smaller design".into();
            }
            (_, Standard::AtMost(_) | Standard::Unseen) | (None | Some(Obstacle::Method), _) => {
                return "use `--method auto`".into();
            }
            (Some(Obstacle::Budget), _) => "search without a budget, by `--method exhaustive`",
            (Some(Obstacle::Memory), _) => "raise `--memory-limit`, or check a smaller design",
            (Some(Obstacle::Lossy), _) => "leave out `--lossy`",
            (Some(Obstacle::Precision), _) => "check a simpler design, such as one with fixed times",
        };
        let has_probability = self.event.as_ref().is_some_and(Event::is_bad_moment);
        match self.property.tolerance {
            _ if !has_probability => to_prove.into(),
            Some(_) => format!("{to_prove}; no number of runs can show 100%"),
            None => format!("{to_prove}; or, if a probability will do, add `check {{ require 99.9% }}`"),
        }
    }
}

impl Outcome {
    /// Such as `deadline/Control`.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The bad event in words, such as "Control misses its deadline".
    pub fn event(&self) -> &str {
        &self.event
    }

    /// `None` for a measure, such as `aborts/Control`.
    pub fn verdict(&self) -> Option<Verdict> {
        self.verdict
    }

    /// What the verdict rests on: any but [`Method::Auto`].
    pub fn method(&self) -> Method {
        self.method
    }

    /// Whether the event can happen at all, at any time, if a search has settled that.
    pub fn is_possible(&self) -> Option<bool> {
        self.is_possible
    }

    /// For each actor with `copies any`, the number that this is about. There are none if it holds for every number.
    pub fn copies(&self) -> &[(String, usize)] {
        &self.copies
    }

    /// Why a proof was left out, or did not decide it. Its wording may change.
    pub fn remark(&self) -> Option<&str> {
        self.remark.as_deref()
    }

    /// For an undecided property, what the user can do next. Its wording may change.
    pub fn advice(&self) -> Option<&str> {
        self.advice.as_deref()
    }

    /// Whether the event needs only a long enough draw of a time that has no bound, or a burst of releases that have no
    /// least gap. No search is made for such a property, and it holds if no run shows the event.
    pub fn has_no_worst_case(&self) -> bool {
        self.has_no_worst_case
    }

    /// The runs in which the event happened.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// How often the situation that it is about arose, in all runs together: the jobs or reads that were judged, the
    /// aborts that had to be recovered from, and so on.
    pub fn exercised(&self) -> u64 {
        self.exercised
    }

    /// The lower end of the confidence interval for the probability that the event happens within the horizon.
    pub fn low(&self) -> f64 {
        self.interval.low
    }

    /// The upper end of that interval. This is the bound that clean runs come with, and 0 if it is proved.
    pub fn high(&self) -> f64 {
        self.interval.high
    }

    /// The probability up to which a `require` tolerates the event.
    pub fn tolerance(&self) -> Option<f64> {
        self.tolerance
    }
}
