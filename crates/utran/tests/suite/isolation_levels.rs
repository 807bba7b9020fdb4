//! Published tables of what each isolation level allows: Martin Kleppmann's Hermitage (CC BY 4.0), and Table 4 of
//! Berenson et al., "A Critique of ANSI SQL Isolation Levels". Who waits and who aborts is by our language's rules.

use utran::{Check, Method, Report, Spec, Verdict};

const NO_CONTROL: &str = "concurrency none";
const READ_UNCOMMITTED: &str = "read_locks none";
const LOCKING_READ_COMMITTED: &str = "read_locks short";
const MULTIVERSION_READ_COMMITTED: &str = "concurrency multiversion";
const SNAPSHOT: &str = "concurrency snapshot";
const LONG_LOCKS: &str = "read_locks long";
const SERIALIZABLE_SNAPSHOT: &str = "concurrency serializable_snapshot";

fn play(script: &str, mechanism: &str) -> Report {
    scripted(script, mechanism, "serializable").check(Check::new().runs(1)).unwrap()
}

/// Builds a design from a script, in which `w1x` has T1 write x, and `r`, `c` and `a` read, commit and abort. Each step
/// comes four times as late as the one before, so a transaction that has had to wait catches up before the next step is
/// due.
fn scripted(script: &str, mechanism: &str, level: &str) -> Spec {
    let transaction = |number: char| {
        let own = script.split(' ').zip(0..).filter(|(step, _)| step.contains(number));
        let (steps, times): (Vec<_>, Vec<_>) = own.map(|(step, position)| (step, 4_u64.pow(position))).unzip();
        let start = *times.first()?;
        let mut body = String::new();
        for (n, step) in steps.into_iter().enumerate() {
            let verb = ["read", "write", "commit", "abort"].into_iter().find(|verb| verb[..1] == step[..1])?;
            body += &format!("delay {} {verb} {} ", times[n] - times[n.saturating_sub(1)], &step[2..]);
        }
        Some(format!("transaction T{number} {{ offset {start} begin {body} }}"))
    };
    let transactions: String = "1234".chars().filter_map(transaction).collect();
    let data = "data u data v data x data y data z";
    let text = format!("database {{ cpus unlimited isolation {level} {mechanism} }} {data} {transactions}");
    Spec::parse(&text).unwrap()
}

fn shows(report: &Report, anomaly: &str) -> bool {
    report.outcome(&format!("isolation/{anomaly}")).unwrap().count() > 0
}

/// Lists who waits and who is aborted. In `w1 a2`, T1 waits and a conflict aborts T2.
fn costs(report: &Report) -> String {
    let actors = || report.margins().actors.iter();
    let waits = actors().filter(|actor| actor.lock_wait.max > 0.0).map(|actor| actor.name.replace('T', "w"));
    let aborts = actors().filter(|actor| actor.aborts.conflict > 0).map(|actor| actor.name.replace('T', "a"));
    waits.chain(aborts).collect::<Vec<_>>().join(" ")
}

/// Asserts that the mechanisms reproduce a table. Each cell starts with the published `YES` or `no`, and goes on with
/// the costs.
#[track_caller]
fn reproduce<const N: usize>(mechanisms: [&str; N], rows: &[(&str, &str, [&str; N])]) {
    for (script, anomaly, expected) in rows {
        let cell = |mechanism| {
            let report = play(script, mechanism);
            format!("{} {}", if shows(&report, anomaly) { "YES" } else { "no" }, costs(&report)).trim().to_owned()
        };
        assert_eq!(mechanisms.map(cell), *expected, "{script}");
    }
}

