//! What users read when something is wrong that the parser cannot see.

use utran::{Check, Error, Loader, Spec, Target};

use crate::common;

fn error(text: &str) -> Error {
    Spec::parse(text).and_then(|spec| spec.check(Check::new().runs(1))).expect_err(text)
}

#[test]
fn a_mistake_that_shows_only_in_the_model_has_its_code_and_cause() {
    let body = |steps: &str| {
        format!("data x  data r[1..3]  transaction Ok {{ begin read x commit }}  transaction T {{ {steps} }}")
    };
    let cases = [
        (body("on_abort rollback then retry 9999999  begin abort"), "run", "starts T again and again"),
        (body("on_abort rollback then retry after 1  begin abort"), "run", "has not ended"),
        (body("period 100000000000  begin delay 0..0.01 commit"), "limit", "horizon is too long"),
    ];
    for (text, code, cause) in cases {
        let error = error(&text);
        let found = error.diagnostics().iter().find(|found| found.code() == code && found.message().contains(cause));
        assert!(found.is_some_and(|found| !found.hint().is_empty()), "{text}: {error:?}");
    }
}

#[test]
fn a_burst_beyond_the_room_that_was_made_is_an_error_and_no_verdict() {
    for (attribute, cause) in
        [("jitter 0..5", "held back by `jitter`"), ("queue 0 deadline 5 for 1 of 10 jobs", "tolerant deadline")]
    {
        let text = format!(
            "transaction T {{ interarrival histogram(9999 => 0..0.02, 1 => 50000) offset 0 workers 2 {attribute}
               begin choose {{ 1 => {{ delay 6 }} 50 => {{ delay 0.025 }} }} commit }} check {{ horizon 100000 }}"
        );
        let error = error(&text);
        assert!(error.diagnostics()[0].message().contains(cause), "{error}");
    }
}

#[test]
fn a_bom_and_crlf_change_nothing() {
    let text = common::fixture("vehicle.utran");
    let listing =
        |bytes: &[u8]| Loader::new("v").load(bytes).map(|spec| spec.compile(Target::Smc).unwrap().to_string());
    assert_eq!(
        listing(format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes()).unwrap(),
        listing(text.as_bytes()).unwrap()
    );
}

#[test]
fn overrides_are_checked_like_the_text() {
    let load =
        |loader: Loader| loader.load(common::fixture("tank.utran")).map_err(|error| error.diagnostics()[0].clone());
    assert!(load(Loader::new("t").set("SAMPLNG", "1ms")).unwrap_err().hint().contains("`SAMPLING`"));
    assert_eq!(load(Loader::new("t").set("SAMPLING", "1ms }")).unwrap_err().file(), Some("the value set for SAMPLING"));
    assert_eq!(load(Loader::new("t").horizon("5")).unwrap_err().code(), "unit");
    assert!(load(Loader::new("t").set("SAMPLING", "20 ms").horizon("5s")).is_ok());
}
