//! What has been shown about each query.

use serde::Serialize;

use super::trace::Trace;
use crate::{Diagnostic, Method, Verdict};
use utran_sim::statistics::Interval;

/// The result of [`Model::query`](crate::Model::query).
#[derive(Debug, Clone, PartialEq)]
pub struct Answers {
    pub(super) seed: u64,
    pub(super) confidence: f64,
    pub(super) answers: Vec<Answer>,
    pub(super) diagnostics: Vec<Diagnostic>,
}

/// To one query. If that is wrong, or a run could not go on, it has an [`error`](Self::error) and no figures.
#[derive(Debug, Clone, PartialEq)]
pub struct Answer {
    pub(super) id: String,
    pub(super) query: String,
    pub(super) comment: String,
    pub(super) error: Option<Diagnostic>,
    pub(super) failed_run: Option<u64>,
    pub(super) form: Option<Form>,
    pub(super) verdict: Option<Verdict>,
    pub(super) indifference: Option<f64>,
    pub(super) runs: u64,
    pub(super) steps: u64,
    pub(super) is_complete: bool,
    pub(super) is_sequential: bool,
    pub(super) count: Option<u64>,
    pub(super) second_count: Option<u64>,
    pub(super) value: Option<f64>,
    pub(super) interval: Option<Interval>,
    pub(super) trajectories: Vec<Trajectory>,
    pub(super) method: Method,
    pub(super) states: Option<u64>,
    pub(super) remark: Option<String>,
    pub(super) trace: Option<Trace>,
}

/// What a query asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Form {
    /// `Pr[…](…)`: a probability.
    Estimate,
    /// `Pr[…](…) >= 0.9`: a verdict on a probability.
    Test,
    /// `Pr[…](…) >= Pr[…](…)`: a verdict on the first probability less the second.
    Comparison,
    /// `E[…](max: …)`: a mean.
    Mean,
    /// `simulate […] {…}`: trajectories.
    Simulation,
    /// `A[] p`, `E<> p`, `A<> p`, `E[] p`, `p --> q` or LTL: a verdict on all that can happen.
    Claim,
    /// `sup` or `inf`: the most or the least that something can be.
    Extreme,
}

/// One expression of a `simulate` query, in one run.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Trajectory {
    pub(super) run: u64,
    pub(super) expression: String,
    pub(super) points: Vec<[f64; 2]>,
}

impl Answers {
    /// In the order of the queries. A `sup` or `inf` has one for each of its expressions.
    pub fn answers(&self) -> &[Answer] {
        &self.answers
    }

    /// The first with this [`Answer::id`].
    pub fn answer(&self, id: &str) -> Option<&Answer> {
        self.answers.iter().find(|answer| answer.id == id)
    }

    /// `Violated` if any is. Else `Undecided` if any is, has an error or was cut short, and else `Holds`, unless no
    /// query tests anything.
    pub fn verdict(&self) -> Option<Verdict> {
        let of_each = |answer: &Answer| answer.verdict.or((!answer.is_complete).then_some(Verdict::Undecided));
        let is_given = |verdict: &Verdict| self.answers.iter().any(|answer| of_each(answer) == Some(*verdict));
        [Verdict::Violated, Verdict::Undecided, Verdict::Holds].into_iter().find(is_given)
    }

    /// The errors of the answers, each once, and warnings: of what is only approximate, and what was passed over.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The seed that repeats these runs.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The confidence of each interval on its own, between 0 and 1.
    pub fn confidence(&self) -> f64 {
        self.confidence
    }
}

impl Answer {
    pub(super) fn empty() -> Self {
        Self {
            id: String::new(),
            query: String::new(),
            comment: String::new(),
            error: None,
            failed_run: None,
            form: None,
            verdict: None,
            indifference: None,
            runs: 0,
            steps: 0,
            is_complete: false,
            is_sequential: false,
            count: None,
            second_count: None,
            value: None,
            interval: None,
            trajectories: Vec::new(),
            method: Method::Statistical,
            states: None,
            remark: None,
            trace: None,
        }
    }

    /// Its comment if that is one word or a property's id, such as `deadline/Control`, and else the query itself.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// As it is written, on one line.
    pub fn query(&self) -> &str {
        &self.query
    }

    /// That which is stored with the query. It may be empty.
    pub fn comment(&self) -> &str {
        &self.comment
    }

    /// Why it has no figures.
    pub fn error(&self) -> Option<&Diagnostic> {
        self.error.as_ref()
    }

    /// The run that had the error, counted from 1 as by [`Model::trace`](crate::Model::trace).
    pub fn failed_run(&self) -> Option<u64> {
        self.failed_run
    }

    /// `None` if it has an error.
    pub fn form(&self) -> Option<Form> {
        self.form
    }

    /// Of a claim, a test or a comparison. For the last two, what was shown is the interval, which may say more.
    pub fn verdict(&self) -> Option<Verdict> {
        self.verdict
    }

    /// [`Method::Statistical`] or [`Method::Exhaustive`].
    pub fn method(&self) -> Method {
        self.method
    }

    /// Those that were searched, for this query and for those that shared the search.
    pub fn states(&self) -> Option<u64> {
        self.states
    }

    /// Why a search left it undecided, or what else there is to say of an extreme. Its wording may change.
    pub fn remark(&self) -> Option<&str> {
        self.remark.as_deref()
    }

    /// The run that a search has found: one that shows the verdict, or that ends in the error.
    pub fn trace(&self) -> Option<&Trace> {
        self.trace.as_ref()
    }

    /// By how much the truth may be on the other side of the threshold than the verdict says.
    pub fn indifference(&self) -> Option<f64> {
        self.indifference
    }

    /// The runs that it rests on. They are the first so many.
    pub fn runs(&self) -> u64 {
        self.runs
    }

    /// Taken in those runs, for this query and for those that shared them.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// False if it was cancelled before it had all its runs, if a search left it open, or if it has an error.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// Whether the number of runs depended on what they showed. The interval allows for that.
    pub fn is_sequential(&self) -> bool {
        self.is_sequential
    }

    /// The runs in which its first formula was true, or that `simulate` has kept.
    pub fn count(&self) -> Option<u64> {
        self.count
    }

    /// The runs in which the second formula of a comparison was true.
    pub fn second_count(&self) -> Option<u64> {
        self.second_count
    }

    /// The estimate of the probability, the difference or the mean, or else the extreme if there is one.
    pub fn value(&self) -> Option<f64> {
        self.value
    }

    /// The lower end of the confidence interval for that. A mean has one only after all its runs, and at least two.
    pub fn low(&self) -> Option<f64> {
        self.interval.map(|interval| interval.low)
    }

    /// The upper end of that interval.
    pub fn high(&self) -> Option<f64> {
        self.interval.map(|interval| interval.high)
    }

    /// By run, and then in the order of the expressions.
    pub fn trajectories(&self) -> &[Trajectory] {
        &self.trajectories
    }
}

impl Trajectory {
    /// Counts from 1.
    pub fn run(&self) -> u64 {
        self.run
    }

    /// As it is written.
    pub fn expression(&self) -> &str {
        &self.expression
    }

    /// Times and values, to be joined by straight lines. A jump is two points with the same time.
    pub fn points(&self) -> &[[f64; 2]] {
        &self.points
    }
}
