//! Margins against what can be worked out by hand.

use std::f64::consts::{E, LN_2, LN_10};

use utran::margins::ActorMargins;
use utran::{Check, Margins, Spec};

fn margins(text: &str, runs: u64) -> Margins {
    Spec::parse(text).and_then(|spec| spec.check(Check::new().runs(runs))).unwrap().margins().clone()
}

fn of_last_actor(text: &str) -> ActorMargins {
    margins(text, 1).actors.pop().unwrap()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, share: f64) {
    assert!((found - expected).abs() <= share * expected, "{found}, not {expected}");
}

#[test]
fn an_m_m_1_queue_has_exponential_response_times() {
    let text = "transaction T { interarrival exponential(2ms)  queue 200  deadline 4ms  begin compute takes exponential(1ms) commit }
        check { horizon 100s }";
    let margins = margins(text, 20);
    let actor = &margins.actors[0];
    let response = margins.actors[0].response.unwrap();
    assert_near(response.mean, 0.002, 0.02);
    for (found, means) in [(response.p50, LN_2), (response.p99, 2.0 * LN_10), (response.p99_9, 3.0 * LN_10)] {
        assert_near(found, 0.002 * means, 0.05);
    }
    assert_near(actor.miss_share.unwrap(), 1.0 / (E * E), 0.03);
    assert_near(margins.cpu_use.unwrap(), 0.5, 0.01);
}

#[test]
fn waits_are_put_down_to_their_causes_and_items() {
    let text = "database { cpus 2  preemption full }  data other  data row[5..9]
        transaction Holder { begin write row[7] takes 3 commit }
        transaction Urgent { copies 2  offset 4  priority 1  begin compute takes 2 commit }
        transaction T { offset 1  begin write row[7] takes 2 commit }";
    let margins = margins(text, 3);
    let actor = margins.actor("T").unwrap();
    let item = &margins.contended[0];
    assert_eq!((actor.lock_wait.mean, actor.cpu_wait.mean, actor.response.unwrap().max), (2.0, 2.0, 6.0));
    assert_eq!((item.item.as_str(), item.conflicts, item.mean_wait, margins.contended.len()), ("row[7]", 3, 2.0, 1));
    assert_eq!((margins.busy_cpus, margins.cpu_use), (9.0 / 7.0, Some(9.0 / 14.0)));
}

#[test]
fn a_request_that_passes_a_queue_is_no_conflict() {
    let text = "data x  transaction A { begin read x delay 9 write x commit }  transaction B { offset 2  begin write x commit }
        transaction C { offset 3  priority 1  begin read x commit }";
    let item = margins(text, 1).contended.remove(0);
    assert_eq!((item.conflicts, item.mean_wait), (1, 7.0));
}

#[test]
fn what_the_horizon_cuts_short_still_counts() {
    let text = "data x  transaction Hog { begin write x delay 1 compute takes 99 commit }
        transaction T { offset 0.5  deadline 5  begin read x commit }  check { horizon 10 }";
    let margins = margins(text, 1);
    let actor = margins.actor("T").unwrap();
    assert_eq!((actor.response, actor.unfinished, actor.miss_share, actor.lock_wait.max), (None, 1, Some(1.0), 9.5));
    assert_eq!(margins.cpu_use, Some(0.9));
}

#[test]
fn the_margins_count_every_job() {
    // Of the releases at 0 to 6, those at 0, 3 and 6 start. At 1 and 4 the queue has room, but their jobs expire in it.
    let text = "transaction T { period 1  deadline 1.5  on_deadline abort  begin compute takes 0 commit takes 2.75 }
        check { horizon 6 }";
    let actor = of_last_actor(text);
    assert_eq!((actor.jobs, actor.dropped, actor.expired, actor.unfinished, actor.commits), (7, 2, 2, 1, 2));
    assert_eq!((actor.missed, actor.miss_share), (6, Some(1.0)));
}

#[test]
fn aborts_are_counted_by_cause() {
    let text = "database { concurrency no_wait }  data x  transaction Holder { begin write x delay 2.5 commit }
        transaction T { offset 1  deadline 4.5  on_deadline abort  on_abort rollback then retry after 1
                        begin write x delay 1 abort }";
    let ActorMargins { aborts, retries, .. } = of_last_actor(text);
    assert_eq!((aborts.conflict, aborts.user, aborts.deadline, retries), (2, 1, 1, 3));
}

#[test]
fn the_oldest_read_is_of_the_version_that_the_protocol_gives() {
    for (protocol, age) in [("two_phase_locking", 3.0), ("multiversion", 3.0), ("snapshot", 6.0)] {
        let text = format!(
            "database {{ concurrency {protocol} }}  data x {{ valid_for 9 }}
             transaction Sample {{ offset 3  begin write x delay 1 commit }}
             transaction Use {{ offset 2  begin delay 4 read x commit }}"
        );
        assert_eq!(of_last_actor(&text).oldest_reads[0].age, age, "{protocol}");
    }
}

#[test]
fn an_early_abort_is_rolled_back_by_the_deadline() {
    let end_and_misses = |on_deadline: &str, steps: &str| {
        let actor = of_last_actor(&format!(
            "database {{ undo takes 2 }}  data x  transaction T {{ deadline 10  on_deadline {on_deadline}  begin {steps} }}"
        ));
        (actor.response.unwrap().max, actor.missed)
    };
    let slow = "write x takes 1 write x takes 1 compute takes 20 commit";
    assert_eq!(end_and_misses("abort", slow), (14.0, 1));
    assert_eq!(end_and_misses("abort_early", slow), (10.0, 1));
    // A write that could not be undone in time is not begun.
    assert_eq!(end_and_misses("abort_early", "write x compute takes 6 write x commit"), (6.0, 0));
    assert_eq!(end_and_misses("abort_early", "write x compute takes 7 write x commit"), (9.0, 1));
    // Nothing need be undone once the commit has a CPU, or if the writes stand.
    assert_eq!(end_and_misses("abort_early", "write x compute takes 8 commit takes 2"), (10.0, 0));
    assert_eq!(end_and_misses("abort_early on_abort nothing", "write x compute takes 10 commit"), (10.0, 0));
}
