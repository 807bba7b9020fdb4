//! Proofs for any number of copies.

use proptest::prelude::*;
use proptest::sample::select;
use utran::{Check, Loader, Method, Outcome, Report, Simulation, Spec, Verdict};

use crate::common::random::{LOCKING, OTHERS, config};
use crate::common::{fixture, spec};

const READERS_AND_WRITERS: &str = "database { concurrency two_phase_locking  isolation serializable  cpus unlimited }
    data x
    transaction Reader { copies any  offset 0..2  read_locks long  begin  read x takes 1  commit takes 1 }
    transaction Writer { copies any  begin  write x takes 1  write x takes 1  choose { 1 => { commit } 1 => { abort } } }
    forbid Both { Reader reads x and Writer writes x }";

/// In this faulty protocol, an upgrade of a lock does not look at the other readers.
const CARELESS: &str = "pattern concurrency_control() {
      use lock_table()
      shared {
        void settle_queues() { while (unsettled > 0) grant_in_order(take_unsettled()); }
        void ask(job_t j, item_t x, mode_t m) {
          if (m == EXCLUSIVE && lock_of(j, x) != NO_LOCK) acquire_or_upgrade(j, x, m); else lock_or_queue(j, x, m);
        }
      }
      use cc_manager()
    }
    pattern lock_request() { use update(ask(client, client_item, client_mode)) }
    counted { }";

fn counted(spec: &Spec) -> Report {
    spec.check(Check::new().method(Method::Parameterized)).unwrap()
}

fn isolation(report: &Report) -> impl Iterator<Item = &Outcome> {
    report.outcomes().iter().filter(|outcome| outcome.id().starts_with("isolation/"))
}

fn proved(spec: &Spec) -> usize {
    isolation(&counted(spec)).filter(|outcome| outcome.verdict() == Some(Verdict::Holds)).count()
}

fn verdict(report: &Report, name: &str) -> Verdict {
    report.outcome(&format!("isolation/{name}")).unwrap().verdict().unwrap()
}

#[test]
fn locks_keep_the_vehicles_of_the_quarry_apart() {
    assert_eq!([spec("autoquarry.utran", ""), spec("autoquarry.utran", "CC=none")].each_ref().map(proved), [9, 0]);
}

#[test]
#[ignore = "it is in `cargo xtask slow`"]
fn locks_keep_the_vehicles_apart_for_any_number_of_each_loader() {
    let text = fixture("autoquarry.utran").replace("recover_within", "copies any  recover_within")
        + "forbid Twins { L1 writes cell[33] and another L1 writes cell[33] }";
    let with = |protocol| Loader::new("quarry").set("CC", protocol).load(&text).unwrap();
    assert_eq!([with("two_phase_locking_hp"), with("none")].each_ref().map(proved), [10, 0]);
}

#[test]
fn readers_and_writers_are_isolated_by_long_locks() {
    let report = counted(&Spec::parse(READERS_AND_WRITERS).unwrap());
    assert_eq!(["Both", "G0", "G1a", "G1b"].map(|name| verdict(&report, name)), [Verdict::Holds; 4]);
    assert!(isolation(&report).all(|outcome| outcome.method() == Method::Parameterized));

    let dirty = Spec::parse(&READERS_AND_WRITERS.replace("read_locks long", "read_locks none")).unwrap();
    let report = counted(&dirty);
    assert_eq!(["Both", "G1a", "G1b"].map(|name| verdict(&report, name)), [Verdict::Violated; 3]);
    assert_eq!(verdict(&report, "G0"), Verdict::Holds);
    assert!(dirty.explain(&report).unwrap().len() >= 3);
}

#[test]
fn a_violation_says_how_many_copies_it_takes() {
    let text = "database { cpus unlimited }  data x
        transaction A { copies any  begin  read x  delay 1  commit }
        forbid Crowd { A reads x and another A reads x }";
    let report = counted(&Spec::parse(text).unwrap());
    let outcome = report.outcome("isolation/Crowd").unwrap();
    assert_eq!((outcome.verdict(), outcome.copies()), (Some(Verdict::Violated), &[("A".into(), 2)][..]));
    assert_eq!(proved(&Spec::parse(&text.replace("read", "write")).unwrap()), 1);
}

