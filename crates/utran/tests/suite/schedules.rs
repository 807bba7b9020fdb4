//! Task sets whose worst responses are known from response-time analysis, or from following them tick by tick. Some are
//! from Burns and Wellings, Lehoczky, Buttazzo, and Cottet et al.

use utran::{Check, Report, Spec};

fn run(database: &str, actors: &str, horizon: u32) -> Report {
    let text =
        format!("database {{ preemption full {database} }} data x data y {actors} check {{ horizon {horizon} }}");
    Spec::parse(&text).and_then(|spec| spec.check(Check::new().runs(1))).unwrap()
}

/// Writes periodic tasks, each of which is given by its operation, cost, period and deadline. The most urgent comes
/// first.
fn periodic(tasks: &[(&str, u32, u32, u32)]) -> String {
    let task = |(n, (operation, cost, period, deadline))| {
        format!(
            "transaction T{n} {{ priority -{n} period {period} deadline {deadline} on_abort rollback then retry
                                 begin {operation} takes {cost} commit }}"
        )
    };
    tasks.iter().copied().enumerate().map(task).collect()
}

fn computing(tasks: &[(u32, u32, u32)]) -> String {
    periodic(&Vec::from_iter(tasks.iter().map(|&(cost, period, deadline)| ("compute", cost, period, deadline))))
}

fn worst(report: &Report) -> Vec<f64> {
    report.margins().actors.iter().map(|actor| actor.response.unwrap().max).collect()
}

fn missed(report: &Report) -> Vec<u64> {
    report.margins().actors.iter().map(|actor| actor.missed).collect()
}

fn retries(report: &Report) -> Vec<u64> {
    report.margins().actors.iter().map(|actor| actor.retries).collect()
}

#[test]
fn fixed_priorities_give_the_responses_of_the_analysis() {
    let worst_of = |tasks: &[_], hyperperiod| worst(&run("", &computing(tasks), hyperperiod));
    assert_eq!(worst_of(&[(3, 7, 7), (3, 12, 12), (5, 20, 20)], 420), [3.0, 6.0, 20.0]);
    assert_eq!(worst_of(&[(3, 7, 7), (3, 12, 12), (6, 20, 20)], 420), [3.0, 6.0, 22.0]);
    assert_eq!(worst_of(&[(5, 20, 20), (10, 40, 40), (40, 80, 80)], 80), [5.0, 15.0, 80.0]);
    assert_eq!(worst_of(&[(10, 30, 30), (10, 40, 40), (12, 50, 50)], 600), [10.0, 20.0, 52.0]);
    assert_eq!(worst_of(&[(3, 20, 5), (3, 15, 7), (4, 10, 10), (3, 20, 20)], 60), [3.0, 6.0, 10.0, 20.0]);
    assert_eq!(worst_of(&[(2, 5, 5), (4, 7, 7)], 35), [2.0, 8.0]);
}

#[test]
fn the_first_job_need_not_be_the_worst() {
    let report = run("", &computing(&[(26, 70, 70), (62, 100, 118)]), 700);
    let response = report.margins().actors[1].response.unwrap();
    let each = [114, 102, 116, 104, 118, 106, 94];
    assert_eq!((worst(&report), missed(&report)), (vec![26.0, 118.0], vec![0, 0]));
    assert_eq!((response.p50, response.mean), (106.0, f64::from(each.iter().sum::<i32>()) / 7.0));
}

#[test]
fn edf_meets_the_deadlines_that_fixed_priorities_miss() {
    for (tasks, hyperperiod, jobs) in
        [(&[(10, 30, 30), (10, 40, 40), (12, 50, 50)][..], 600, 12.0), (&[(2, 5, 5), (4, 7, 7)], 35, 5.0)]
    {
        let [fixed, edf] = ["", "scheduling edf"].map(|policy| run(policy, &computing(tasks), hyperperiod));
        assert_eq!(fixed.margins().actors.last().unwrap().miss_share, Some(1.0 / jobs));
        assert_eq!([fixed, edf].map(|report| missed(&report).iter().sum::<u64>()), [1, 0]);
    }
}

