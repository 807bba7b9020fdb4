//! Seeded property tests of the search against simulation, on random designs.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use utran::proof::Accuracy;
use utran::{CancelToken, Check, Method, Report, Spec, Verdict};

use crate::common::random::{config, small_specs};

const MEMORY: u64 = 50_000_000;

#[test]
#[ignore = "it is in `cargo xtask slow`"]
fn nothing_that_is_proved_happens_in_a_run() {
    let mut runner = TestRunner::new(config(40));
    let proofs = Cell::new(0);
    let outcome = runner.run(&small_specs(), |text| {
        let spec = Spec::parse(&text).unwrap();
        let searched = spec.check(Check::new().method(Method::Exhaustive).memory_limit(MEMORY)).unwrap();
        let simulated = spec.check(Check::new().runs(300)).unwrap();
        for seen in simulated.outcomes().iter().filter(|outcome| outcome.count() > 0) {
            prop_assert_ne!(searched.outcome(seen.id()).unwrap().is_possible(), Some(false), "{}", seen.id());
        }
        for worst in searched.proof().unwrap().worst_responses.iter().filter(|it| it.accuracy != Accuracy::MoreThan) {
            let margins = simulated.margins().actors.iter().find(|it| it.name == worst.actor).unwrap();
            prop_assert!(margins.response.iter().all(|response| response.max <= worst.time), "{:?}", worst);
        }
        proofs.set(proofs.get() + u32::from(searched.outcomes().iter().any(|it| it.is_possible() == Some(false))));
        Ok(())
    });
    outcome.unwrap();
    assert!(2 * proofs.get() > runner.config().cases, "only {} designs have a proof to test", proofs.get());
}

/// The short horizon keeps most events out of the runs, so that only a search can tell of them.
#[test]
#[ignore = "it is in `cargo xtask slow`"]
fn a_default_check_passes_nothing_that_a_search_finds_wherever_it_is_stopped() {
    let mut runner = TestRunner::new(config(30));
    let [finished, stopped, unseen] = [0; 3].map(Cell::new);
    let cases = (small_specs(), 1..12, 0.0..1.0);
    let outcome = runner.run(&cases, |(text, horizon, moment)| {
        let spec = Spec::parse(&text.replace("horizon 200", &format!("horizon {horizon}"))).unwrap();
        let searched = spec.check(Check::new().method(Method::Exhaustive).memory_limit(MEMORY)).unwrap();
        finished.set(finished.get() + u32::from(searched.proof().unwrap().is_complete));
        if searched.verdict() != Verdict::Violated {
            return Ok(());
        }
        let (whole, moments) = stopped_at(&spec, u64::MAX);
        let (part, _) = stopped_at(&spec, (moment * moments as f64) as u64);
        stopped.set(stopped.get() + u32::from(!part.is_complete()));
        for found in searched.outcomes().iter().filter(|outcome| outcome.verdict() == Some(Verdict::Violated)) {
            for outcome in [&whole, &part].into_iter().filter_map(|report| report.outcome(found.id())) {
                prop_assert_ne!(outcome.verdict(), Some(Verdict::Holds), "{:?}", outcome);
            }
            unseen.set(unseen.get() + u32::from(whole.outcome(found.id()).is_some_and(|outcome| outcome.count() == 0)));
        }
        Ok(())
    });
    outcome.unwrap();
    let cases = runner.config().cases;
    assert!(finished.get() >= cases / 2, "only {finished:?} of {cases} searches have finished");
    assert!(stopped.get() >= cases / 6, "only {stopped:?} checks were stopped before their end");
    assert!(unseen.get() >= cases / 6, "runs have missed only {unseen:?} of the events that were found");
}

/// Cancels a default check at one of its reports of progress. Returns its report, and how many reports of progress
/// there were.
fn stopped_at(spec: &Spec, moment: u64) -> (Report, u64) {
    let cancel = CancelToken::new();
    let mut moments = 0;
    let check = Check::new().memory_limit(MEMORY).cancel_with(&cancel).on_progress(|_| {
        if moments == moment {
            cancel.cancel();
        }
        moments += 1;
    });
    let report = spec.check(check).unwrap();
    (report, moments)
}
