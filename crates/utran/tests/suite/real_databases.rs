//! The protocols of real databases, against answers that are known from the databases themselves.

use std::collections::{BTreeMap, BTreeSet};

use utran::{Check, Spec, Verdict};
use utran_explain::replay::Replayer;
use utran_patterns::TraceEvent;

use crate::common::{check, design_of, fixture, search_briefly, spec};

#[test]
fn hermitage_s_scripts_have_the_outcomes_that_were_measured() {
    let answers = fixture("databases/answers.tsv");
    let mut reports = BTreeMap::new();
    for row in answers.lines().skip(1) {
        let [file, constants, id, probability] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let run = || spec(&format!("databases/{file}"), constants).check(Check::new().runs(4).threads(1)).unwrap();
        let count = reports.entry((file, constants)).or_insert_with(run).outcome(id).unwrap().count();
        assert_eq!(count, 4 * probability.parse::<u64>().unwrap(), "{row}");
    }
}

/// Returns in how many orders of their statements some sessions all commit at `serializable`.
fn orders_without_a_failure(sessions: &[(&str, &[&str])]) -> usize {
    let declared = sessions.iter().enumerate().map(|(nth, (attribute, statements))| {
        let steps = String::from_iter(statements.iter().map(|statement| format!("delay exponential(1) {statement} ")));
        format!("transaction S{nth} {{ {attribute} begin {steps} delay exponential(1) commit }}\n")
    });
    let database =
        "database { cpus unlimited  concurrency postgresql  level serializable }  data x  data y  data t[1..3]";
    let design = design_of(&format!("{database}\n{}", String::from_iter(declared)));
    let replayer = Replayer::new(&design).unwrap();
    let orders = (1..=4_000).filter_map(|run| {
        let history = replayer.decoder.history(&replayer.replay(1, run, f64::INFINITY, u64::MAX).unwrap(), None);
        let ends = history
            .entries
            .iter()
            .filter(|it| it.time > 0.0 && [TraceEvent::Delays, TraceEvent::Commits].contains(&it.event));
        let order = Vec::from_iter(ends.map(|entry| history.jobs[entry.job].actor));
        history.attempts.iter().all(|attempt| attempt.writes_stand).then_some(order)
    });
    BTreeSet::from_iter(orders).len()
}

/// The counts are those in the comments of `src/test/isolation/specs` in PostgreSQL's source.
#[test]
fn postgresql_s_own_isolation_specs_fail_as_often_as_there() {
    let write_skew: [(_, &[_]); 2] = [("", &["read x update y"]), ("", &["read y update x"])];
    assert_eq!(6 - orders_without_a_failure(&write_skew), 4);
    let total_cash: [(_, &[_]); 2] = [("", &["update x", "read x read y"]), ("", &["update y", "read x read y"])];
    assert_eq!(20 - orders_without_a_failure(&total_cash), 18);
    for (third, of_two_ids, of_receipts) in [("", 16, 48), ("read_only", 4, 6)] {
        let two_ids: [(_, &[_]); 3] = [("", &["update x"]), ("", &["read x update y"]), (third, &["read y"])];
        assert_eq!(90 - orders_without_a_failure(&two_ids), of_two_ids);
        let receipt_report: [(_, &[_]); 3] =
            [("", &["read x insert t[3]"]), ("", &["update x"]), (third, &["read x", "scan t"])];
        assert_eq!(210 - orders_without_a_failure(&receipt_report), of_receipts);
    }
}

const OPPOSITE_ORDERS: &str = "
    database { cpus unlimited  concurrency postgresql  $ }  data x  data y
    transaction A { begin  write x  delay 2ms  write y  commit }
    transaction B { offset 1ms  deadline 500ms  begin  write y  delay 2ms  write x  commit }";

#[test]
fn in_postgresql_the_first_to_wait_is_the_victim_of_a_deadlock_once_its_timeout_has_passed() {
    check(OPPOSITE_ORDERS, "aborts/A", &[("", 1.0), ("level serializable", 1.0), ("deadlock_timeout 500us", 0.0)]);
    check(OPPOSITE_ORDERS, "aborts/B", &[("", 0.0), ("deadlock_timeout 500us", 1.0)]);
    check(
        OPPOSITE_ORDERS,
        "deadline/B",
        &[("", 1.0), ("deadlock_timeout 499ms", 0.0), ("deadlock_timeout 500ms", 1.0)],
    );
    let report = Spec::parse(&OPPOSITE_ORDERS.replace('$', "on_deadlock wait")).unwrap().check(Check::new()).unwrap();
    assert_eq!(report.outcome("deadlock").unwrap().verdict(), Some(Verdict::Violated));
}

