//! The commands, on Petri nets.

use crate::common::{status_and_json, utran};
use serde_json::json;

const PHILOSOPHERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/philosophers.pn");

fn text(arguments: &[&str], input: &str) -> (i32, String) {
    let output = utran(arguments, input);
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_net_is_counted_and_unfolded() {
    let folder = tempfile::tempdir().unwrap();
    let [flat, graph] = ["flat.pnml", "graph.aut"].map(|name| folder.path().join(name).display().to_string());
    assert_eq!(text(&["convert", PHILOSOPHERS, "-D", "POLITE", "--coverable", "-o", &flat], ""), (0, String::new()));
    for (arguments, expected) in [(&[PHILOSOPHERS], json!([14, 27, true])), (&[&flat], json!([13, 24, false]))] {
        let (status, found) =
            status_and_json(&utran(&[&["explore", "--json", "--graph", &graph], &arguments[..]].concat(), ""));
        assert_eq!((status, json!([found["states"], found["arcs"], found["deadlock"]])), (0, expected));
    }
    assert!(std::fs::read_to_string(graph).unwrap().starts_with("des (0, 24, 13)\n(0, \"sit (s = 1)\", 1)\n"));
}

#[test]
fn the_status_tells_verdicts_faults_and_doubts_apart() {
    let folder = tempfile::tempdir().unwrap();
    let net = folder.path().join("net.pn");
    let queries = folder.path().join("queries.txt");
    std::fs::write(&net, "place p unsigned (0..1): 0;\ntrans up in { p: x; } out { p: x + 1; };").unwrap();
    std::fs::write(&queries, "// Nobody starves.\r\n\r\n[] !deadlock\r\n").unwrap();
    let (status, fault) = status_and_json(&utran(&["explore", "--json", net.to_str().unwrap()], ""));
    assert_eq!(
        (status, &fault["diagnostics"][0]["line"], &fault["fault"]["steps"][0]["binding"]),
        (2, &json!(2), &json!({"x": "0"}))
    );
    for (flags, status, verdict) in
        [(&[][..], 1, "violated"), (&["-DPOLITE"], 0, "holds"), (&["-DPOLITE", "--lossy"], 3, "undecided")]
    {
        let arguments = [&["query", "--json", PHILOSOPHERS, "--queries", queries.to_str().unwrap()], flags].concat();
        let (found, answers) = status_and_json(&utran(&arguments, ""));
        assert_eq!((found, &answers["results"][0]["verdict"]), (status, &json!(verdict)));
    }
}

#[test]
fn a_net_is_stepped_through() {
    let (status, session) =
        text(&["simulate", PHILOSOPHERS, "--interactive", "--show", "hungry"], "2\nundo\n1\n1\n1\n7\n");
    assert!(
        session.contains("> 2\nfired sit (s = 2)\n     hungry: 2\n 1 sit (s = 1)\n 2 sit (s = 3)\n 3 eat (s = 2)\n"),
        "{session}"
    );
    assert!(
        session.contains("hungry: 1, 2, 3\nNothing can fire.\n> 7\nerror[usage]: there is no binding 7"),
        "{session}"
    );
    assert_eq!(status, 2);
}

#[test]
fn a_stored_graph_is_browsed() {
    let folder = tempfile::tempdir().unwrap();
    let explore = ["explore", PHILOSOPHERS, "--show", "hungry", "--disk", folder.path().to_str().unwrap(), "--browse"];
    let [first, again] = [(); 2].map(|()| text(&explore, "@1\nfrom\nrun\nback\n"));
    assert!(first.1.contains("> @1\n@1\n     hungry: 1\n  to @4 by sit (s = 2)\n"), "{}", first.1);
    assert!(first.1.contains("> from\n  from @0 by sit (s = 1)\n"), "{}", first.1);
    assert_eq!((first.0, &first), (0, &again));
}

#[test]
fn flags_and_commands_for_another_kind_of_input_are_refused() {
    for (arguments, message) in [
        (&["check", PHILOSOPHERS][..], "is a Petri net"),
        (&["query", PHILOSOPHERS, "true", "--runs", "5"], "`--runs` is not for Petri nets"),
        (&["query", PHILOSOPHERS, "true", "--method", "analytic"], "`--method analytic` is not for Petri nets"),
        (&["query", PHILOSOPHERS], "there is nothing to answer"),
        (&["explore", PHILOSOPHERS, "-D", "POLIT"], "did you mean `POLITE`?"),
        (&["explore", PHILOSOPHERS, "--set", "SEAT=4"], "did you mean `SEATS`?"),
        (&["explore", "-", "--browse"], "`--browse` is for Petri nets"),
    ] {
        let (status, output) = text(arguments, "");
        assert!(status == 2 && output.contains(message), "{output}");
    }
}
