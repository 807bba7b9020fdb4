//! Small drawn models, as the loader inspects them and the engine runs them.

#[path = "../../../utran-xmi/tests/suite/drawing.rs"]
mod drawing;

use utran::Loader;

use self::drawing::{BEGIN, COMMIT, activity, damaged, model, plain, timing};
use crate::common;

#[test]
fn a_damaged_file_can_be_neither_loaded_nor_inspected() {
    for (bytes, code) in damaged() {
        for error in [Loader::new("m").load(&bytes).unwrap_err(), Loader::new("m").inspect(&bytes).unwrap_err()] {
            assert_eq!(error.diagnostics()[0].code(), code, "{error}");
        }
    }
}

#[test]
fn a_model_that_lacks_one_of_its_files_can_be_inspected_and_loads_with_that_file() {
    let proxy = ["<packagedElement xmi:type='uml:Activity' href='part.uml#T'/>".to_owned(), String::new()];
    let [comment, applied] = timing("T", "relDeadline='5'");
    let comment = comment.replace(" annotatedElement='T'/>", "><annotatedElement href='part.uml#T'/></ownedComment>");
    let main = model(&[proxy, [comment, applied]]);
    assert!(Loader::new("m.uml").inspect(&main).is_ok_and(|inspection| inspection.spec.is_none()));
    assert!(Loader::new("m.uml").files(|_| Ok(model(&[plain()]).into())).load(&main).is_ok());
}

#[test]
fn inspection_tells_the_tool_and_who_uses_what() {
    for (dialect, tool) in [
        ("papyrus.uml", "Papyrus"),
        ("rsa.emx", "IBM RSA"),
        ("magicdraw.mdxml", "MagicDraw or Cameo"),
        ("ea.xmi", "Enterprise Architect"),
    ] {
        let inspection = Loader::new(dialect).inspect(common::fixture_bytes(&format!("xmi/boiler-{dialect}"))).unwrap();
        let uml = inspection.uml.unwrap();
        let uses = inspection.spec.unwrap().data_uses();
        assert_eq!((uml.tool.as_str(), uml.activities, uml.recognised["Transaction"]), (tool, 5, 4));
        let read = uses.iter().filter(|used| used.reads).map(|used| format!("{} {}", used.actor, used.data));
        assert_eq!(Vec::from_iter(read), ["Manœuvre d1", "Manœuvre d2", "Manœuvre d3"]);
    }
    // Ids that the design does not depend on are listed, and stop nothing.
    let untidy = model(&[
        plain(),
        ["<ownedComment xmi:id='twice' annotatedElement='gone'/><ownedComment xmi:id='twice'/>".into(), String::new()],
    ]);
    let inspection = Loader::new("m.uml").inspect(&untidy).unwrap();
    assert_eq!((inspection.diagnostics.len(), inspection.spec.map(|spec| spec.warnings().len())), (2, Some(0)));
}

#[test]
fn a_duration_can_be_an_expression_of_variables() {
    let misses = |b: &str| {
        let scope =
            "<U:RTDBMSScope base_Package='M' Sched='Priority'><const>a = 2</const><const>b = 1</const></U:RTDBMSScope>";
        let transaction =
            activity("T", "Transaction tid='1'", &[BEGIN, "WriteOP did='1' execTime='(expr=$a*$b,unit=ms)'", COMMIT]);
        let model = model(&[transaction, timing("T", "relDeadline='(6,ms)'"), [String::new(), scope.into()]]);
        let report = Loader::new("m.uml").set("b", b).load(model).unwrap().check(utran::Check::new().runs(1)).unwrap();
        report.outcome("deadline/T").unwrap().count()
    };
    assert_eq!([misses("3"), misses("3.5")], [0, 1]);
}
