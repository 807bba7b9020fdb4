//! The library as an embedder uses it.

use std::time::Duration;

use utran::build::{Cause, Event, Item, Recovery, Sequence, Steps, System, Time, Transaction};
use utran::{CancelToken, Check, Error, Model, Report, Spec, Target, Verdict};

use crate::common;

fn tank() -> Spec {
    Spec::parse(&common::fixture("tank.utran")).unwrap()
}

#[test]
fn models_and_results_cross_threads() {
    fn shared<T: Send + Sync + 'static>(value: T) -> T {
        value
    }
    let (spec, token): (Spec, CancelToken) = shared((tank(), CancelToken::new()));
    let work = move || -> Result<(Model, Report), Error> {
        Ok((spec.compile(Target::Smc)?, spec.check(Check::new().runs(9).cancel_with(&token))?))
    };
    assert_eq!(shared(std::thread::spawn(work).join().unwrap()).unwrap().1.runs(), 9);
}

#[test]
fn the_seed_decides_the_result_and_the_threads_do_not() {
    let report = |seed, threads| tank().check(Check::new().runs(3_000).seed(seed).threads(threads)).unwrap();
    assert_eq!(report(1, 1), report(1, 5));
    assert_ne!(report(1, 1).outcomes(), report(2, 1).outcomes());
}

#[test]
fn by_default_there_are_enough_runs_for_the_strictest_requirement() {
    let checked = |check: &str| {
        let report = Spec::parse(&format!("transaction T {{ begin commit }} check {{ {check} }}"))
            .unwrap()
            .check(Check::new().method(utran::Method::Statistical))
            .unwrap();
        (report.runs(), report.verdict())
    };
    assert_eq!(checked(""), (5_296, Verdict::Holds));
    assert_eq!(checked("confidence 95%"), (3_688, Verdict::Holds));
    assert!(matches!(checked("require 99.99%"), (46_050..=52_981, Verdict::Holds)));
    assert_eq!(checked("require 100%"), (5_296, Verdict::Undecided));
}

#[test]
fn a_cancelled_check_keeps_its_violations_and_claims_nothing_else() {
    let cancel = CancelToken::new();
    let mut seen = Vec::new();
    let check = Check::new().runs(1_000_000_000).cancel_with(&cancel).on_progress(|progress| {
        seen.push(progress.done());
        if progress.done() > 500 {
            cancel.cancel();
        }
    });
    let report = tank().check(check).unwrap();
    assert!(seen.is_sorted() && seen.last() == Some(&report.runs()) && report.runs() < report.planned_runs());
    let verdicts = ["freshness/Control/level", "deadline/Control"].map(|id| report.outcome(id).unwrap().verdict());
    assert_eq!(verdicts, [Some(Verdict::Violated), Some(Verdict::Undecided)]);
}

#[test]
fn senseless_options_are_errors() {
    let new = Check::new;
    let of_runs = [new().runs(0), new().max_runs(0), new().width(0.0), new().runs(9).width(0.1), new().threads(0)];
    for check in of_runs.into_iter().chain([new().confidence(1.0), new().confidence(f64::NAN), new().indifference(0.1)])
    {
        assert_eq!(tank().check(check).unwrap_err().diagnostics()[0].code(), "usage");
    }
}