#[test]
fn what_only_timing_prevents_is_undecided() {
    let text = "database { concurrency none  cpus unlimited }  data x
        transaction Early { copies any  begin  write x takes 1  commit takes 1 }
        transaction Late { offset 9  begin  write x takes 1  commit }
        forbid Clash { Early writes x and Late writes x }";
    let report = counted(&Spec::parse(text).unwrap());
    let outcome = report.outcome("isolation/Clash").unwrap();
    assert_eq!(outcome.verdict(), Some(Verdict::Undecided));
    assert!(outcome.remark().unwrap().contains("once time is forgotten"));
    let report = counted(&Spec::parse(&text.replace("offset 9", "")).unwrap());
    assert_eq!(verdict(&report, "Clash"), Verdict::Violated);
}

#[test]
fn auto_counts_what_a_search_has_shown_only_for_three_copies() {
    let report = spec("open-quarry.utran", "").check(Check::new()).unwrap();
    let claims = Vec::from_iter(isolation(&report).map(|outcome| (outcome.verdict(), outcome.method())));
    assert_eq!(claims, [(Some(Verdict::Holds), Method::Parameterized); 2]);
}

#[test]
fn auto_finds_what_takes_four_copies_and_its_run_can_be_shown() {
    let text = "database { cpus 2 }  data x
        transaction A { copies any  deadline 1  on_deadline abort  begin  read x takes 1  commit }
        forbid Two { A aborts then another A aborts }";
    let spec = Spec::parse(text).unwrap();
    let report = spec.check(Check::new()).unwrap();
    let copies = |id| report.outcome(id).unwrap().copies()[0].1;
    assert_eq!((verdict(&report, "Two"), copies("isolation/Two"), copies("deadline/A")), (Verdict::Violated, 4, 3));
    let replay = |copies| spec.simulate(&Simulation::new().counterexample("isolation/Two").copies("A", copies));
    assert!(replay(4).is_ok() && replay(3).is_err() && replay(0).is_err());
}

#[test]
fn locks_on_other_items_are_followed_only_where_they_matter() {
    let choice = |i| format!("choose {{ 1 => {{ read d[{i}] }} 1 => {{ write d[{i}] }} 1 => {{ compute }} }}\n");
    let text = format!(
        "database {{ isolation serializable }}  data d[1..10]  transaction A {{ copies any  begin  {}  commit }}",
        String::from_iter((1..=10).map(choice))
    );
    assert_eq!(proved(&Spec::parse(&text).unwrap()), 6);

    let guarded = "database { cpus unlimited }  data x  data gate
        transaction A { copies any  read_locks none  begin  write gate  read x  delay 1  commit }
        forbid Both { A reads x and another A reads x }";
    assert_eq!([guarded, &guarded.replace("write gate", "")].map(|text| proved(&Spec::parse(text).unwrap())), [1, 0]);
}

#[test]
fn a_protocol_needs_a_summary_that_is_true() {
    let remark = |summary: &str, protocol: &str| {
        let text = match protocol {
            "careless" => CARELESS.into(),
            _ => fixture(&format!("../patterns/protocols/{protocol}.pattern")),
        };
        let (before, rest) = text.split_once("counted {").unwrap();
        let own = [before, summary, rest.split_once('}').unwrap().1].concat();
        let loader = Loader::new("spec").pattern_file("mine.pattern", own).set("concurrency", "mine");
        let report = counted(&loader.load(READERS_AND_WRITERS).unwrap());
        (verdict(&report, "G0"), report.outcome("isolation/G0").unwrap().remark().unwrap_or_default().to_owned())
    };
    let summary = "counted { exclusive excludes shared, exclusive  aborts waiters }";
    assert_eq!(remark(summary, "no_wait"), (Verdict::Holds, String::new()));
    for (summary, protocol, why) in [
        ("", "no_wait", "no counting summary"),
        (&summary.replace("waiters", "nobody"), "no_wait", "is aborted while it asks for no lock"),
        (summary, "careless", "after an upgrade"),
        (summary, "wound_wait", "is aborted while it asks for no lock"),
        (&summary.replace("exclusive excludes", "shared excludes"), "no_wait", "reads what another reads"),
    ] {
        let (verdict, remark) = remark(summary, protocol);
        assert!(verdict == Verdict::Undecided && remark.contains(why), "{protocol} with {summary}: {remark}");
    }
}

