//! Claims about runs, the runs that answer them, and the graph of all.

use utran_nets::Options;

use crate::{EFFORT, findings, fixture, load, load_with, verdict, word};

#[test]
fn the_false_claim_of_the_paper_gets_a_run_in_which_somebody_is_always_inactive() {
    let options = Options {
        settings: vec![("MANAGERS".into(), "3".into())],
        shown: vec!["inactive".into()],
        ..Options::default()
    };
    let net = load_with(&fixture("database-managers.pn"), &options);
    let found = findings(
        &net,
        &["<> place inactive equals empty", "E<> place inactive equals empty", "[] <> place waiting equals empty"],
    );
    assert_eq!(Vec::from_iter(found.iter().map(word)), ["violated", "holds", "holds"]);
    let lasso = found[0].trace.as_ref().unwrap();
    assert_eq!((lasso.repeats_from, lasso.steps.len(), &lasso.initial), (Some(0), 6, &lasso.last));
    assert!(lasso.steps.iter().all(|step| step.places.len() == 1 && !step.places["inactive"].is_empty()));
    assert!(found[1].trace.as_ref().unwrap().last.is_empty());
}

#[test]
fn a_waiting_client_is_served_only_under_strong_fairness_to_each() {
    let served = |own: &str, shared: &str| {
        let net = load(&format!(
            "typedef id[2] Client; place idle Client: Client c: c; place asking Client; place served Client;
             place desk struct {{}}: {{}};
             trans ask in {{ idle: c; }} out {{ asking: c; }};
             trans serve in {{ asking: c; desk: {{}}; }} out {{ served: c; }} {own};
             trans leave in {{ served: c; }} out {{ idle: c; desk: {{}}; }}; {shared}"
        ));
        verdict(&net, "Client c && [] (c subset place asking => <> c subset place served)")
    };
    assert_eq!(served("strongly_fair Client d: d == c", ""), "holds");
    assert_eq!(served("", "strongly_fair Client d: trans serve: c == d;"), "holds");
    assert_eq!(served("weakly_fair Client d: d == c", ""), "violated");
    assert_eq!(served("strongly_fair true", ""), "violated");
    assert_eq!(served("", "strongly_fair Client d: trans serve: c == d || trans leave;"), "violated");
    assert_eq!(served("", ""), "violated");
}

#[test]
fn weak_fairness_ends_a_wait_for_what_stays_enabled() {
    let net = |fairness| load(&format!("place p bool: true; trans idle; trans go in {{ p: true; }} {fairness};"));
    assert_eq!(verdict(&net("weakly_fair true"), "<> place p equals empty"), "holds");
    assert_eq!(verdict(&net(""), "<> place p equals empty"), "violated");
    let many = net("weakly_fair char c: true");
    assert_eq!(verdict(&many, "<> place p equals empty"), "the net has more than 60 sets of bindings");
}

#[test]
fn a_set_that_reaches_a_transition_twice_is_one_set() {
    let net = load(
        "place p bool: true; place done bool; trans :fair weakly_fair true;
         trans finish: fair: fair in { p: true; } out { done: true; };
         trans other strongly_fair true in { done: false; }; trans flip in { p: x; } out { p: !x; };",
    );
    assert_eq!(verdict(&net, "<> true subset place done"), "violated");
}

#[test]
fn a_run_that_ends_stays_where_it_is() {
    let net =
        load("place p unsigned: 0; trans up in { p: x; } out { p: x + 1; } gate x < 2; prop top: 2 subset place p;");
    for (query, expected) in [
        ("<> [] top", "holds"),
        ("[] <> enabled up", "violated"),
        ("() () () () (top && deadlock)", "holds"),
        ("() top", "violated"),
        ("enabled up until top", "holds"),
        ("!top until false", "violated"),
        ("top release (enabled up ^^ top)", "holds"),
        ("top release !top", "violated"),
        ("(<> top) <=> ([] top)", "violated"),
        ("!top", "holds"),
        ("top", "violated"),
        ("A[] top || enabled up", "holds"),
        ("A<> top && enabled up", "violated"),
        ("E<> 3 subset place p", "violated"),
    ] {
        assert_eq!(verdict(&net, query), expected, "{query}");
    }
}

#[test]
fn a_graph_is_browsed_and_written() {
    let net = load(r#"place "a\"b" (1) bool: false; trans flip in { "a\"b": x; } out { "a\"b": !x; } hide x;"#);
    let folder = tempfile::tempdir().unwrap();
    for storage in [utran_nets::Storage::Memory, utran_nets::Storage::Disk(folder.path().into())] {
        let mut graph = net.explore(&utran_nets::Effort { storage, ..EFFORT }).unwrap().graph.unwrap();
        assert_eq!(graph.tokens(1).unwrap()["a\"b"], "true");
        assert_eq!((graph.predecessors(1).unwrap()[0].1, graph.run_to(1).unwrap().steps.len()), (0, 1));
        let mut aut = Vec::new();
        let mut dot = Vec::new();
        graph.write_aut(&mut aut).and_then(|()| graph.write_dot(&mut dot)).unwrap();
        assert_eq!(String::from_utf8(aut).unwrap(), "des (0, 2, 2)\n(0, \"flip (x = false)\", 1)\n(1, i, 0)\n");
        assert!(
            String::from_utf8(dot)
                .unwrap()
                .contains("1 [label=\"@1\\na\\\"b: true\"];\n  1 -> 0 [label=\"flip (x = true)\"];")
        );
    }
}

#[test]
fn every_arc_of_a_large_graph_ends_at_the_marking_that_it_makes() {
    let net = load("typedef unsigned (0..2999) N; place p (1) N: 0; trans t in { p: x; } out { p: +x; };");
    let mut graph = net.explore(&EFFORT).unwrap().graph.unwrap();
    for state in 0..3000 {
        assert_eq!(
            (graph.tokens(state).unwrap()["p"].parse(), graph.successors(state).unwrap()[0].1),
            (Ok(state), (state + 1) % 3000)
        );
    }
}
