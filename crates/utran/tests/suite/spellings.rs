//! The same spec in other encodings, and with other spellings of its names and numbers.

use utran::{Check, Error, Loader, Simulation, Spec, Target};

use crate::common::utf_16;

const SPEC: &str = "data x  transaction T { deadline 10ms  begin  write x takes 5ms  commit }\n";
const COMPOSED: &str = "caf\u{e9}";
const DECOMPOSED: &str = "cafe\u{301}";

fn listing(loaded: Result<Spec, Error>) -> String {
    loaded.unwrap().compile(Target::Smc).unwrap().to_string()
}

/// The code and the line of the first error.
fn cause<T: std::fmt::Debug>(result: Result<T, Error>) -> (String, Option<usize>) {
    let error = result.unwrap_err();
    (error.diagnostics()[0].code().into(), error.diagnostics()[0].line())
}

#[test]
fn bytes_of_another_encoding_matter_only_outside_comments() {
    let load = |more: &[u8]| Loader::new("spec").load([SPEC.as_bytes(), more].concat());
    assert_eq!(listing(load(b"// 5 \xb5s caf\xe9")), listing(load(b"")));
    for more in [&b"data caf\xe9"[..], b"data \"caf\xe9\"", b"const C = 5\xb5s"] {
        assert_eq!(cause(load(more)), ("encoding".into(), Some(2)));
    }
}

#[test]
fn a_pattern_file_is_decoded_as_a_spec_is() {
    let load = |patterns: &[u8]| Loader::new("spec").pattern_file("own.pattern", patterns).load(SPEC);
    assert!(load(b"// caf\xe9\npattern after_commit() {}").is_ok());
    assert!(load(&utf_16("pattern after_commit() {}")).is_ok());
    assert_eq!(cause(load(b"\npattern caf\xe9() {}")), ("encoding".into(), Some(2)));
}

#[test]
fn utf_16_is_read_if_it_has_its_mark() {
    let loader = Loader::new("spec");
    assert_eq!(listing(loader.load(utf_16(SPEC))), listing(loader.load(SPEC)));
    assert_eq!(cause(loader.load(&utf_16(SPEC)[2..])).0, "encoding");
}

#[test]
fn formatting_refuses_to_lose_a_byte() {
    let loader = Loader::new("spec");
    assert_eq!(cause(loader.format(b"data  x\n// caf\xe9\n")), ("encoding".into(), Some(2)));
    assert_eq!(loader.format("data  x // \u{fffd}").unwrap(), "data x // \u{fffd}\n");
    assert_eq!(loader.format(utf_16("data  x // caf\u{e9}")).unwrap(), "data x // caf\u{e9}\n");
}

#[test]
fn a_name_is_the_same_however_its_accents_are_typed() {
    for (declared, used) in [(COMPOSED, DECOMPOSED), (DECOMPOSED, COMPOSED)] {
        let text = format!(
            r#"const {declared} = 1  data "{declared}s"  check {{ require deadline/{used}_T 50% }}
               transaction {declared}_T {{ deadline 2  begin  write {used}s takes {used}  commit }}"#
        );
        let spec = Loader::new("spec").set(used, "3").load(&text).unwrap();
        let report = spec.check(Check::new().runs(9)).unwrap();
        assert_eq!(report.outcome(&format!("deadline/{used}_T")).unwrap().count(), 9);
        assert!(spec.simulate(&Simulation::new().actor(format!("{used}_T")).item(format!("{used}s"))).is_ok());
        assert_eq!(cause(Loader::new("spec").set("cafe", "3").load(&text)).0, "unknown-name");
    }
    assert_eq!(cause(Spec::parse(&format!("data {COMPOSED} data {DECOMPOSED} {SPEC}"))).0, "duplicate");
}

#[test]
fn exponents_and_groups_of_digits_are_read_outside_the_text_and_in_uml() {
    let plain = listing(Loader::new("spec").horizon("1s").load(SPEC));
    let spelled = Loader::new("spec").load(SPEC.replace("10ms", "10_000us").replace("5ms", "5e-3s")).unwrap();
    let model = spelled.to_uml().unwrap();
    assert_eq!(listing(Loader::new("spec").horizon("1e3ms").load(spelled.to_text())), plain);
    for model in [model.replace("(expr=10_000us)", "(value=10_000,unit=us)"), model] {
        assert!(Loader::new("model").load(model).unwrap().to_text().replace('_', "").contains("deadline 10000us"));
    }
}
