//! The rules for real workloads, one at a time. `$` in a spec stands for each of several texts, with the probability
//! that it leads to.

use std::num::NonZero;
use std::sync::atomic::AtomicBool;

use utran::{Check, Spec, Target};
use utran_automata::Model;
use utran_patterns::Purpose;
use utran_sim::{Experiment, Horizon, Simulator};

use crate::common;
use crate::common::check;
use crate::common::random::{LOCKING, OTHERS, instantiate};

#[test]
fn one_release_can_overtake_another() {
    // Only the first job is due by 20. It is on time whenever its own draw is, whatever the second draws.
    let spec = "transaction T { period 10  jitter 0..$  deadline 15  begin commit }  check { horizon 20 }";
    check(spec, "deadline/T", &[("15", 0.0), ("30", 0.5)]);
    // The second is due at 15, and its own draw decides that too.
    let both = "transaction T { period 10  jitter 0..20  deadline 5  workers 3  begin commit }  check { horizon $ }";
    check(both, "deadline/T", &[("14", 0.75), ("15", 1.0 - 1.0 / 16.0)]);
}

#[test]
fn a_firm_deadline_that_passes_in_the_jitter_keeps_the_job_from_starting() {
    let spec = "transaction T { jitter 0..10  deadline 4 $  begin commit }  forbid Ran { T commits }";
    check(spec, "isolation/Ran", &[("", 1.0), ("on_deadline abort", 0.4)]);
}

#[test]
fn modes_and_the_warm_up_go_by_the_release_and_not_by_its_nominal_time() {
    let spec = "modes a, b  transaction Switch { offset 3  begin enter b commit }
        transaction T { $  jitter 0..10  deadline 20  begin delay 30 commit }";
    check(spec, "deadline/T", &[("in a", 0.3), ("in b", 0.7), ("in a, b", 1.0)]);
    let warm = "transaction T { jitter 0..10  deadline 20  begin delay 30 commit }  check { warmup $ }";
    check(warm, "deadline/T", &[("6", 0.4), ("0", 1.0)]);
}

#[test]
fn every_commit_releases_every_copy_of_a_follower_even_within_one_instant() {
    let spec = "sequence S { copies 3  for n in 1..4 { run T } }  transaction T { begin commit }
        transaction F { copies 2  after S commits  queue $  begin delay 1 commit }";
    check(spec, "overflow/F", &[("11", 0.0), ("10", 1.0)]);
}

#[test]
fn a_mode_is_entered_at_the_commit_and_before_followers_are_released() {
    let spec = "modes a, b  transaction Switch { on_abort rollback then retry 1  begin $ }
        transaction F { after Switch commits  in b  deadline 0  begin delay 1 commit }";
    let retried = "choose { 1 => { enter b abort } 1 => { commit } }";
    check(spec, "deadline/F", &[("enter b commit", 1.0), ("enter b enter a commit", 0.0), (retried, 0.0)]);
}

#[test]
fn workers_finish_in_any_order_and_each_job_keeps_its_own_deadline() {
    // The jobs of 0 and 1 are due by 6, and each is slow with probability 1/2.
    let spec = "transaction T { period 1  workers 9  deadline 5 $  begin choose { 1 => { delay 9 } 1 => {} } commit }
        check { horizon 6 }";
    check(spec, "deadline/T", &[("", 0.75), ("on_deadline abort", 0.75), ("for 1 of 2 jobs", 0.25)]);
}

#[test]
fn under_edf_each_worker_has_the_deadline_of_its_own_job() {
    // The job of time 1 is due at 11, and Other at 10 or 12. Whichever is later ends at 11.5.
    let spec = "database { scheduling edf }  modes open, shut  transaction Stop { offset 1.5 begin enter shut commit }
        transaction T { in open  period 1  workers 2  deadline 10  begin compute takes 4 commit }
        transaction Other { offset 2  deadline $  begin compute takes 3.5 commit }  check { horizon 20 }";
    check(spec, "deadline/T", &[("8", 1.0), ("10", 0.0)]);
}

#[test]
fn a_younger_job_with_more_writes_aborts_early_first() {
    // The job of 0 cannot be aborted before 6. That of 1 is at 11 - 2 * 4 if it makes both its writes.
    let spec = "database { undo takes 4  concurrency none }  data x  modes open, shut
        transaction Stop { offset 1.5 begin enter shut commit }
        transaction T { in open  period 1  workers 2  deadline 10  on_deadline abort_early
          begin  write x  choose { 1 => { write x } 1 => {} }  delay 20  commit }  check { horizon $ }";
    check(spec, "aborts/T", &[("1.9", 0.0), ("2", 0.5), ("3", 0.75), ("6", 1.0)]);
}