/// Generates designs in which `A` has any number of copies. There is a horizon, since compensations that are retried
/// can starve a lock's holder.
fn designs() -> impl Strategy<Value = String> {
    const STEPS: &[&str] = &[
        "read x",
        "write x",
        "write x takes 1",
        "read y",
        "write y",
        "read r[any]",
        "write r[1]",
        "pick i in 1..2  read r[i]  write r[i]",
        "choose { 1 => { read x } 1 => { write y } }",
    ];
    const ENDS: &[&str] = &["commit", "commit takes 1", "choose { 1 => { commit } 1 => { abort } }"];
    const RECOVERIES: &[&str] =
        &["rollback", "nothing", "rollback then retry 1", "compensate C", "compensate C deferred"];
    const ACTS: &[&str] =
        &["reads x", "writes x", "writes x", "writes y", "reads y", "writes r[1]", "commits", "aborts"];
    let transaction = (
        select(&["", "", "deadline 1 on_deadline abort", "priority 1"][..]),
        select(RECOVERIES),
        select(&["long", "long", "short", "none"][..]),
        prop::collection::vec(select(STEPS), 1..4),
        select(ENDS),
    );
    let body = transaction.prop_map(|(setting, recovery, locks, steps, end)| {
        format!("{setting}  on_abort {recovery}  read_locks {locks}  begin  {}  {end}", steps.join("  "))
    });
    let event = (select(&["A", "A", "another A", "B"][..]), select(ACTS)).prop_map(|(who, act)| format!("{who} {act}"));
    let forbid = (prop::collection::vec(event, 2..4), select(&[" and ", " then "][..]));
    let forbids = prop::collection::vec(forbid.prop_map(|(events, word)| events.join(word)), 6);
    let database = (select([LOCKING, OTHERS].concat()), select(&["1", "2", "unlimited"][..]));
    (database, [body.clone(), body], forbids).prop_map(|((protocol, cpus), [a, b], forbids)| {
        let design = format!(
            "database {{ concurrency {protocol}  cpus {cpus}  isolation serializable }}  check {{ horizon 100 }}
             data x  data y  data r[1..2]  compensation C {{ begin takes 1  write y  commit }}
             transaction A {{ copies any  offset 0..1  {a} }}
             transaction B {{ offset 0..1  {b} }}\n"
        );
        let forbids = forbids.iter().enumerate().map(|(nth, events)| format!("forbid F{nth} {{ {events} }}\n"));
        // Some name an event that never happens, or `another` alone.
        let valid = String::from_iter(forbids.filter(|forbid| Spec::parse(&format!("{design}{forbid}")).is_ok()));
        design + &valid
    })
}

proptest! {
    #![proptest_config(config(5))]

    #[test]
    #[ignore = "it is in `cargo xtask slow`"]
    fn nothing_that_is_proved_happens_with_one_to_three_copies(text in designs()) {
        let check = |spec: &Spec, method| spec.check(Check::new().method(method).memory_limit(50_000_000)).unwrap();
        let report = check(&Spec::parse(&text).unwrap(), Method::Parameterized);
        for copies in 1..=3 {
            let lines = Vec::from_iter(text.lines().filter(|line| copies > 1 || !line.contains("another")));
            let spec = Spec::parse(&lines.join("\n").replace("copies any", &format!("copies {copies}"))).unwrap();
            let searched = check(&spec, Method::Exhaustive);
            let simulated = spec.check(Check::new().runs(200)).unwrap();
            let seen = isolation(&searched).filter(|it| it.is_possible() == Some(true));
            for id in seen.chain(isolation(&simulated).filter(|it| it.count() > 0)).map(Outcome::id) {
                prop_assert_ne!(report.outcome(id).unwrap().verdict(), Some(Verdict::Holds), "{} with {}", id, copies);
            }
        }
    }
}
