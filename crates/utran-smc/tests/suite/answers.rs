//! The public API, on a model whose answers are known in closed form.

use utran_smc::{Answer, Answers, CancelToken, Check, Form, Model, Queries, Verdict};

/// `A` ends after a time that is exponential with the rate 1, and `B` after one that is uniform up to 4.
const RACE: &str = r#"<nta><declaration>int[0,1] n; int list[1]; clock t;</declaration>
<template><name>A</name>
  <location id="a"><name>Busy</name><label kind="exponentialrate">1</label></location>
  <location id="b"><name>Done</name></location><init ref="a"/>
  <transition><source ref="a"/><target ref="b"/><label kind="assignment">n = 1</label></transition></template>
<template><name>B</name><declaration>clock x; double took;</declaration>
  <location id="c"><name>Busy</name><label kind="invariant">x &lt;= 4</label></location>
  <location id="d"><name>Done</name></location><init ref="c"/>
  <transition><source ref="c"/><target ref="d"/><label kind="assignment">took = x</label></transition></template>
<system>system A, B;</system></nta>"#;

const A_ENDS: &str = "Pr[<=1](<> A.Done)";
const B_ENDS: &str = "Pr[<=1](<> B.Done)";
const MIXED: [&str; 5] = [
    A_ENDS,
    "Pr[<=1](<> B.Done) <= 0.3",
    "Pr[<=1](<> A.Done) >= Pr[<=2](<> B.Done)",
    "E[<=4; 30000](max: B.took)",
    "simulate [<=4; 500] {n, t} : 3 : B.Done && A.Busy",
];

fn answers(xml: &str, queries: &[&str], check: Check) -> Answers {
    let queries = queries.iter().copied().fold(Queries::new(), Queries::text);
    Model::from_xml("race.xml", xml).unwrap().query(&queries, check).unwrap()
}

fn answer(query: &str, check: Check) -> Answer {
    answers(RACE, &[query], check).answers()[0].clone()
}

#[track_caller]
fn assert_covers(answer: &Answer, truth: f64, width: f64) {
    let low = answer.low().unwrap();
    let high = answer.high().unwrap();
    assert!(low <= truth && truth <= high && high - low <= width, "{answer:?}");
}

#[test]
fn each_form_gives_its_closed_form() {
    let all = answers(RACE, &MIXED, Check::new());
    let [estimate, test, comparison, mean, simulation] = all.answers() else { panic!() };
    let a_ends = 1.0 - libm::exp(-1.0);
    assert_covers(estimate, a_ends, 0.02);
    assert_covers(test, 0.25, 0.2);
    assert_covers(comparison, a_ends - 0.5, 0.5);
    assert_covers(mean, 2.0, 0.04);
    assert_eq!(
        [test.verdict(), comparison.verdict(), mean.verdict()],
        [Some(Verdict::Holds), Some(Verdict::Holds), None]
    );
    let last = simulation.trajectories().last().unwrap();
    let kept = simulation.trajectories().len();
    assert_eq!(
        (simulation.form(), kept, last.expression(), last.run()),
        (Some(Form::Simulation), 6, "t", simulation.runs())
    );
    assert!(last.points().iter().all(|[time, value]| time == value));
}

#[test]
fn what_is_false_is_violated_and_what_is_too_close_is_undecided() {
    let verdict = |query: String, check| answer(&query, check).verdict().unwrap();
    for query in [format!("{B_ENDS} >= 0.3"), format!("{B_ENDS} <= 0.2"), format!("{B_ENDS} >= {A_ENDS}")] {
        assert_eq!(verdict(query, Check::new()), Verdict::Violated);
    }
    for query in [format!("{B_ENDS} >= 0.25"), format!("{B_ENDS} >= {B_ENDS}"), "Pr[<=4](<> B.Done) >= 1.0".into()] {
        assert_eq!(verdict(query, Check::new().max_runs(5_000)), Verdict::Undecided);
    }
    assert_eq!(verdict(format!("{B_ENDS} >= {B_ENDS}"), Check::new().indifference(0.01)), Verdict::Holds);
    let nines = answer("Pr[<=4](<> B.Done) >= 0.9999999", Check::new().indifference(0.01));
    assert!(nines.verdict().is_none() && nines.error().unwrap().message().contains("past 0 or 1"));
}