#[test]
fn a_built_spec_is_the_one_that_its_text_would_be() {
    let text = r#"system "A \"b\""
        database { concurrency two_phase_locking_hp  cpus 2  undo takes 1ms..2ms }
        data x { valid_for 9ms }  data r[1..4]  consistent x, r[2] within 7ms
        transaction T {
          on_abort(user) compensate C deferred  on_abort rollback then retry 2 after 1ms + exponential(2ms)  read_locks short
          begin  pick i in zipf(1..4, 0.9)  read r[i] takes 1ms valid_for 3ms  read x  write r[any]
          choose { 3 => { commit takes triangular(1ms, 2ms, 4ms) }  1 => { delay histogram(1 => 0..1ms)  abort } }
        }
        compensation C { begin compute takes 1500us commit }
        sequence S { period 20ms  offset 1ms  deadline 9ms  on_deadline abort  priority -1  queue 3  copies 2  recover_within 4ms  run T  delay 1ms  run T }
        forbid F { S reads x then another S writes r[1] then S commits }
        forbid G { T aborts and C commits }
        check { horizon 1s  require deadline/S 99.5%  require 90% }"#;
    let ms = Duration::from_millis;
    let ends = [
        (3, Steps::default().commit().takes(Time::triangular(ms(1), ms(2), ms(4)))),
        (1, Steps::default().delay(Time::histogram([(1, ms(0)..=ms(1))])).abort()),
    ];
    let steps = Steps::begin().pick("i", 1..=4, 0.9).read(Item::picked("r", "i")).takes(ms(1)).valid_for(ms(3));
    let transaction = Transaction::new("T", steps.read("x").write(Item::any("r")).choose(ends))
        .on_abort(Some(Cause::User), Recovery::compensate_deferred("C"))
        .on_abort(None, Recovery::retry(Some(2), Some(Time::exponential(ms(2)).plus(ms(1)))))
        .read_locks("short");
    let sequence = Sequence::new("S")
        .period(ms(20))
        .offset(ms(1))
        .deadline(ms(9))
        .abort_on_deadline()
        .priority(-1)
        .queue(3)
        .copies(2);
    let built = System::new("A \"b\"")
        .database("concurrency", "two_phase_locking_hp")
        .cpus(2)
        .undo_takes(ms(1)..=ms(2))
        .data("x", Some(ms(9)))
        .array("r", 1..=4, None)
        .consistent([Item::from("x"), ("r", 2).into()], ms(7))
        .transaction(transaction)
        .compensation(Transaction::new("C", Steps::begin().compute(Duration::from_micros(1500)).commit()))
        .sequence(sequence.recover_within(ms(4)).run("T").delay(ms(1)).run("T"))
        .forbid_in_order("F", [Event::reads("S", "x"), Event::writes("S", ("r", 1)).by_another(), Event::commits("S")])
        .forbid_together("G", [Event::aborts("T"), Event::commits("C")])
        .horizon(ms(1000))
        .require(Some("deadline/S"), 99.5)
        .require(None, 90.0);
    let meaning = |spec: Spec| {
        (spec.compile(Target::Smc).unwrap().to_string(), spec.check(Check::new().runs(20)).unwrap().margins().clone())
    };
    assert!(meaning(built.build().unwrap()) == meaning(Spec::parse(text).unwrap()));
    assert_eq!(
        System::new("S").database("cpus 2 } data x { valid_for", "1").build().unwrap_err().diagnostics()[0].code(),
        "syntax"
    );
}

#[test]
fn a_built_workload_is_the_one_that_is_written() {
    let ms = Duration::from_millis;
    let time = Time::measured("engine-times.csv", "load (us)", Duration::from_micros(1));
    let steps = Steps::begin().read("x").write("y").takes(time).enter("b").commit().waits(ms(2)).on("disk");
    let first = Transaction::new("A", steps).period(ms(9)).jitter(ms(1)).in_modes(["a", "b"]).deadline_for(ms(5), 2, 3);
    let second = Transaction::new("B", Steps::begin().read("y").commit()).after_commit_of("A").workers(2);
    let built = System::new("S").mode("a").mode("b").device("disk").data("x", None).derived("y", ["x"], Some(ms(4)));
    let built = built
        .transaction(first.cpu(1))
        .transaction(second.cpu(1).deadline_for_percent(ms(3), 99.5).abort_early())
        .warmup(ms(10));
    let written = r#"system S  modes a, b  device disk  data x  data y { from x  valid_for 4ms }  check { warmup 10ms }
        transaction A { cpu 1  period 9ms  jitter 1ms  in a, b  deadline 5ms for 2 of 3 jobs  begin  read x
          write y takes measured("engine-times.csv", "load (us)", us)  enter b  commit waits 2ms on disk }
        transaction B { cpu 1  after A commits  workers 2  deadline 3ms for 99.5% of jobs  on_deadline abort_early
          begin  read y  commit }"#;
    let listing = |text: &str| common::loader("spec").load(text).unwrap().compile(Target::Smc).unwrap().to_string();
    assert_eq!(listing(&built.to_string()), listing(written));
}
