//! State machines that are read from XMI.

use utran::{Check, Loader, Method, Spec, Verdict};

use crate::common::{fixture, graph_of, without_positions};

const TWIN: &str = "system Crossing
    enum Colour { green, red }
    signal approach(number: 0..2), leave
    class Gate {
      attribute track: 0..2  attribute is_working: bool  link lamp: Light
      machine Motion {
        mailbox 3
        state Up { on approach(number) -> Works { track = number } }
        choice Works { when is_working -> Closed  else -> Broken }
        final Broken
        state Closed {
          entry { lamp.colour = red }  exit { lamp.colour = green }
          on leave -> Up
          region { state Lowering { defer leave  after 4s -> Down }  state Down }
          region { initial -> Again  deep history Again -> Ringing  state Ringing { do { wait 1s  note ding } } }
        }
      }
    }
    class Light { attribute colour: Colour = green }
    object light: Light
    object barrier: Gate { is_working = true  lamp = light }
    environment { send approach(2) to barrier  wait 9s  send leave to barrier }
    invariant warns { barrier in Down implies light.colour == red }";

fn gate(old: &str, new: &str) -> Result<Spec, utran::Error> {
    let model = fixture("xmi/gate.uml");
    assert!(model.contains(old), "{old}");
    Loader::new("gate.uml").load(model.replace(old, new))
}

#[test]
fn a_model_means_what_its_twin_in_text_does() {
    let spec = gate("", "").unwrap();
    assert_eq!(without_positions(&graph_of(spec.to_text())), without_positions(&graph_of(TWIN)));
    assert!(spec.warnings().is_empty());
}

#[test]
fn a_constraint_is_an_invariant() {
    for (entry, verdict) in [("lamp.colour = red", Verdict::Holds), ("track = 0", Verdict::Violated)] {
        let report = gate("lamp.colour = red", entry).unwrap().check(Check::new().method(Method::Exhaustive)).unwrap();
        assert_eq!(report.outcome("invariant/warns").unwrap().verdict(), Some(verdict));
        assert!(report.warnings().is_empty());
    }
}

#[test]
fn what_is_left_out_or_renamed_is_pointed_out() {
    let foreign =
        ("<language>utran</language>\n      <body>barrier", "<language>OCL</language><body>barrier", "left out");
    for (old, new, warning) in [foreign, (r#"name="Ringing""#, r#"name="Down""#, "`Down_2`")] {
        assert!(gate(old, new).unwrap().warnings()[0].message().contains(warning));
    }
}

#[test]
fn a_submachine_is_written_out_in_its_state() {
    let inner = r#"<packagedElement xmi:type="uml:StateMachine" xmi:id="sub" name="Sub"><region xmi:id="sub.top">
        <subvertex xmi:type="uml:State" xmi:id="sub.up" name="Up" $/></region></packagedElement></uml:Model>"#;
    let model = fixture("xmi/gate.uml")
        .replace(r#"xmi:id="up""#, r#"xmi:id="up" submachine="sub""#)
        .replace("</uml:Model>", inner);
    let spec = Loader::new("gate.uml").load(model.replace('$', "")).unwrap();
    assert_eq!(spec.interact(1).unwrap().objects()[0].states, ["Up", "Up_2"]);
    let error = Loader::new("gate.uml").load(model.replace('$', r#"submachine="sub""#)).unwrap_err();
    assert!(error.to_string().contains("a submachine of itself"));
}

#[test]
fn what_cannot_be_run_is_named() {
    let cases = [
        (
            "<language>utran</language>\n            <body>lamp",
            "<language>Java</language><body>lamp",
            "the language `Java`",
        ),
        (r#"kind="choice""#, r#"kind="junction""#, "a junction"),
        (r#"kind="choice""#, r#"kind="fork""#, "a fork"),
        (
            r#"name="leave"/>"#,
            r#"name="leave"><generalization general="approach"/></packagedElement>"#,
            "a generalization",
        ),
        (r#"name="leave"/>"#, r#"name="approach"/>"#, "another signal has this name"),
        (r#"name="track""#, r#"name="track" isStatic="true""#, "no static attributes"),
        (r#"name="Up""#, r#"name="Up" stateInvariant="rule""#, "a state invariant"),
        (r#" isRelative="true""#, "", "an absolute time"),
        ("uml:TimeEvent", "uml:ChangeEvent", "a change event"),
        ("uml:TimeEvent", "uml:AnyReceiveEvent", "any message"),
        (r#"source="closed" target="up""#, r#"kind="local" source="closed" target="down""#, "a local transition"),
        ("<body>is_working</body>", "<body>motor_ok</body>", "the guard `motor_ok`"),
        ("<body>is_working</body>", "<body>maker == 1</body>", "unknown name `maker`"),
        (r#"isActive="true">"#, r#"><generalization xmi:id="g" general="light"/>"#, "a generalization"),
    ];
    for (old, new, complaint) in cases {
        let error = gate(old, new).map(drop).expect_err(complaint).to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

#[test]
fn controllers_are_never_dropped_on_the_way_to_uml() {
    assert!(Spec::parse(TWIN).unwrap().to_uml().unwrap_err().to_string().contains("cannot be written as UML"));
}
