//! One rule of the language at a time. `$` in a spec stands for each of several texts, with the probability that it
//! leads to, so that what holds is always seen beside a twin that fails.

use crate::common::check;

#[test]
fn jobs_that_become_ready_together_are_ordered_as_a_tie() {
    let three = "transaction A { deadline $  begin compute takes 1 commit }  transaction B { copies 2  begin compute takes 1 commit }";
    check(three, "deadline/A", &[("1", 2.0 / 3.0), ("2", 1.0 / 3.0), ("3", 0.0)]);
    // Two are woken by one commit, and the third is released at that instant.
    let woken = "data x
        transaction Holder { begin write x delay 5 commit }
        transaction Reader { copies 2  offset 1  begin read x takes 1 commit }
        transaction New { offset $  deadline 1  begin compute takes 1 commit }";
    check(woken, "deadline/New", &[("5", 2.0 / 3.0), ("4.5", 0.0)]);
}

#[test]
fn ready_time_runs_on_between_operations_but_not_through_a_delay() {
    let spec = "transaction A { deadline 4  begin compute takes 2 $ compute takes 2 commit }
        transaction B { offset 1  begin compute takes 5 commit }";
    check(spec, "deadline/A", &[("", 0.0), ("delay 0", 1.0)]);
}

#[test]
fn a_commit_needs_a_cpu_only_if_it_takes_time() {
    let spec = "transaction A { deadline 3  begin delay 2 commit $ }  transaction Hog { offset 1  begin compute takes 9 commit }";
    check(spec, "deadline/A", &[("", 0.0), ("takes 0", 1.0)]);
}

#[test]
fn waiters_queue_by_urgency_and_then_by_arrival() {
    let spec = "database { cpus unlimited }  data x
        transaction Holder { begin write x delay 5 commit }
        transaction Early { offset 1  begin write x takes 3 commit }
        transaction Late { offset 2  deadline 4  priority $  begin write x takes 1 commit }";
    check(spec, "deadline/Late", &[("0", 1.0), ("1", 0.0)]);
    // A reader could share the lock, but a writer waits ahead of it.
    let spec = "database { cpus unlimited }  data x
        transaction Holder { begin read x delay 5 commit }
        transaction Writer { offset 1  begin write x commit }
        transaction Reader { offset 2  deadline 1  priority $  begin read x commit }";
    check(spec, "deadline/Reader", &[("0", 1.0), ("1", 0.0)]);
}

#[test]
fn a_short_read_lock_ends_with_its_read_but_leaves_a_write_lock() {
    let spec = "database { cpus unlimited }  data x
        transaction A { $ delay 5 commit }
        transaction B { offset 2  deadline 1  begin write x commit }";
    let variants = [
        ("begin read x takes 1", 1.0),
        ("read_locks short  begin read x takes 1", 0.0),
        ("read_locks short  begin read x takes 4", 1.0),
        ("read_locks none  begin read x takes 4", 0.0),
        ("read_locks short  begin write x read x", 1.0),
    ];
    check(spec, "deadline/B", &variants);
}

#[test]
fn a_commit_that_has_a_cpu_is_not_aborted() {
    let spec = "database { cpus 2  concurrency two_phase_locking_hp }  data x
        transaction Low { begin write x $ }
        transaction High { offset 1  priority 1  begin write x commit }";
    check(spec, "aborts/Low", &[("commit takes 2", 0.0), ("compute takes 2 commit", 1.0)]);
    let firm = "transaction T { deadline 1  on_deadline abort  begin $ }";
    check(
        firm,
        "aborts/T",
        &[("commit takes 2", 0.0), ("compute takes 2 commit", 1.0), ("compute takes 1 commit", 0.0)],
    );
}

#[test]
fn a_deadlock_costs_its_least_urgent_transaction() {
    let ring = "database { cpus unlimited }  data r[1..3]
        transaction A { priority $  begin write r[1] delay 1 write r[2] commit }
        transaction B { priority 1  begin write r[2] delay 2 write r[3] commit }
        transaction C { priority 2  begin write r[3] delay 3 write r[1] commit }";
    check(ring, "aborts/A", &[("0", 1.0), ("1", 0.5), ("2", 0.0)]);
    let upgrades = "database { cpus unlimited }  data x
        transaction A { begin read x delay $ write x commit }
        transaction B { begin read x delay 2 write x commit }";
    check(upgrades, "aborts/A", &[("1", 0.0), ("3", 1.0), ("2", 0.5)]);
}

