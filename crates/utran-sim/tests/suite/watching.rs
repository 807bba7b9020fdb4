//! Asks queries of a model that is sketched in a few lines.

use crate::sketch;

use utran_automata::question::Query;
use utran_sim::Problem;
use utran_sim::watch::{DISCRETISATION, Group, Observation, Observer};
use utran_source::Sources;
use utran_uppaal::{Document, WrittenQuery};

pub type Outcome = Result<Observation, Problem>;

/// Returns the groups of the queries, or the text that a refusal points at.
pub fn groups(model: &str, queries: &[&str]) -> Result<Vec<Group>, String> {
    let mut sources = Sources::default();
    let mut document = Document::read(&mut sources, "model.xml", sketch::xml(model).as_bytes()).unwrap();
    let mut resolve = |query: &&str| document.resolve(&WrittenQuery::given(&mut sources, "query", query));
    let question = |query| match resolve(query) {
        Ok(Some(Query::Statistical(question))) => question,
        other => panic!("{query}: {other:?}"),
    };
    let questions: Vec<_> = queries.iter().map(question).collect();
    let observables: Vec<_> = questions.iter().map(|question| (&question.observables[0], DISCRETISATION)).collect();
    Group::all(document.model(), &observables).map_err(|refusal| {
        let place = refusal.diagnostic(document.model()).span.unwrap();
        sources.text(place.source())[place.bytes()].into()
    })
}

/// For each query, what each run shows.
pub fn observe(model: &str, queries: &[&str], runs: u64) -> Vec<Vec<Outcome>> {
    let mut outcomes = vec![Vec::new(); queries.len()];
    for group in groups(model, queries).unwrap() {
        let mut observer = Observer::new(&group);
        for run in 0..runs {
            observer.observe(1, run, &vec![true; group.members.len()], &|| false).unwrap();
            for (member, &query) in group.members.iter().enumerate() {
                outcomes[query].push(observer.take(member).unwrap().map_err(|error| error.problem));
            }
        }
    }
    outcomes
}

pub fn once(model: &str, query: &str) -> Outcome {
    observe(model, &[query], 1).remove(0).remove(0)
}

/// Asserts that each query's mean is within `error` plus four standard errors of the given one.
#[track_caller]
pub fn assert_means(model: &str, runs: u64, error: f64, cases: &[(&str, f64)]) {
    let queries: Vec<_> = cases.iter().map(|(query, _)| *query).collect();
    for ((query, expected), outcomes) in cases.iter().zip(observe(model, &queries, runs)) {
        let number = |outcome| match outcome {
            Ok(Observation::Truth(truth)) => f64::from(truth),
            Ok(Observation::Value(value)) => value,
            other => panic!("{query}: {other:?}"),
        };
        let values: Vec<_> = outcomes.into_iter().map(number).collect();
        let mean = values.iter().sum::<f64>() / runs as f64;
        let standard_error = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>().sqrt() / runs as f64;
        assert!((mean - expected).abs() <= error + 4.0 * standard_error, "{query}: {mean}, not {expected}");
    }
}
