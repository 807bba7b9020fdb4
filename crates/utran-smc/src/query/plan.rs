//! The sampling plan of a statistical query: how many runs it needs, and what to make of them.
//!
//! A probability is estimated or tested on a fixed sample, or sequentially by a confidence sequence. A comparison is a
//! test on the discordant runs, and a mean gets Student's interval. The rules themselves are in `utran_sim::stopping`.

use utran_automata::question::{Aim, Question};
use utran_sim::statistics::Clean;
use utran_sim::stopping::{Claim, Comparison, Demand, Looks, MAX_RUNS, Rule, Verdict};
use utran_source::{Code, Diagnostic, Span};

use super::evidence::Evidence;
use super::{Answer, Form, Trajectory};

/// An estimate gets an interval of this width, if neither a width nor a number of runs is asked for.
const DEFAULT_WIDTH: f64 = 0.02;
/// A mean or a simulation gets this many runs, if no number is asked for.
const DEFAULT_RUNS: u64 = 1_000;

#[derive(Debug)]
pub struct SamplingPlan {
    /// The plan asks whether to stop after each of these numbers of runs.
    pub looks: Looks,
    demand: Demand,
    kind: Kind,
}

#[derive(Debug)]
enum Kind {
    Probability(Rule),
    Comparison(Comparison),
    Mean,
    Simulation { most: u64 },
}

impl SamplingPlan {
    /// Returns the plan for a query. What the caller demands overrides the query's own number of runs.
    pub fn new(question: &Question, span: Span, mut demand: Demand) -> Result<Self, Diagnostic> {
        let own = match question.aim {
            Aim::Mean | Aim::Show { .. } => question.runs.or(Some(DEFAULT_RUNS)),
            Aim::Estimate | Aim::AtLeast(_) | Aim::AtMost(_) | Aim::Compare => {
                question.runs.filter(|_| demand.width.is_none())
            }
        };
        demand.runs = demand.runs.or(own.map(|own| own.min(demand.max_runs.unwrap_or(u64::MAX))));
        let refusal = |message: String, hint: &str| Diagnostic::error(Code::BadValue, span, message, hint);
        let test = |claim: Claim| {
            let message = format!("the region of indifference around {} reaches past 0 or 1", claim.threshold());
            let hint = "the test could then pass with far too few runs: give a smaller indifference, or none";
            Rule::test(demand, claim).ok_or_else(|| refusal(message, hint))
        };
        let kind = match question.aim {
            Aim::Estimate => {
                let width = demand.width.or(demand.runs.is_none().then_some(DEFAULT_WIDTH));
                Kind::Probability(Rule::estimate(Demand { width, ..demand }, Clean::Either))
            }
            Aim::AtLeast(threshold) => Kind::Probability(test(Claim::AtLeast(threshold))?),
            Aim::AtMost(threshold) => Kind::Probability(test(Claim::AtMost(threshold))?),
            Aim::Compare => Kind::Comparison(Comparison::new(demand)),
            Aim::Mean => Kind::Mean,
            Aim::Show { most } => Kind::Simulation { most: most.unwrap_or(u64::MAX) },
        };
        let fixed = demand.runs.unwrap_or_default();
        let looks = match &kind {
            Kind::Probability(rule) => rule.looks(),
            Kind::Comparison(comparison) => comparison.looks(),
            Kind::Mean => Looks::only(fixed),
            Kind::Simulation { .. } => Looks::between(1, fixed),
        };
        if looks.last() > MAX_RUNS {
            return Err(refusal(format!("{fixed} runs cannot be made"), &format!("ask for at most {MAX_RUNS}")));
        }
        Ok(Self { looks, demand, kind })
    }

    /// Returns how many of the runs that pass the filter of `simulate` are kept.
    pub fn most_kept(&self) -> u64 {
        match self.kind {
            Kind::Simulation { most } => most,
            Kind::Probability(_) | Kind::Comparison(_) | Kind::Mean => 0,
        }
    }

    /// Returns whether the stopping rule is met after `runs` runs with these [`Evidence::counts`].
    pub fn is_met(&self, counts @ [first, ..]: [u64; 3], runs: u64) -> bool {
        runs >= self.looks.last()
            || match &self.kind {
                Kind::Probability(rule) => rule.is_met(first, runs),
                Kind::Comparison(comparison) => comparison.is_met(discordant(counts), runs),
                Kind::Mean => false,
                Kind::Simulation { most } => first >= *most,
            }
    }

    /// Returns a warning if the limit on the runs came before the width that was asked for.
    pub fn missed_width(&self, evidence: &Evidence, span: Span) -> Option<Diagnostic> {
        let (Kind::Probability(rule), Some(width), true) = (&self.kind, self.demand.width, evidence.is_complete) else {
            return None;
        };
        let interval = rule.interval(evidence.counts[0], evidence.runs);
        let message = format!("the interval is still wider than {width} after {} runs", evidence.runs);
        (interval.high - interval.low > width)
            .then(|| Diagnostic::warning(Code::Limit, span, message, "allow more runs"))
    }

    /// Returns an answer that has only its figures filled in.
    pub fn answer(&self, evidence: Evidence) -> Answer {
        let Evidence { runs, steps, counts: counts @ [first, second, _], moments, trajectories, .. } = evidence;
        let is_complete = evidence.is_complete;
        let share = |count: f64| (runs > 0).then(|| count / runs as f64);
        let is_sequential = self.demand.runs.is_none();
        let mut answer = Answer { runs, steps, is_complete, is_sequential, ..Answer::empty() };
        answer.form = Some(match &self.kind {
            Kind::Probability(rule) => {
                answer.count = Some(first);
                answer.value = share(first as f64);
                answer.interval = Some(rule.interval(first, runs));
                answer.verdict = rule.verdict(first, runs);
                if answer.verdict.is_some() { Form::Test } else { Form::Estimate }
            }
            Kind::Comparison(comparison) => {
                answer.count = Some(first);
                answer.second_count = Some(second);
                answer.value = share(first as f64 - second as f64);
                answer.interval = Some(comparison.interval(discordant(counts), runs));
                answer.verdict = Some(comparison.verdict(discordant(counts), runs));
                Form::Comparison
            }
            Kind::Mean => {
                // Student's interval does not allow for a number of runs that was chosen along the way.
                answer.interval = moments.interval(self.demand.confidence).filter(|_| is_complete);
                answer.value = moments.mean();
                Form::Mean
            }
            Kind::Simulation { most } => {
                let last = trajectories.last().filter(|_| first >= *most);
                answer.runs = last.map_or(runs, |(run, ..)| *run);
                let kept =
                    trajectories.into_iter().map(|(run, expression, points)| Trajectory { run, expression, points });
                answer.count = Some(first.min(*most));
                answer.trajectories = kept.collect();
                Form::Simulation
            }
        });
        if !is_complete && answer.verdict == Some(Verdict::Holds) {
            answer.verdict = Some(Verdict::Undecided);
        }
        answer.indifference = answer.verdict.and(self.demand.indifference);
        answer
    }
}

/// Returns the numbers of runs in which only the first event happened, and only the second.
fn discordant([first, second, both]: [u64; 3]) -> [u64; 2] {
    [first.saturating_sub(both), second.saturating_sub(both)]
}