#[test]
fn a_pinned_job_is_preempted_only_on_its_own_cpu() {
    let spec = "database { cpus 3  preemption full }
        transaction Low { cpu 1  deadline 5  priority 1  begin compute takes 5 commit }
        transaction Lowest { cpu 3  begin compute takes 5 commit }
        transaction High { cpu $  offset 1  deadline 1  priority 2  begin compute takes 1 commit }";
    check(spec, "deadline/Low", &[("1", 1.0), ("2", 0.0), ("3", 0.0)]);
    check(spec, "deadline/High", &[("1", 0.0), ("3", 0.0)]);
}

#[test]
fn a_device_serves_in_the_order_of_coming_whatever_the_priorities() {
    let spec = "device disk  transaction First { begin commit waits 5 on disk }
        transaction Low { offset 2  begin commit waits 5 on disk }
        transaction High { offset $  priority 9  deadline 10  begin commit waits 5 on disk }";
    check(spec, "deadline/High", &[("1", 0.0), ("2", 0.5), ("3", 1.0)]);
}

#[test]
fn an_abort_frees_the_device_or_its_place_in_the_queue_but_spares_a_commit() {
    let spec = "device disk  data x
        transaction Slow { copies 2  deadline 3  on_deadline abort  begin $ }
        transaction Next { offset 1  deadline 3  begin commit waits 1 on disk }";
    check(spec, "deadline/Next", &[("read x waits 9 on disk commit", 0.0), ("commit waits 9 on disk", 1.0)]);
}

#[test]
fn an_operation_takes_effect_when_its_wait_is_over() {
    let read = "data x { valid_for 5 }  transaction R { begin read x takes 1 waits $ commit }";
    check(read, "freshness/R/x", &[("4", 0.0), ("0..8", 0.5)]);
    let commit = "database { concurrency optimistic }  data x
        transaction Slow { begin read x commit takes 1 waits $ }  transaction W { offset 3 begin write x commit }";
    check(commit, "aborts/Slow", &[("1", 0.0), ("3", 1.0)]);
}

/// `a` dates from 2, `b` from 4, and `made` is written at 6 and read at 10.
const DERIVED: &str = "data a  data b[1..2]  data made { from a, b[2] }  data final { from made }
    transaction A { offset 2 begin write a commit }  transaction B { offset 4 begin write b[1] write b[2] commit }
    transaction Newer { offset 7 begin write a write b[2] commit }
    transaction Derive { offset 6 begin $ commit }  transaction Again { offset 8 begin read made write final commit }
    transaction Use { offset 10 begin read final valid_for LIMIT commit }";

/// Each variant comes with the age of what is read at 10.
const DERIVATIONS: [(&str, f64); 6] = [
    ("read a read b[2] write made", 8.0),
    ("read b[2] read a write made", 8.0),
    ("read b[2] write made read a", 6.0),
    ("read b[1] write made", 4.0),
    ("write a read a write made", 4.0),
    ("read a write made abort } transaction Idle { begin", 10.0),
];

#[test]
fn derived_data_is_as_old_as_the_oldest_input_read_under_every_protocol() {
    for (protocol, (steps, age)) in LOCKING.iter().chain(OTHERS).flat_map(|one| DERIVATIONS.map(|case| (one, case))) {
        let text = format!("database {{ concurrency {protocol} }}  const LIMIT = 7  {}", DERIVED.replace('$', steps));
        let report = Spec::parse(&text).unwrap().check(Check::new().runs(1)).unwrap();
        assert_eq!(report.margins().actor("Use").unwrap().oldest_reads[0].age, age, "{protocol}: {steps}");
        assert_eq!(report.outcome("freshness/Use/final").unwrap().count(), u64::from(age > 7.0));
    }
}