#[test]
fn each_protocol_gives_the_known_responses_under_priority_inversion() {
    let actors = "transaction H { priority 3  offset 1  deadline 5  begin write x takes 2 commit }
        transaction M { priority 2  offset 2  begin compute takes 10 commit }
        transaction L { priority 1  on_abort rollback then retry  begin write x takes 4 commit }";
    let under = |protocol| run(&format!("concurrency {protocol}"), actors, 99);
    assert_eq!(
        (worst(&under("two_phase_locking")), missed(&under("two_phase_locking"))),
        (vec![15.0, 10.0, 14.0], vec![1, 0, 0])
    );
    for protocol in ["priority_inheritance", "priority_ceiling", "immediate_ceiling"] {
        assert_eq!(
            (worst(&under(protocol)), missed(&under(protocol))),
            (vec![5.0, 14.0, 4.0], vec![0; 3]),
            "{protocol}"
        );
    }
    let aborting = under("two_phase_locking_hp");
    assert_eq!((worst(&aborting), retries(&aborting)), (vec![2.0, 11.0, 17.0], vec![0, 0, 1]));
}

#[test]
fn crossed_locks_deadlock_unless_the_protocol_prevents_it() {
    let actors = "transaction H { priority 2  offset 1  begin write y takes 1 write x takes 1 commit }
        transaction L { priority 1  on_abort rollback then retry  begin write x takes 2 write y takes 1 commit }";
    let under = |protocol, horizon| run(&format!("concurrency {protocol} on_deadlock wait"), actors, horizon);
    for protocol in ["two_phase_locking", "priority_inheritance"] {
        assert_eq!([2, 3].map(|horizon| under(protocol, horizon).outcome("deadlock").unwrap().count()), [0, 1]);
    }
    for protocol in ["priority_ceiling", "immediate_ceiling"] {
        assert_eq!(worst(&under(protocol, 99)), [4.0, 3.0], "{protocol}");
    }
    let aborting = under("two_phase_locking_hp", 99);
    assert_eq!((worst(&aborting), retries(&aborting)), (vec![2.0, 6.0], vec![0, 1]));
}

/// This is the teaching model, whose numbers are not flight data.
#[test]
fn the_mars_pathfinder_has_its_known_responses_under_each_protocol() {
    let under = |protocol, guidance, weather| {
        let bus = "write x";
        let alone = "compute";
        let tasks = [
            (alone, 1, 5),
            (bus, 1, 5),
            (guidance, 1, 10),
            (alone, 1, 10),
            (alone, 1, 10),
            (bus, 2, 200),
            (bus, weather, 200),
        ];
        let actors = periodic(&tasks.map(|(does, cost, period)| (does, cost, period, period)));
        let report = run(&format!("concurrency {protocol} read_locks short"), &actors, 200);
        (
            Vec::from_iter(worst(&report).into_iter().map(|time| time as u32)),
            missed(&report).iter().sum::<u64>(),
            retries(&report)[6],
        )
    };
    for protocol in ["priority_inheritance", "priority_ceiling", "immediate_ceiling"] {
        assert_eq!(under(protocol, "write x", 2), (vec![1, 3, 4, 5, 8, 9, 12], 0, 0), "{protocol}");
        assert_eq!(under(protocol, "write x", 3), (vec![1, 4, 5, 8, 9, 9, 13], 0, 0), "{protocol}");
    }
    assert_eq!(under("two_phase_locking_hp", "write x", 3), (vec![1, 2, 3, 4, 5, 9, 20], 0, 1));

    // In the known schedule a waiter is only woken, and takes the lock when it next runs. A short read before the write
    // does that.
    assert_eq!(under("two_phase_locking", "read x write x", 2), (vec![1, 5, 8, 4, 5, 9, 14], 0, 0));
    assert_eq!(under("two_phase_locking", "read x write x", 3), (vec![1, 7, 9, 4, 5, 9, 15], 1, 0));
    // Without it guidance is handed the lock, and so goes before the next job of data distribution.
    assert_eq!(under("two_phase_locking", "write x", 2), (vec![1, 5, 7, 4, 5, 9, 14], 0, 0));
    assert_eq!(under("two_phase_locking", "write x", 3), (vec![1, 7, 8, 4, 5, 9, 15], 1, 0));
}