#[test]
fn an_immediate_compensation_is_the_last_victim_of_a_deadlock() {
    let spec = "database { cpus unlimited }  data x  data y
        transaction Low { on_abort compensate Mend $  begin write x abort }
        compensation Mend { begin write x delay 2 write y commit }
        transaction High { priority 1  offset 1  begin write y write x commit }";
    check(spec, "aborts/High", &[("", 1.0), ("deferred", 0.0)]);
}

#[test]
fn an_aborted_compensation_is_retried_on_the_first_clock() {
    let spec = "transaction T { on_abort compensate C  recover_within $  begin abort }
        compensation C { begin compute takes 1 choose { 1 => { commit } 1 => { abort } } }";
    check(spec, "atomicity/T", &[("1", 0.5), ("3", 0.125), ("0.5", 1.0)]);
}

#[test]
fn each_cause_has_its_own_recovery() {
    let spec = "database { concurrency two_phase_locking_hp }  data x
        transaction Low { on_abort($) rollback then retry  begin write x delay 2 commit }
        transaction High { offset 1  priority 1  begin write x commit }";
    check(spec, "completion/Low", &[("conflict", 0.0), ("user", 1.0)]);
}

#[test]
fn a_firm_deadline_ends_the_job_wherever_it_is() {
    let spec = "data x
        transaction First { begin commit }  transaction Second { begin write x commit }
        sequence S { deadline 2  on_deadline $  run First  delay 3  run Second }
        forbid Late { Second writes x }";
    check(spec, "isolation/Late", &[("continue", 1.0), ("abort", 0.0)]);
    let retrying = "data x
        transaction T { deadline $  on_deadline abort  on_abort rollback then retry 1 after 3  begin write x abort }
        forbid Twice { T aborts then T writes x }";
    check(retrying, "isolation/Twice", &[("2", 0.0), ("4", 1.0)]);
    // The first job's commit cannot be aborted, so the others run out of time in the queue, and leave it.
    let held = "transaction T { period 2  deadline 1  on_deadline $  begin commit takes 9 }  check { horizon 8 }";
    check(held, "overflow/T", &[("abort", 0.0), ("continue", 1.0)]);
}

#[test]
fn each_undo_brings_back_one_version() {
    let spec = "database { cpus 2  undo takes 2  read_locks none }  data x { valid_for 7 }
        transaction W { offset 10  begin write x delay 5 write x abort }
        transaction R { offset $  begin read x commit }";
    check(spec, "freshness/R/x", &[("16", 0.0), ("16.9", 0.0), ("17.1", 1.0), ("7", 0.0), ("20", 1.0)]);
}

#[test]
fn each_row_has_its_own_age() {
    let spec = "data row[1..10000] { valid_for 5 }
        transaction W { offset 8  begin for i in 1..3 { write row[i] } commit }
        transaction R { offset 10  begin pick r in 1..4 read $ commit }";
    check(
        spec,
        "freshness/R/row",
        &[("row[r]", 0.25), ("row[(r + 1) % 3 + 1]", 0.0), ("row[2] valid_for 1", 1.0), ("row[any]", 0.9997)],
    );
}

#[test]
fn consistency_is_about_the_versions_that_one_attempt_has_read() {
    let spec = "database { read_locks none }  data r[1..3]  consistent r[1], r[2] within 4
        transaction W { offset 3  period 3  begin write r[1] write r[2] commit }
        transaction Part(i) { begin read r[i] commit }
        transaction Both(wait, i) { begin read r[1] delay wait read r[i] commit }
        sequence S { offset 1  run Both(0, 2)  $ }";
    let variants = [
        ("run Both(3, 2)", 0.0),
        ("run Both(6, 2)", 1.0),
        ("run Both(6, 3)", 0.0),
        ("run Part(1) delay 9 run Part(2)", 0.0),
    ];
    check(spec, "consistency/S/r[1],r[2]", &variants);
}