#[test]
fn the_caller_overrides_a_querys_own_runs() {
    let runs = |check| answer("Pr[<=4; 77](<> B.Done)", check).runs();
    assert_eq!([Check::new(), Check::new().runs(5), Check::new().width(0.5)].map(runs), [77, 5, 9]);
}

#[test]
fn an_answer_depends_neither_on_the_threads_nor_on_the_other_queries() {
    let together = answers(RACE, &MIXED, Check::new().threads(1));
    assert_eq!(together, answers(RACE, &MIXED, Check::new().threads(5)));
    assert_ne!(together.answers(), answers(RACE, &MIXED, Check::new().seed(2)).answers());
    let figures = |it: &Answer| (it.runs(), it.count(), it.value(), it.low(), it.trajectories().to_vec());
    for (query, shared) in MIXED.iter().zip(together.answers()) {
        assert_eq!(figures(&answer(query, Check::new())), figures(shared));
    }
}

#[test]
fn a_job_that_is_stopped_again_and_again_ends_the_same() {
    let mut last = None;
    let mut stops = 0;
    let resumed = loop {
        let cancel = CancelToken::new();
        let mut start = None;
        let check = last.take().into_iter().fold(Check::new().cancel_with(&cancel), Check::resume);
        let check = check.on_checkpoint(|checkpoint| last = Some(checkpoint)).on_progress(|progress| {
            if progress.done() > *start.get_or_insert(progress.done()) {
                cancel.cancel();
            }
        });
        match answers(RACE, &MIXED, check) {
            done if done.answers().iter().all(Answer::is_complete) => break done,
            part => assert_eq!(part.verdict(), Some(Verdict::Undecided)),
        }
        stops += 1;
    };
    assert!(stops > 2 && resumed == answers(RACE, &MIXED, Check::new()));
    let other = Model::from_xml("race.xml", RACE)
        .unwrap()
        .query(&Queries::new().text(A_ENDS), Check::new().resume(last.unwrap()));
    assert!(other.unwrap_err().to_string().contains("other queries"));
}

#[test]
fn a_bad_query_sinks_no_other() {
    let all = answers(RACE, &["Pr[<=1](<> A.Dome)", "Pr[<=1](<> list[n] == 1)", A_ENDS], Check::new());
    let codes = Vec::from_iter(all.answers().iter().map(|answer| answer.error().map(|error| error.code())));
    assert_eq!(codes, [Some("unknown-name"), Some("run"), None]);
    assert_eq!((all.diagnostics()[1].file(), all.verdict()), (Some("query 2"), Some(Verdict::Undecided)));
    assert_eq!(all.answers()[2].low(), answer(A_ENDS, Check::new()).low());
}

#[test]
fn an_error_in_a_run_gives_no_number_and_is_replayed() {
    let endless = r#"<name>Done</name><urgent/></location><init ref="c"/>
        <transition><source ref="d"/><target ref="d"/></transition>"#;
    let faults = [
        ("took = x<", "n = n + (x > 3.99 ? 1 : 0)<", "`B`, on the edge from `Busy` to `Done`: `n` is 2"),
        ("took = x<", "n = 1 / n<", "`B`, on the edge from `Busy` to `Done`: division by zero"),
        (r#""assignment">took = x"#, r#""guard">n == 1"#, "`B`, at `Busy`: time cannot pass"),
        (
            r#"<name>Done</name></location><init ref="c"/>"#,
            endless,
            "`B`, on the edge from `Done` to `Done`: steps follow each other",
        ),
    ];
    let query = "Pr[<=5]([] n < 2) >= 0.9999";
    for (sound, faulty, message) in faults {
        let xml = RACE.replace(sound, faulty);
        let [one, many] =
            [1, 4].map(|threads| answers(&xml, &[query, "Pr[<=0](<> true)"], Check::new().threads(threads)));
        let [failed, spared] = one.answers() else { panic!() };
        let error = failed.error().unwrap();
        assert!(one == many && error.message().contains(message) && error.line() > Some(5), "{error}");
        assert_eq!((failed.verdict(), failed.high(), spared.value()), (None, None, Some(1.0)));

        let model = Model::from_xml("race.xml", xml).unwrap();
        let run = failed.failed_run().unwrap();
        let trace = |run| model.trace(&Queries::new().text(query), run, Check::new()).unwrap();
        assert_eq!(trace(run).error(), Some(error));
        assert!(run == 1 || trace(run - 1).error().is_none());
    }
    assert_eq!(answer(query, Check::new()).verdict(), Some(Verdict::Holds));
}