#[test]
fn each_level_allows_the_anomalies_that_hermitage_lists() {
    let mechanisms = [
        READ_UNCOMMITTED,
        LOCKING_READ_COMMITTED,
        MULTIVERSION_READ_COMMITTED,
        SNAPSHOT,
        LONG_LOCKS,
        SERIALIZABLE_SNAPSHOT,
    ];
    #[rustfmt::skip]
    let rows = [
        ("w1x w2x w2y w1y c1 c2",            "G0",       ["no w2",  "no w2",    "no w2",  "no a2", "no w2",       "no a2"]),
        ("w1x r2x a1 r2x c2",                "G1a",      ["YES",    "no w2",    "no",     "no",    "no w2",       "no"]),
        ("w1x r2x w1x c1 r2x c2",            "G1b",      ["YES",    "no w2",    "no",     "no",    "no w2",       "no"]),
        ("w1x w2y r1y r2x c1 c2",            "G1c",      ["YES",    "no w1 a2", "no",     "no",    "no w1 a2",    "no a2"]),
        // Observed transaction vanishes: T3 sees half of T2.
        ("w1x w1y w2x c1 r3x r3y w2y c2 c3", "G-single", ["YES w2", "no w2 w3", "no w2",  "no a2", "no w2 w3",    "no a2"]),
        // P4, the lost update, and then read skew.
        ("r1x r2x w1x w2x c1 c2",            "G-single", ["YES w2", "YES w2",   "YES w2", "no a2", "no w1 a2",    "no a2"]),
        ("r1x r2x r2y w2x w2y c2 r1y c1",    "G-single", ["YES",    "YES",      "YES",    "no",    "no w2",       "no"]),
        // Write skew, and then the read-only anomaly.
        ("r1x r1y r2x r2y w1x w2y c1 c2",    "G2-item",  ["YES",    "YES",      "YES",    "YES",   "no w1 a2",    "no a2"]),
        ("r1x r1y w2y c2 r3x r3y c3 w1x c1", "G2-item",  ["YES",    "YES",      "YES",    "YES",   "no w2 w3 a1", "no a1"]),
    ];
    reproduce(mechanisms, &rows);
    reproduce([NO_CONTROL], &[(rows[0].0, "G0", ["YES"]), ("w1x w2x w1y c1 w2y c2", "G0", ["no"])]);
}

/// With items alone, repeatable read and serializable are one mechanism.
#[test]
fn each_level_allows_the_anomalies_that_berenson_et_al_list() {
    #[rustfmt::skip]
    let rows = [
        /* P0  */ ("w1x w2x w2y w1y c1 c2", "G0",       ["no w2", "no w2", "no w2",    "no a2"]),
        /* P1  */ ("w1x r2x a1 c2",         "G1a",      ["YES",   "no w2", "no w2",    "no"]),
        /* P4  */ ("r1x w2x c2 w1x c1",     "G-single", ["YES",   "YES",   "no w2",    "no a1"]),
        /* P2  */ ("r1x w2x c2 r1x c1",     "G-single", ["YES",   "YES",   "no w2",    "no"]),
        /* A5A */ ("r1x w2x w2y c2 r1y c1", "G-single", ["YES",   "YES",   "no w2",    "no"]),
        /* A5B */ ("r1x r2y w1y w2x c1 c2", "G2-item",  ["YES",   "YES",   "no w1 a2", "YES"]),
    ];
    reproduce([READ_UNCOMMITTED, LOCKING_READ_COMMITTED, LONG_LOCKS, SNAPSHOT], &rows);
}

#[test]
fn a_cycle_is_called_by_its_own_names_and_no_others() {
    let names = |script| {
        let report = play(script, NO_CONTROL);
        Vec::from_iter(
            ["G0", "G1a", "G1b", "G1c", "G-single", "G2-item"].into_iter().filter(|name| shows(&report, name)),
        )
    };
    // To overwrite what one has read is no anti-dependency, unless another version lies between.
    assert_eq!(names("r1x w1x w2x w2y w1y c1 c2"), ["G0", "G1c"]);
    assert_eq!(names("r1x w2x w1x c1 c2"), ["G-single", "G2-item"]);
    assert_eq!(names("r1x w2x w1x c1 a2"), [""; 0]);
    // T1's rollback brings back the version that T2 has replaced.
    assert_eq!(names("w1x w2x w2y c2 a1 r3x r3y c3"), ["G-single", "G2-item"]);
    assert_eq!(names("w1x w2x a1 r2x c2"), [""; 0]);
    assert_eq!(names("w1x w3x w2x c3 a1 r2x c2"), ["G-single", "G2-item"]);
    assert_eq!(names("w1x r2x c2 w1x a1"), ["G1a", "G1b"]);
    assert_eq!(names("w1x r2x a1 a2"), [""; 0]);
}

