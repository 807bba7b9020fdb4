//! Sequence diagrams and interactive runs.

use crate::common::{status_and_json, utran};

const LIFT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/lift.utran");

fn printed(arguments: &[&str], input: &str) -> (i32, String) {
    let output = utran(arguments, input);
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_script_steps_through_a_design() {
    let script = "\u{feff}send close to door\r\n\r\nwait 1s\r\nundo\r\nstate\r\nquit\r\nnonsense";
    let (status, text) = printed(&["simulate", LIFT, "--interactive"], script);
    assert_eq!(status, 0, "{text}");
    assert!(text.starts_with("lift: Waiting; speed = 0\ndoor: Open\n> send close to door\n"), "{text}");
    assert!(text.contains("door takes close") && text.ends_with("door: Closing\n"), "{text}");
    for (command, complaint) in
        [("send clos to door", "did you mean `close`"), ("send close", "to nobody"), ("fly", "no command")]
    {
        let (status, text) = printed(&["simulate", LIFT, "--interactive"], command);
        assert!(status == 2 && text.contains(complaint), "{text}");
    }
}

#[test]
fn names_stay_text_in_each_notation() {
    let spec = r##"signal "a;b<i>**"  class C { machine { state S } }  object "x\"#y": C  environment { send "a;b<i>**" to "x\"#y" }"##;
    let drawn = |notation| printed(&["simulate", "-", "--diagram", notation], spec).1;
    assert!(drawn("text").contains("|- a;b<i>** "));
    assert!(drawn("plantuml").contains("participant \"x&#34;&#35;y\" as p1\n"));
    assert!(drawn("plantuml").contains("p0 ->> p1 : a&#59;b&#60;i&#62;&#42;&#42;\n"));
    assert!(drawn("mermaid").contains("p0-)p1: a#59;b#60;i#62;#42;#42;\n"));
}

#[test]
fn a_counterexample_that_goes_on_for_ever_says_where_it_starts_to_repeat() {
    let spec = "class C { machine { state A { -> B }  state B { -> D }  state D { -> B } } }  object o: C
                property returns { always eventually o in A }";
    let (status, json) =
        status_and_json(&utran(&["simulate", "-", "--counterexample", "property/returns", "--json"], spec));
    let events = json["timeline"]["events"].as_array().unwrap().iter();
    let circle = events.skip_while(|event| event["kind"] != "circle").filter(|event| event["kind"] == "enter_state");
    let mut entered = Vec::from_iter(circle.map(|event| event["subject"].as_str().unwrap()));
    entered.sort_unstable();
    assert_eq!((status, entered), (0, vec!["B", "D"]));
}