#[test]
fn the_bounded_order_of_versions_in_a_proof_gives_the_same_ages() {
    let spec = "data a  data b  data made { from a, b }  check { horizon 100 }
        transaction A { period 7 begin write a commit }  transaction B { offset 1 period 5 begin write b commit }
        transaction D { offset 0.5 period 1 begin read a read b write made read made valid_for $ commit }";
    for (limit, is_stale) in [("6.5", false), ("6.4", true)] {
        let parts = instantiate(&spec.replace('$', limit), "", Purpose::SymbolicExport);
        let model = Model::resolve(&parts.network).unwrap();
        let simulator =
            Simulator::of_queries(&model, parts.properties.len(), Horizon::at(parts.horizon.on_clocks)).unwrap();
        let experiment = Experiment { runs: 1, seed: 1, threads: NonZero::<usize>::MIN };
        let counts = simulator.count(experiment, &AtomicBool::new(false), |_| {}).unwrap().counts;
        assert_eq!(counts.last() == Some(&1), is_stale);
    }
}

#[test]
fn consistency_goes_by_the_age_of_derived_data() {
    let spec = "data a  data made { $ }  consistent a, made within 3
        transaction A { period 10 begin write a commit }  transaction D { offset 9 begin read a write made commit }
        transaction Use { offset 11 begin read made read a commit }";
    check(spec, "consistency/Use/a,made", &[("", 0.0), ("from a", 1.0)]);
}

#[test]
fn a_dropped_job_misses_in_its_own_place_in_the_window() {
    // The job of 0 is late at 12, and that of 10 is dropped. Those of 20 and 30 do the same.
    let spec = "transaction T { period 10  queue 0  deadline $  begin delay 15 commit }  check { horizon 35 }";
    let variants = [
        ("15 for 1 of 2 jobs", 0.0),
        ("15 for 2 of 3 jobs", 1.0),
        ("12 for 1 of 2 jobs", 1.0),
        ("12 for 1 of 5 jobs", 0.0),
    ];
    check(spec, "deadline/T", &variants);
}

#[test]
fn a_window_goes_by_nominal_releases_whichever_job_comes_first() {
    // Three jobs are due, and each misses with probability 1/2. Two in a row do in three cases of eight.
    let spec =
        "transaction T { period 10  jitter 0..60  deadline 30 for 1 of $ jobs  begin commit }  check { horizon 50 }";
    check(spec, "deadline/T", &[("2", 3.0 / 8.0), ("3", 1.0 / 8.0)]);
}

#[test]
fn a_follower_has_room_for_its_leader_s_whole_queue() {
    let spec = "transaction Batch { priority 2  begin compute takes 300 commit }  check { horizon 400 }
        transaction Order { period 10  queue 32  begin compute takes 0.1 commit }
        transaction Mail { after Order commits  jitter 5  deadline $  begin commit }";
    check(spec, "deadline/Mail", &[("5", 0.0), ("4", 1.0)]);
}

#[test]
fn a_share_is_of_the_jobs_that_are_due_within_the_horizon_its_last_instant_included() {
    // Each job misses with probability 1/2.
    let spec = "transaction T { period 10  deadline 5 for 50% of jobs  begin delay 0..10 commit }  check { horizon $ }";
    check(spec, "deadline/T", &[("4", 0.0), ("14.9", 0.5), ("15", 0.25), ("25", 0.5)]);
    let thirds = "transaction T { interarrival triangular(1, 1, 2) deadline 0 for $% of jobs begin delay 0.1 commit }";
    check(thirds, "deadline/T", &[("1", 1.0)]);
}

#[test]
fn the_warm_up_covers_what_comes_of_an_early_abort_and_ends_on_its_last_instant() {
    let spec = "database { concurrency no_wait  undo takes 9 }  data x  data y  check { warmup $ }
        transaction Holder { begin write x delay 20 commit }
        transaction T { offset 5  recover_within 2  begin write y write x commit }";
    for id in ["aborts/T", "completion/T", "atomicity/T"] {
        check(spec, id, &[("5", 1.0), ("5.1", 0.0)]);
    }
    let member = "sequence S { offset 5  delay 9  run T }  transaction T { deadline 1 begin delay 2 commit }  check { warmup $ }";
    check(member, "deadline/S/T", &[("5", 1.0), ("6", 0.0)]);
    let dropped = "transaction T { period 4  queue 0  begin delay 99 commit }  check { horizon 9  warmup $ }";
    check(dropped, "overflow/T", &[("8", 1.0), ("8.5", 0.0)]);
}

#[test]
fn more_rows_make_no_more_automata() {
    let automata = |rows| {
        let spec = common::loader("orders").set("ROWS", rows).load(common::fixture("orders.utran")).unwrap();
        spec.compile(Target::Smc).unwrap().to_string().matches("\nprocess ").count()
    };
    assert!(automata("10000") > 2 * 32 && automata("100000") == automata("10000"));
}
