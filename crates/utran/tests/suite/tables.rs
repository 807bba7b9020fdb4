//! What the steps on tables mean: several indices, columns, updates, scans, and picks that differ or bound a loop.

use std::time::Duration;

use utran::build::{Index, Item, Steps, System, Transaction};
use utran::{Check, Method, Simulation, Spec, Verdict};

use crate::common::{check, graph_of, without_positions};

#[test]
fn each_index_of_a_table_is_drawn_on_its_own() {
    for rows in ["3", "3_000_000"] {
        let design = format!(
            "data t[0..1][1..{rows}][-2..-1]  forbid Hit {{ A writes t[1][2][-1] }}
             transaction A {{ begin  pick i in 1..3  write $  commit }}"
        );
        let variants =
            [("t[1][2][-1]", 1.0), ("t[0][2][-1]", 0.0), ("t[any][i][-1]", 1.0 / 6.0), ("t[any][2][any]", 0.25)];
        check(&design, "isolation/Hit", &variants);
    }
}

#[test]
fn picks_of_one_step_differ_and_are_otherwise_uniform() {
    let design = "data t[1..3]  forbid Order { A writes t[2] then A writes t[$] }
                  transaction A { begin  pick a, b, c in 1..3  write t[b]  write t[c]  commit }";
    check(design, "isolation/Order", &[("1", 1.0 / 6.0), ("2", 0.0), ("3", 1.0 / 6.0)]);
    // The weights are 6, 3 and 2. So a is 2 in 3 of 11 runs, and b is then 1 in 6 of 8.
    let skewed = design.replace("a, b, c in 1..3", "b, c in zipf(1..3, 1)");
    check(&skewed, "isolation/Order", &[("1", 3.0 / 11.0 * 6.0 / 8.0), ("2", 0.0)]);
}

#[test]
fn a_pick_bounds_a_loop_a_scan_and_another_pick() {
    for protocol in ["two_phase_locking", "snapshot"] {
        let design = format!(
            "database {{ concurrency {protocol} }}  data t[1..5]  forbid Third {{ A reads t[3] }}
             transaction A {{ begin  pick n in 1..4  $  commit }}"
        );
        let variants = [
            ("for i in 1..n { read t[i] }", 0.5),
            ("for i in n..4 { read t[i + 1] }", 0.5),
            ("scan t[n..n + 1]", 0.5),
            ("scan t[3..n]", 0.5),
            ("scan t[4..n]", 0.0),
            ("pick m in 1..n  read t[m]", (1.0 / 3.0 + 1.0 / 4.0) / 4.0),
        ];
        check(&design, "isolation/Third", &variants);
    }
}

#[test]
fn locks_and_validation_go_by_row_and_ages_by_column() {
    let design = "database { cpus unlimited  concurrency PROTOCOL }  data row { columns a, b  valid_for 3 }
                  transaction Writer { offset 3  begin  write row.$  delay 2  commit }
                  transaction Other { offset 4  deadline 0  begin  write row.b  commit }
                  transaction Reader { offset 6  begin  read row.a  commit }";
    let under = |protocol| design.replace("PROTOCOL", protocol);
    check(&under("two_phase_locking"), "deadline/Other", &[("a", 1.0)]);
    check(&under("snapshot"), "aborts/Writer", &[("a", 1.0)]);
    for protocol in ["two_phase_locking", "multiversion", "innodb"] {
        check(&under(protocol), "freshness/Reader/row", &[("a", 0.0), ("a, b", 0.0), ("b", 1.0)]);
    }
}

#[test]
fn a_bound_on_an_age_counts_only_the_writes_of_its_column() {
    let design = "data row { columns a, b  valid_for 30 }
                  transaction Writer { period 10  priority 1  begin  update row.$ takes 1  commit }
                  transaction Reader { period 10  begin  read row.a takes 1  commit }";
    for (column, verdict) in [("a", Verdict::Holds), ("b", Verdict::Undecided)] {
        let report =
            Spec::parse(&design.replace('$', column)).unwrap().check(Check::new().method(Method::Analytic)).unwrap();
        assert_eq!(report.outcome("freshness/Reader/row").unwrap().verdict(), Some(verdict));
    }
}

#[test]
fn a_write_of_several_columns_is_undone_in_one_operation() {
    let design = "database { undo takes 1 }  data row { columns a, b  valid_for 4 }
                  transaction Writer { offset 3  recover_within $  begin  write row  abort }
                  transaction Reader { offset 5  begin  read row.b  commit }";
    check(design, "atomicity/Writer", &[("1", 0.0), ("0.5", 1.0)]);
    check(design, "freshness/Reader/row", &[("1", 1.0)]);
}

#[test]
fn an_update_and_a_locking_read_lose_nothing_where_a_read_and_a_write_do() {
    for protocol in ["multiversion", "two_phase_locking  read_locks short"] {
        let design = format!(
            "database {{ cpus unlimited  concurrency {protocol}  isolation serializable }}  data x
             transaction A {{ copies 2  begin  $ takes 1  commit }}"
        );
        let variants = [("read x takes 1 write x", 1.0), ("update x", 0.0), ("read x for_update takes 1 write x", 0.0)];
        check(&design, "isolation/G-single", &variants);
    }
}