#[test]
fn a_forbid_matches_only_within_running_transactions() {
    let spec = "database { concurrency none }  data x  data y
        transaction First { begin write x delay 2 commit }  transaction Second { begin delay 2 write y commit }
        sequence S { run First  run Second }
        transaction B { offset 3  begin read x delay 2 commit }
        forbid F { $ }";
    let variants = [
        ("S writes x then B reads x", 0.0),
        ("S writes x then S commits then B reads x", 1.0),
        ("S writes x then First commits then B reads x", 1.0),
        ("S writes x then S writes y", 0.0),
        ("Second writes y and B reads x", 1.0),
        ("Second writes y then B reads x", 0.0),
        ("B reads x and S commits and S writes x", 1.0),
        ("B reads x then B reads x", 0.0),
        ("S commits and S commits", 1.0),
        ("B commits and B commits", 0.0),
    ];
    check(spec, "isolation/F", &variants);
}

#[test]
fn a_copy_that_is_named_twice_is_the_same_one() {
    let spec = "database { concurrency none }  data x
        transaction A { copies 2  offset 0..10  begin read x delay 2 write x commit }
        forbid F { $ }";
    let variants = [
        ("A reads x then A reads x", 0.0),
        ("A reads x then another A reads x", 0.36),
        ("A reads x then another A writes x then another A commits then A writes x", 0.36),
        ("A writes x and another A writes x", 0.0),
    ];
    check(spec, "isolation/F", &variants);
}

#[test]
fn durations_and_arithmetic_are_exact() {
    let spec = "const THIRD = 10ms / 3  transaction T { offset 0..1h  deadline 10ms  begin $ commit }";
    let variants = [
        ("for i in 1..3 { delay THIRD }", 0.0),
        ("for i in 1..3 { delay THIRD } delay 1ns", 1.0),
        ("delay 8ms + exponential(2ms)", 0.367_879),
        ("delay 8ms + (1..5ms)", 0.75),
        ("delay 8ms + 1ms..5ms", 0.75),
        ("delay (1..5ms) * 4", 0.625),
        ("delay histogram(0.5 => 0..20ms, 1 => 3ms, 0.5 => 11ms)", 0.375),
    ];
    check(spec, "deadline/T", &variants);
}

#[test]
fn keywords_and_odd_text_serve_as_names() {
    let spec = "const delay = $  data period  data \"a <b> & \\\"c\\\"\"
        transaction \"lock\" { begin read period write \"a <b> & \\\"c\\\"\" takes delay commit; deadline 2 }
        transaction Räddning { begin commit }  transaction 温度 { begin commit }  transaction J { begin commit }";
    check(spec, "deadline/lock", &[("2", 0.0), ("3", 1.0)]);
}

#[test]
fn inheritance_does_not_change_whom_a_deadlock_aborts() {
    let two_cycles = "database { concurrency $  cpus unlimited }  data x  data z  data c
        transaction A { priority 1  begin read c write x delay 2 write z commit }
        transaction C { begin read c delay 5 write x commit }
        transaction D { priority 5  begin write z delay 9 write c commit }";
    let equals = "database { concurrency $  cpus unlimited }  data x  data y
        transaction A { begin write x delay 1 write y commit }
        transaction B { begin write y delay 9 write x commit }
        transaction H { priority 5  offset 5  begin write y commit }";
    for (spec, victim, survivor) in [(two_cycles, "aborts/A", "aborts/C"), (equals, "aborts/B", "aborts/A")] {
        check(spec, victim, &[("two_phase_locking", 1.0), ("priority_inheritance", 1.0)]);
        check(spec, survivor, &[("two_phase_locking", 0.0), ("priority_inheritance", 0.0)]);
    }
}

#[test]
fn an_immediate_compensation_can_be_wounded_but_not_outranked() {
    let spec = "database { concurrency $  cpus unlimited }  data x  compensation K { begin compute takes 20 commit }
        transaction Old { priority 1  deadline 15  begin delay 5 write x commit }
        transaction Young { offset 1  on_abort compensate K  begin write x delay 20 commit }";
    check(spec, "deadline/Old", &[("wound_wait", 0.0), ("two_phase_locking_hp", 1.0)]);
}

