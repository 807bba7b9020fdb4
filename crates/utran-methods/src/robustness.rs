//! The part of the analytic method that is about isolation: proofs from the programs alone, for a design of any size.
//!
//! `utran-analysis` gives the proofs. Where it has a schedule instead, the worst-case search tries to stage that.

mod rewrites;

use utran_analysis::robustness::{self, Conclusion, Schedule};
use utran_design::Design;
use utran_graph::{Anomaly, Event};

pub use self::rewrites::{Rewrite, rewrites};
use crate::evidence::{Evidence, Findings, Obstacle};

/// The analysis of one anomaly gives up after this much work, which takes a few seconds.
const BUDGET: u64 = 100_000_000;

/// What the analysis has shown besides evidence.
#[derive(Default)]
pub struct Suspicions<'a> {
    /// For some properties, by their positions, these are the schedules that the programs allow.
    pub schedules: Vec<(usize, Vec<Schedule<'a>>)>,
}

/// Returns whether the analysis can rule such an event out.
pub fn applies_to(event: &Event) -> bool {
    matches!(event, Event::Anomaly(_))
}

/// Decides whether the programs allow an anomaly, and if so gives up to this many schedules.
pub fn decide(design: &Design, anomaly: Anomaly, schedules: usize) -> Conclusion<'_> {
    robustness::decide(&design.graph, design.library.protocol(&design.graph), anomaly, schedules, BUDGET)
}

/// Gives evidence on the anomalies among the properties at these positions.
pub fn analyse<'a>(design: &'a Design, positions: &[usize]) -> (Findings, Suspicions<'a>) {
    const SCHEDULES: usize = 24;
    let (mut evidence, mut suspicions) = (Findings::new(), Suspicions::default());
    for (position, event) in design.graph.properties().keys().enumerate().filter(|(it, _)| positions.contains(it)) {
        let Event::Anomaly(anomaly) = event else { continue };
        let found = match decide(design, *anomaly, SCHEDULES) {
            Conclusion::Impossible => Evidence::Proof(utran_sim::Method::Analytic),
            Conclusion::Open(reason) => Evidence::doubt(Obstacle::Analysis, reason),
            Conclusion::Conceivable(schedules) => {
                let reason = format!("only time can rule it out: {}", describe(design, &schedules[0]));
                suspicions.schedules.push((position, schedules));
                Evidence::doubt(Obstacle::Analysis, reason)
            }
        };
        evidence.push((position, found));
    }
    (evidence, suspicions)
}

/// Says what must not happen, as in "Pay must not fit between Audit's read of x and its commit".
pub fn describe(design: &Design, Schedule { members }: &Schedule) -> String {
    let (first, others) = (&members[0], &members[1..]);
    let another =
        |name: &String| if *name == first.transaction.name { format!("another {name}") } else { name.clone() };
    let names = Vec::from_iter(others.iter().map(|member| another(&member.transaction.name)));
    let read = first.transaction.all_steps().nth(first.exit).and_then(|step| step.value.access());
    let data = read.map_or("", |read| &design.graph.data[read.data].name);
    format!(
        "{} must not fit between {}'s read of {data} and its commit",
        names.join(" and then "),
        first.transaction.name
    )
}
