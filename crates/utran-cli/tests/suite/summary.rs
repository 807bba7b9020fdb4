//! What a check prints for people: the order of its rows, what it folds, and its margins.

use crate::common::{status_and_json, summary, utran};

/// Makes 100 tasks of length 1 that are released together, so that the response time of task n is n. Task n has n to
/// spare, unless `spare` says otherwise.
fn tasks(spare: impl Fn(i32) -> Option<f64>) -> String {
    let task = |n: i32| {
        let deadline = f64::from(n) + spare(n).unwrap_or(f64::from(101 - n));
        format!(
            "transaction T{n} {{ period 1000  deadline {deadline}  priority {}  begin compute takes 1 commit }}\n",
            200 - n
        )
    };
    format!("database {{ preemption full }}\n{}", String::from_iter((1..=100).map(task)))
}

/// Returns the rows of the table whose first title is given.
fn rows<'a>(text: &'a str, title: &str) -> Vec<&'a str> {
    text.lines().skip_while(|line| !line.starts_with(title)).skip(1).take_while(|line| !line.is_empty()).collect()
}

#[test]
fn a_proved_design_has_a_row_for_each_actor_with_the_tightest_first() {
    let spec = tasks(|_| None);
    let (status, text) = summary(&spec, &["--method", "analytic"]);
    let actors = rows(&text, "response time");
    assert_eq!((status, actors.len()), (0, 100), "{text}");
    assert_eq!([actors[0], actors[99]], ["T100 100 analysis 101 1 0.9%", "T1 1 analysis 101 100 99%"]);
    assert!(text.starts_with("System: response-time analysis\n") && text.lines().count() < 110, "{text}");
    assert!(text.contains("\nProved by analysis: deadline (100), completion (100), overflow (100), recovery (100).\n"));

    let results = status_and_json(&utran(&["check", "-", "--method", "analytic", "--json"], &spec)).1["results"].take();
    let all = summary(&spec, &["--method", "analytic", "--all"]).1;
    assert_eq!([rows(&all, "property").len(), results.as_array().unwrap().len()], [500, 500]);
}

#[test]
fn each_undecided_property_has_its_reason_and_the_advice_comes_once() {
    let (status, text) = summary(&tasks(|n| (n > 40).then_some(-0.5)), &["--method", "analytic"]);
    let open = rows(&text, "property");
    assert_eq!((status, open.len()), (3, 60), "{text}");
    assert!(open[0].starts_with("deadline/T41 undecided analysis gives 41"), "{text}");
    assert_eq!(rows(&text, "response time")[0], "T41 41 analysis 40.5 -0.5 -1.3% undecided");
    assert_eq!(["No proof for", "Next:"].map(|note| text.matches(note).count()), [1, 1], "{text}");
}

#[test]
fn what_is_violated_comes_first_and_then_what_is_undecided() {
    let spec = "database { cpus unlimited }
        transaction Sure { deadline 5  begin  compute takes 1  commit }
        transaction Open { copies any  deadline 5  begin  compute takes 1..2  commit }
        transaction Rare { deadline 9  begin  compute takes 0..10  commit }
        transaction Late { deadline 1  begin  compute takes 2  commit }
        check { require deadline/Rare 90% }";
    let (status, text) = summary(spec, &["--method", "auto", "--runs", "50"]);
    let first_words = |title| Vec::from_iter(rows(&text, title).iter().map(|row| row.split(' ').next().unwrap()));
    assert_eq!((status, &first_words("property")[..2]), (1, &["deadline/Late", "deadline/Rare"][..]), "{text}");
    assert!(rows(&text, "property")[1].contains(" undecided "), "{text}");
    assert_eq!(first_words("response time"), ["Late", "Rare", "Open", "Sure"], "{text}");
}

#[test]
fn what_holds_by_runs_keeps_its_probability_and_its_statistics() {
    let (status, text) = summary(&tasks(|n| (n > 85).then_some(-0.5)), &["--runs", "2", "--horizon", "200"]);
    let verdicts = rows(&text, "property");
    assert_eq!((status, verdicts.len()), (1, 15 + 3), "{text}");
    assert!(verdicts[..15].iter().all(|row| row.contains(" violated ")), "{text}");
    assert_eq!(verdicts[15], "deadline (each of 85) holds 0 at most 93%");
    assert!(text.contains(" mean 50% 99% 99.9% missed\n") && !text.contains("Proved"), "{text}");
    assert_eq!(rows(&text, "response time")[99], "T1 1 101 at most 100 100% 1 1 1 1 0%");
    assert!(text.matches("replay:").count() == 10 && text.contains("`--all` has 5 more explanations."), "{text}");
}

#[test]
fn a_search_gives_the_bound_where_it_is_lower() {
    // Analysis takes it that the two can be released together.
    let spec = "database { preemption full }  data x { valid_for 9 }
        transaction A { period 10  priority 2  begin  write x takes 3  commit }
        transaction B { offset 5 + 0..1  period 10  deadline 4  priority 1  begin  read x takes 2  commit }";
    let (status, text) = summary(spec, &["--why", "B"]);
    assert_eq!((status, rows(&text, "response time")[0]), (0, "B exactly 2 search, exact 2 4 2 50%"), "{text}");
    assert!(text.contains("; a search has lowered the bound to 2\n"), "{text}");
    assert!(rows(&text, "other times")[0].starts_with("freshness/B/x 5 9 search "), "{text}");
}

#[test]
fn a_search_of_some_copies_gives_no_bound_for_any_number() {
    let spec = "transaction T { copies any  deadline 3  begin  compute takes 1  commit }";
    for (method, start) in [("auto", "T 3 none 3 3 "), ("exhaustive", "T 3 search, fixed copies 3 undecided")] {
        let text = summary(spec, &["--method", method]).1;
        assert!(rows(&text, "response time")[0].starts_with(start), "{text}");
    }
}

#[test]
fn a_deadline_that_is_missed_shows_no_room() {
    let spec = "transaction T { deadline 3  on_deadline abort  begin  compute takes 5  commit }";
    for flags in [&[][..], &["--method", "exhaustive"], &["--runs", "5"]] {
        let (status, text) = summary(spec, flags);
        assert!(status == 1 && rows(&text, "response time")[0].contains(" 3 violated"), "{text}");
    }
}

#[test]
fn the_starters_for_control_and_workflow_are_proved_by_analysis() {
    for template in ["control", "workflow"] {
        let spec = String::from_utf8(utran(&["new", "-", "--template", template], "").stdout).unwrap();
        let (status, report) = status_and_json(&utran(&["check", "-", "--json"], &spec));
        let mut judged = report["results"].as_array().unwrap().iter().filter(|it| !it["verdict"].is_null());
        assert!(status == 0 && judged.all(|it| it["method"] == "analytic" && it["possible"] == false), "{report}");
        let [short, all] = [&[][..], &["--all"]].map(|flags| summary(&spec, flags).1);
        assert!(!short.contains("99.9%") && all.contains("99.9%") && short.contains("largest seen"), "{short}{all}");
    }
}

#[test]
fn the_readme_shows_the_default_starter() {
    let shown = include_str!("../../../../README.md").split("```utran").nth(1).unwrap().split("```").next().unwrap();
    let starter = String::from_utf8(utran(&["new", "-"], "").stdout).unwrap();
    assert_eq!(summary(shown, &["--all"]), summary(&starter, &["--all"]));
}