#[test]
fn a_retry_keeps_its_seniority() {
    // Its second attempt begins at 4, and asks for what Other has held since 3.5.
    let spec = "database { concurrency wait_die  cpus unlimited }  data x
        transaction Retried { offset 1  on_abort(user) rollback then retry 1 after 1  begin write x delay 2 abort }
        transaction Other { offset $ write x delay 9 commit }";
    check(spec, "completion/Retried", &[("2 begin delay 1.5", 0.0), ("0 begin delay 3.5", 1.0)]);
}

#[test]
fn seniority_counts_only_between_modes_that_conflict() {
    // Both queue behind an older writer, the younger one first.
    let wounds = "database { concurrency wound_wait  cpus unlimited }  data x
        transaction Holder { begin write x takes 10 commit }
        transaction Old { offset 1  begin delay 3 read x commit }
        transaction Young { offset 2  begin $ x commit }";
    check(wounds, "aborts/Young", &[("read", 0.0), ("write", 1.0)]);
    let swapped = wounds.replace("read x", "write x");
    check(&swapped, "aborts/Young", &[("read", 1.0)]);
    // Both queue behind a younger writer, the older one first.
    let dies = "database { concurrency wait_die  cpus unlimited }  data x
        transaction Old { begin delay 3 $ x commit }
        transaction Young { offset 1  begin delay 3 read x commit }
        transaction Holder { offset 2  begin write x takes 10 commit }";
    check(dies, "aborts/Young", &[("read", 0.0), ("write", 1.0)]);
}

#[test]
fn under_the_priority_ceiling_a_woken_job_asks_again_when_it_runs() {
    // Low runs until 4, High until 6, and Mid until 10. Were Mid handed y at 4, High would wait for that too.
    let spec = "database { concurrency priority_ceiling  preemption full }  data x  data y
        transaction Low { priority 1  begin write x takes 4 commit }
        transaction Mid { offset 1  priority 2  deadline $  begin write y takes 4 commit }
        sequence High { offset 2  priority 3  deadline $  run First  run Second }
        transaction First { begin write x takes 1 commit }
        transaction Second { begin write y takes 1 commit }";
    check(spec, "deadline/High", &[("4", 0.0), ("3.9", 1.0)]);
    check(spec, "deadline/Mid", &[("9", 0.0), ("8.9", 1.0)]);
}

#[test]
fn under_a_ceiling_no_job_waits_for_more_than_one_less_urgent_transaction() {
    // High needs 3, and each of the others holds its lock for 4.
    let spec = "database { concurrency $  preemption full }  data r[1..3]  check { horizon 2000 }
        transaction Use(row, time) { begin write r[row] takes time commit }
        sequence A { interarrival 20..30  priority 1  run Use(1, 4) }
        sequence B { interarrival 20..30  priority 2  run Use(2, 4) }
        sequence C { interarrival 20..30  priority 3  run Use(3, 4) }
        sequence High { interarrival 9..12  priority 4  deadline 7  for row in 1..3 { run Use(row, 1) } }";
    for (protocol, is_late) in
        [("priority_ceiling", false), ("immediate_ceiling", false), ("priority_inheritance", true)]
    {
        let spec = utran::Spec::parse(&spec.replace('$', protocol)).unwrap();
        let report = spec.check(utran::Check::new().runs(100)).unwrap();
        assert_eq!(report.outcome("deadline/High").unwrap().count() > 0, is_late, "{protocol}");
    }
}

#[test]
fn under_edf_a_held_job_keeps_its_deadline_and_equal_deadlines_do_not_preempt() {
    // The job that A releases at 2 starts at 3, and is due at 6.
    let spec = "database { scheduling edf  preemption full }  check { horizon 7 }
        transaction A { period 2  queue 9  deadline 4  begin compute takes 3 commit }
        transaction B { offset 4  deadline $  begin compute takes 1 commit }";
    check(spec, "deadline/B", &[("1.5", 0.0), ("2", 1.0), ("2.5", 1.0)]);
}

#[test]
fn a_preempted_operation_keeps_its_drawn_time() {
    let spec = "database { preemption full }  transaction T { deadline 7  begin compute takes $ commit }
        transaction Urgent { period 2  offset 1  priority 1  begin compute takes 1 commit }  check { horizon 7 }";
    check(spec, "deadline/T", &[("4", 0.0), ("0..10", 0.6), ("exponential(4)", 1.0 / std::f64::consts::E)]);
}