#[test]
fn a_phantom_is_an_anomaly_of_some_levels_and_long_locks_on_a_range_prevent_it() {
    let design = "database { cpus unlimited  read_locks LOCKS  isolation LEVEL }  data t[1..9]
                  transaction A { begin  scan t[3..6]  delay 2  scan t[3..6]  commit }
                  transaction B { offset 1  begin  $  commit }";
    let with = |locks, level| design.replace("LOCKS", locks).replace("LEVEL", level);
    let changes = |inside: f64| [("insert t[4]", inside), ("delete t[6]", inside), ("insert t[7]", 0.0)];
    check(&with("short", "serializable"), "isolation/G2", &changes(1.0));
    check(&with("long", "serializable"), "isolation/G2", &changes(0.0));
    check(&with("short", "snapshot"), "isolation/G-single", &changes(1.0));
    check(&with("short", "serializable"), "isolation/G2-item", &[("insert t[4]", 0.0), ("write t[4]", 1.0)]);
    check(&with("short", "repeatable_read"), "isolation/G-single", &[("insert t[4]", 0.0), ("write t[4]", 1.0)]);
    let by_key = with("short", "serializable").replace("scan t[3..6]", "read t[4]");
    check(&by_key, "isolation/G2-item", &[("insert t[4]", 1.0), ("delete t[4]", 1.0), ("insert t[5]", 0.0)]);
}

#[test]
fn a_table_of_a_hundred_million_rows_has_the_runs_of_a_small_one() {
    let design = |protocol: &str, rows: &str| {
        format!(
            "database {{ cpus 2  concurrency {protocol}  isolation serializable }}  data t[1..{rows}] {{ columns a, b }}
             transaction A {{
               copies 3  interarrival exponential(4)  on_abort rollback then retry after 1
               begin  pick i, j in 1..40  read t[i].a takes 0..1  scan t[j..j + 2] takes 1  update t[j].b  insert t[i]  commit
             }}
             check {{ horizon 200 }}"
        )
    };
    for protocol in ["two_phase_locking", "immediate_ceiling", "snapshot", "postgresql"] {
        let [small, large] = ["50", "100_000_000"]
            .map(|rows| Spec::parse(&design(protocol, rows)).unwrap().simulate(&Simulation::new()).unwrap().events);
        assert!(small.len() > 1000 && small == large, "{protocol}");
    }
}

#[test]
fn the_slots_of_a_large_table_are_used_again() {
    let design = "data t[1..100_000_000]  check { horizon 20_000 }
                  transaction A { period 1  begin  write t[any]  commit }";
    let report = Spec::parse(design).unwrap().check(Check::new().runs(2)).unwrap();
    assert_eq!(report.margins().actor("A").unwrap().commits, 2 * 20_001);
}

#[test]
fn a_search_takes_only_the_rows_of_a_large_table_that_are_named() {
    let design = "database { cpus 2  on_deadlock wait }  data t[1..100_000_000]
                  transaction A { period 9  offset 0..2  begin  write t[1] takes 1  write t[99_999_999] takes 1  commit }
                  transaction B { period 9  begin  write t[$] takes 1  write t[1] takes 1  commit }";
    for (row, verdict) in [("99_999_999", Verdict::Violated), ("99_999_998", Verdict::Holds)] {
        let report =
            Spec::parse(&design.replace('$', row)).unwrap().check(Check::new().method(Method::Exhaustive)).unwrap();
        assert_eq!(report.outcome("deadlock").unwrap().verdict(), Some(verdict));
    }
}

#[test]
fn the_builder_has_every_form_of_a_table() {
    let ms = Duration::from_millis;
    let row = |index: Index| Item::from("t").at(1).at(index);
    let round = Steps::default().update(row(Index::picked("i", 0)).columns(["a"])).takes(ms(1));
    let steps = Steps::begin().immediate().pick_different(["m", "n"], 1..=4, 0.0).read(row(Index::any())).for_update();
    let steps = steps.for_each("i", Index::from(1).to(Index::picked("n", 0)), round);
    let steps = steps.insert(row(5.into())).delete(row(6.into())).commit();
    let scan = Steps::begin().pick("k", 1..=4, 0.0).scan(row(Index::picked("k", 0).to(Index::picked("k", 2)))).commit();
    let built = System::new("System")
        .database("concurrency", "postgresql")
        .deadlock_timeout(ms(9))
        .busy_timeout(ms(8))
        .table("t", [1..=2, 1..=6], ["a", "b"], Some(ms(7)))
        .transaction(Transaction::new("A", steps).level("serializable"))
        .transaction(Transaction::new("B", scan).read_only());
    let written = "
        database { concurrency postgresql  deadlock_timeout 9ms  busy_timeout 8ms }
        data t[1..2][1..6] { columns a, b  valid_for 7ms }
        transaction A {
          level serializable  begin immediate  pick m, n in 1..4  read t[1][any] for_update
          for i in 1..n { update t[1][i].a takes 1ms }  insert t[1][5]  delete t[1][6]  commit
        }
        transaction B { read_only  begin  pick k in 1..4  scan t[1][k..k + 2]  commit }";
    assert_eq!(without_positions(&graph_of(&built.to_string())), without_positions(&graph_of(written)));
}

#[test]
fn a_pick_in_a_round_that_is_left_out_is_not_drawn_for_a_snapshot() {
    for (deadline, verdict) in [(3, utran::Verdict::Holds), (2, utran::Verdict::Violated)] {
        let text = format!(
            "database {{ concurrency snapshot }}  data t[1..3]
             transaction A {{ deadline {deadline}  begin  pick a in 1..3
                              for i in a..3 {{ pick k in i..3  read t[k] takes 1 }}  commit }}"
        );
        let report = utran::Spec::parse(&text).unwrap().check(utran::Check::new().method(utran::Method::Exhaustive));
        assert_eq!(report.unwrap().outcome("deadline/A").unwrap().verdict(), Some(verdict));
    }
}
