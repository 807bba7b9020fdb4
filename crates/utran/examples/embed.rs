//! Builds a spec in code, checks it with progress and a way to cancel, and exports it.

#![allow(clippy::print_stdout)]

use std::time::{Duration, Instant};

use utran::build::{Recovery, Steps, System, Transaction};
use utran::{CancelToken, Check, Error, Target};

fn main() -> Result<(), Error> {
    let ms = Duration::from_millis;
    let sample = Steps::begin().write("level").takes(ms(1)..=ms(2)).commit();
    let control = Steps::begin().read("level").takes(ms(1)).compute(ms(4)..=ms(9)).delay(ms(0)..=ms(8)).commit();
    let spec = System::new("Tank")
        .database("concurrency", "two_phase_locking_hp")
        .data("level", Some(ms(25)))
        .transaction(Transaction::new("Sample", sample).period(ms(20)).deadline(ms(20)).priority(2))
        .transaction(
            Transaction::new("Control", control)
                .period(ms(50))
                .deadline(ms(40))
                .on_abort(None, Recovery::retry(None, None)),
        )
        .build()?;

    // A tool would hand a clone of the token to its Stop button.
    let cancel = CancelToken::new();
    let start = Instant::now();
    let report = spec.check(Check::new().cancel_with(&cancel).on_progress(|progress| {
        if progress.done() < progress.total() && start.elapsed() > Duration::from_secs(10) {
            cancel.cancel();
        }
    }))?;
    for (outcome, verdict) in report.outcomes().iter().filter_map(|it| Some((it, it.verdict()?))) {
        println!("{:<26} {verdict:<10} at most {:.4}", outcome.id(), outcome.high());
    }

    let xml = spec.compile(Target::Smc)?.to_uppaal_xml()?;
    println!("The UPPAAL model has {} bytes.", xml.len());
    Ok(())
}