/// Locks that were held for these times have cost a waiter in SQLite 8, 33, 179 and 329 ms.
#[test]
fn a_waiter_in_sqlite_polls_until_its_timeout() {
    let design = "
        database { cpus unlimited  concurrency sqlite_wal  TIMEOUT }  data x  data y
        transaction Holder { begin immediate  delay HELD  commit }
        transaction Waiter { offset 1us  begin  write y  commit }";
    let margins = |held: &str, timeout: &str| {
        let spec = Spec::parse(&design.replace("HELD", held).replace("TIMEOUT", timeout)).unwrap();
        let report = spec.check(Check::new().runs(1)).unwrap();
        let waiter = report.margins().actor("Waiter").unwrap();
        ((waiter.response.unwrap().max * 1000.0).round(), waiter.aborts.conflict)
    };
    assert_eq!(
        ["4ms", "20ms", "135ms", "240ms"].map(|held| margins(held, "")),
        [8.0, 33.0, 178.0, 328.0].map(|it| (it, 0))
    );
    assert_eq!(margins("240ms", "busy_timeout 30ms"), (30.0, 1));
    assert_eq!(margins("240ms", "busy_timeout 0"), (0.0, 1));
}

#[test]
fn a_search_of_serializable_postgresql_ends_although_its_jobs_go_on_for_ever() {
    let design = "
        database { cpus unlimited  concurrency postgresql  level $ }  data x  data y
        transaction A { period 10  begin  read x takes 1..2  update y takes 1  commit }
        transaction B { period 10  offset 0..3  begin  read y takes 1  update x takes 1..2  commit }";
    for (level, verdict) in [("serializable", Verdict::Violated), ("repeatable_read", Verdict::Holds)] {
        let report = search_briefly(&Spec::parse(&design.replace('$', level)).unwrap(), 50_000).unwrap();
        assert_eq!(report.outcome("completion/B").unwrap().verdict(), Some(verdict));
        assert_eq!(report.outcome("overflow/A").unwrap().verdict(), Some(Verdict::Holds));
    }
}

fn script(spec: &Spec, id: &str) -> Option<String> {
    let accounts = spec.explain(&spec.check(Check::new().runs(1)).unwrap()).unwrap();
    accounts.into_iter().find(|account| account.property == id).unwrap().sql
}

#[test]
fn a_violation_that_comes_of_conflicts_has_a_script_for_its_database() {
    let of = |file: &str, constants, id| script(&spec(&format!("databases/{file}.utran"), constants), id);
    let scripts = [
        of("phantom-skew", "LEVEL=repeatable_read", "isolation/G2"),
        of("lost-update", "CC=innodb LEVEL=repeatable_read", "isolation/G-single"),
        of("write-skew", "CC=sqlite", "completion/B"),
        of("write-skew", "LEVEL=serializable", "completion/B"),
    ];
    insta::assert_snapshot!(scripts.map(Option::unwrap).join("\n"));
    assert_eq!(of("first-writer-aborts", "", "deadline/B"), None);
    assert_eq!(of("lost-update", "CC=multiversion", "isolation/G-single"), None);
}

#[test]
fn names_stay_quoted_text_in_a_script() {
    let design = fixture("databases/lost-update.utran")
        .replace("data x", "data x { columns \"a`b\\\"; --\" }")
        .replace(" x ", " \"x\\\"; DROP TABLE `t\" ");
    let of = |protocol| {
        script(&Spec::parse(&design.replace("= postgresql", protocol)).unwrap(), "isolation/G-single").unwrap()
    };
    assert!(of("= postgresql").contains(r#"SELECT "a`b""; --" FROM "utran1_x""; DROP TABLE `t" WHERE"#));
    assert!(of("= innodb").contains(r#"SELECT `a``b"; --` FROM `utran1_x"; DROP TABLE ``t` WHERE"#));
}
