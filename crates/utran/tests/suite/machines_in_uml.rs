//! How state machines that are read from XMI run.

use utran::{Check, Loader, Method, Spec, Verdict};

use crate::common::fixture;

fn gate(old: &str, new: &str) -> Result<Spec, utran::Error> {
    let model = fixture("xmi/gate.uml");
    assert!(model.contains(old), "{old}");
    Loader::new("gate.uml").load(model.replace(old, new))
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
