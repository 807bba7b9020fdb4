//! Checks that choose their own number of runs, and that are stopped and resumed.

use utran::{CancelToken, Check, Checkpoint, Error, Loader, Method, Report, Spec, Sweep, Verdict};

/// This design misses its deadline with the probability 0.01.
const SELDOM: &str = "transaction T { deadline 99  begin compute takes 0..100 commit }";

fn requiring(percent: &str) -> Spec {
    Spec::parse(&format!("{SELDOM} check {{ require deadline/T {percent}% }}")).unwrap()
}

/// Returns the report and the last checkpoint of a check that is cancelled once it has made more than this many runs.
fn stopped(spec: &Spec, check: Check, runs: u64) -> (Report, Checkpoint) {
    let cancel = CancelToken::new();
    let mut last = None;
    let check = check.cancel_with(&cancel).on_checkpoint(|checkpoint| last = Some(checkpoint));
    let report = spec.check(check.on_progress(|progress| {
        if progress.done() > runs {
            cancel.cancel();
        }
    }));
    (report.unwrap(), last.unwrap())
}

#[test]
fn an_open_requirement_goes_on_until_it_is_decided_or_given_up() {
    let checked = |percent, check| requiring(percent).check(check).map(|report| (report.verdict(), report.runs()));
    assert_eq!(checked("90", Check::new()).unwrap(), (Verdict::Holds, 5_296));
    assert_eq!(checked("99.99999", Check::new()).unwrap(), (Verdict::Violated, 5_296));
    assert!(matches!(checked("98.8", Check::new()), Ok((Verdict::Holds, 5_297..100_000))));
    assert!(matches!(checked("99.2", Check::new()), Ok((Verdict::Violated, 5_297..100_000))));
    assert_eq!(checked("99", Check::new()).unwrap(), (Verdict::Undecided, 100_000));
    assert_eq!(checked("99", Check::new().max_runs(7_777)).unwrap(), (Verdict::Undecided, 7_777));
    assert_eq!(checked("90", Check::new().runs(9_999)).unwrap(), (Verdict::Holds, 9_999));
}

#[test]
fn a_width_is_reached_at_the_same_run_on_any_number_of_threads() {
    let report = |threads| Spec::parse(SELDOM).unwrap().check(Check::new().width(0.004).threads(threads)).unwrap();
    let one = report(1);
    let outcome = report(7).outcomes()[0].clone();
    assert!(one.is_sequential() && one == report(7));
    assert!(outcome.low() < 0.01 && 0.01 < outcome.high(), "{outcome:?}");
    assert!((0.0038..=0.004).contains(&(outcome.high() - outcome.low())), "{outcome:?}");
}

#[test]
fn a_probe_stops_as_soon_as_its_verdict_is_known() {
    let runs = |requirement: &str, check| {
        let text = format!("const D = 1 {} check {{ {requirement} }}", SELDOM.replace("99", "D"));
        let probes = Loader::new("spec").find(text, "D", "1..100:99", check).unwrap().probes;
        assert_eq!([probes[0].verdict, probes[1].verdict], [Verdict::Violated, Verdict::Holds]);
        [probes[0].runs, probes[1].runs]
    };
    assert!(matches!(runs("", Check::new()), [1, 0]));
    assert!(matches!(runs("require 90%", Check::new().method(Method::Statistical)), [1..20, 50..100]));
    assert!(matches!(runs("require 90%", Check::new().runs(1_000)), [100..200, 1_000]));
}

#[test]
fn a_resumed_check_has_the_result_that_it_would_have_had() {
    let spec = requiring("98");
    let check = || Check::new().method(utran::Method::Statistical).width(0.0012);
    let (part, checkpoint) = stopped(&spec, check().threads(1), 0);
    assert!(!part.is_complete() && part.verdict() == Verdict::Undecided);
    let whole = spec.check(check()).unwrap();
    let checkpoint = Checkpoint::from_bytes(&checkpoint.to_bytes()).unwrap();
    let (resumed, last) = stopped(&spec, check().threads(3).resume(checkpoint), u64::MAX);
    assert!(whole.verdict() == Verdict::Holds && resumed == whole);
    assert!(stopped(&spec, check().resume(last), 0).0 == whole, "nothing was left to cancel");
}

#[test]
fn a_checkpoint_of_anything_else_is_refused() {
    let spec = requiring("98");
    let check = || Check::new().runs(10);
    let (_, checkpoint) = stopped(&spec, check(), u64::MAX);
    let message = |error: Error| error.diagnostics()[0].message().to_owned();
    let refusal = |spec: &Spec, check: Check| message(spec.check(check.resume(checkpoint.clone())).unwrap_err());
    assert!(refusal(&Spec::parse(&spec.to_text().replace("100", "101")).unwrap(), check()).contains("another model"));
    assert!(refusal(&spec, check().seed(2)).contains("the seed 1"));
    assert!(refusal(&requiring("97"), check()).contains("another model"));
    for check in [check().runs(11), check().confidence(0.9)] {
        assert!(refusal(&spec, check).contains("another rule"));
    }
    let bytes = checkpoint.to_bytes();
    for position in 0..bytes.len() {
        let flipped = [&bytes[..position], &[bytes[position] ^ 1], &bytes[position + 1..]].concat();
        assert!(Checkpoint::from_bytes(&flipped).is_err() && Checkpoint::from_bytes(&bytes[..position]).is_err());
    }
    let sweep = Loader::new("spec").sweep(SELDOM, &Sweep::new().vary("cpus", "1"), check().resume(checkpoint));
    assert!(message(sweep.unwrap_err()).contains("single check"));
}