#[test]
fn snapshot_isolation_forbids_a_long_fork_and_allows_a_write_skew() {
    let long_fork = "r1y r2x w3x c3 w4y c4 r1x r2y c1 c2";
    for (script, mechanism, single, nonadjacent) in [
        (long_fork, MULTIVERSION_READ_COMMITTED, Verdict::Holds, Verdict::Violated),
        (long_fork, LOCKING_READ_COMMITTED, Verdict::Holds, Verdict::Violated),
        (long_fork, SNAPSHOT, Verdict::Holds, Verdict::Holds),
        // The two readers see the writes in one order.
        ("r1y r2y w3x c3 w4y c4 r1x r2x c1 c2", MULTIVERSION_READ_COMMITTED, Verdict::Holds, Verdict::Holds),
        // Overwriting parts two anti-dependencies as well as reading does.
        ("r1y r2x w3x c3 w4y c4 w1x w2y c1 c2", MULTIVERSION_READ_COMMITTED, Verdict::Holds, Verdict::Violated),
        // Two meet at T1, unless the cycle goes from there round T2, with which T1 has exchanged dirty reads.
        ("r3x r1y w1x w1u w2v r1v r2u c2 w4y w4z c4 r3z c3 c1", NO_CONTROL, Verdict::Holds, Verdict::Violated),
        ("r3x r1y w1x w1u w2v r2u c2 w4y w4z c4 r3z c3 c1", NO_CONTROL, Verdict::Holds, Verdict::Holds),
        ("r1x r2y w1y w2x c1 c2", MULTIVERSION_READ_COMMITTED, Verdict::Holds, Verdict::Holds),
        ("r1x w2x c2 w1x c1", MULTIVERSION_READ_COMMITTED, Verdict::Violated, Verdict::Violated),
    ] {
        let report = scripted(script, mechanism, "snapshot").check(Check::new().method(Method::Exhaustive)).unwrap();
        let verdicts =
            ["isolation/G-single", "isolation/G-nonadjacent"].map(|id| report.outcome(id).unwrap().verdict());
        assert_eq!(verdicts, [Some(single), Some(nonadjacent)], "{script} under {mechanism}");
    }
}

#[test]
fn counting_rules_a_long_fork_out_under_long_locks_only() {
    for (mechanism, verdict) in [
        (LONG_LOCKS, Verdict::Holds),
        (LOCKING_READ_COMMITTED, Verdict::Violated),
        (MULTIVERSION_READ_COMMITTED, Verdict::Undecided),
    ] {
        let spec = scripted("r1y r2x w3x c3 w4y c4 r1x r2y c1 c2", mechanism, "snapshot");
        let report = spec.check(Check::new().method(Method::Parameterized)).unwrap();
        assert_eq!(report.outcome("isolation/G-nonadjacent").unwrap().verdict(), Some(verdict), "{mechanism}");
    }
}

#[test]
fn each_level_has_its_properties_and_only_serializable_has_one_more_for_scans() {
    let levels = [
        ("none", [0, 0]),
        ("read_uncommitted", [1, 1]),
        ("read_committed", [4, 4]),
        ("snapshot", [6, 6]),
        ("repeatable_read", [6, 6]),
        ("serializable", [6, 7]),
    ];
    for (level, expected) in levels {
        let properties = ["read t[1]", "scan t"].map(|step| {
            let text = format!("database {{ isolation {level} }} data t[1..2] transaction T {{ begin {step} commit }}");
            let report = Spec::parse(&text).unwrap().check(Check::new().runs(1)).unwrap();
            report.outcomes().iter().filter(|outcome| outcome.id().starts_with("isolation/")).count()
        });
        assert_eq!(properties, expected, "{level}");
    }
}

#[test]
fn observers_that_run_out_of_room_give_an_error_and_no_verdict() {
    let check = |rows: u32| {
        let text = format!(
            "database {{ concurrency none  isolation serializable }}  check {{ horizon 9500 }}  data x  data r[1..{rows}]
             transaction Long {{ begin read x delay 9000 read x commit }}
             transaction Writer {{ offset 1  period 1  begin write x for i in 1..10 {{ write r[any] }} commit }}"
        );
        Spec::parse(&text).unwrap().check(Check::new().runs(1))
    };
    assert!(shows(&check(20_000).unwrap(), "G-single"));
    assert!(check(200_000).unwrap_err().to_string().contains("than the isolation observers have room for"));
}
