//! Crowded little designs that are full of ties, and the networks that they become.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use utran_patterns::{Instantiated, Library, Purpose};
use utran_source::{Diagnostics, Sources};

pub const HORIZON: f64 = 30.0;

pub const LOCKING: &[&str] = &[
    "two_phase_locking",
    "two_phase_locking_hp",
    "priority_inheritance",
    "priority_ceiling",
    "immediate_ceiling",
    "no_wait",
    "wait_die",
    "wound_wait",
];
pub const OTHERS: &[&str] = &["optimistic", "multiversion", "snapshot", "serializable_snapshot", "none"];

/// As a number of CPUs, this stands for two, with each actor pinned to one of them.
const PINNED: &str = "1 + 1";

const STEPS: &[&str] = &[
    "read r[1]",
    "read r[2] takes 1",
    "read r[any] takes 0..2",
    "write r[1] takes 1",
    "write r[2]",
    "write r[any] takes 1",
    "pick i in zipf(1..3, 1) read r[i] compute takes 0..1 write r[i]",
    "choose { 1 => { read r[3] } 1 => { write r[any] takes 0..1 } }",
    "compute takes 0..3",
    "delay 1",
    "delay exponential(1)",
    "read r[any] takes 0..1 waits 1 on disk",
    "write r[any] waits 0..2 on disk",
    "read r[any] write made takes 1 waits 1",
    "read made enter odd",
    "enter even",
];
const ENDS: &[&str] =
    &["commit", "commit takes 1", "commit waits 1 on disk", "choose { 2 => { commit } 1 => { abort takes 1 } }"];
const RECOVERIES: &[&str] = &[
    "rollback",
    "nothing",
    "rollback then retry 2",
    "rollback then retry after 1",
    "compensate C",
    "compensate C deferred",
];
const RELEASES: &[&str] = &[
    "period 8",
    "period 5 offset 0..3 queue 0",
    "interarrival 2 + exponential(6)",
    "copies 2 period 12",
    "period 4 workers 2 jitter 0..6",
    "interarrival 1..6 workers 3 queue 1 in even",
    "after Tick commits jitter 1",
    "after Tick commits workers 2 queue 0",
];
const DEADLINES: &[&str] = &[
    "deadline 6",
    "deadline 4 on_deadline abort",
    "deadline 9 on_deadline abort",
    "deadline 8 on_deadline abort_early",
    "deadline 5 for 1 of 2 jobs on_deadline abort_early",
    "deadline 4 for 50% of jobs",
    "",
];

fn actor() -> impl Strategy<Value = String> {
    let steps = prop::collection::vec(select(STEPS), 1..5);
    let transaction = (select(RECOVERIES), select(&["long", "short", "none"][..]), steps, select(ENDS));
    (transaction, select(RELEASES), select(DEADLINES), 0..3, select(&["", "run T@", "delay 1 run T@"][..])).prop_map(
        |((recovery, locks, steps, end), release, deadline, priority, more)| {
            format!(
                "transaction T@ {{ on_abort {recovery} read_locks {locks} deadline 5 begin {} {end} }}
                 sequence S@ {{ CPU@ {release} {deadline} priority {priority} recover_within 2 run T@ {more} }}\n",
                steps.join(" ")
            )
        },
    )
}

pub fn specs(protocols: Vec<&'static str>) -> impl Strategy<Value = String> {
    let scheduling = select(&["fixed_priority", "fixed_priority", "edf", "edf", "fifo", "round_robin"][..]);
    let cpus = (select(&["1", "2", "unlimited", PINNED][..]), scheduling, select(&["between_operations", "full"][..]));
    let database = (select(protocols), cpus, select(&["abort", "abort", "wait"][..]), 0..2, select(&[0, 0, 4][..]));
    (database, prop::array::uniform3(actor())).prop_map(
        |((protocol, (cpus, scheduling, preemption), on_deadlock, undo, warmup), actors)| {
            let scheduling = if protocol.ends_with("ceiling") { "fixed_priority" } else { scheduling };
            let text = format!(
                "database {{ concurrency {protocol} cpus {cpus} scheduling {scheduling} preemption {preemption}
                         on_deadlock {on_deadlock} undo takes {undo} isolation serializable }}
             data r[1..3] {{ valid_for 9 }}  consistent r[1], r[2] within 4
             data made {{ from r, made  valid_for 7 }}  consistent made, r[2] within 3  device disk  modes even, odd
             compensation C {{ begin takes 0.5 write r[any] takes 1 read r[2] commit }}
             forbid Clash {{ S0 writes r[1] and S1 writes r[1] }}
             check {{ horizon {HORIZON} warmup {warmup} }}\n{}
             transaction Tick {{ CPU1 period 5 begin commit }}",
                String::from_iter(actors.iter().enumerate().map(|(n, actor)| actor.replace('@', &n.to_string())))
            );
            let pins = [("CPU0", "cpu 1"), ("CPU1", "cpu 2"), ("CPU2", "cpu 1")];
            pins.iter().fold(text, |text, (mark, pin)| text.replace(mark, if cpus == PINNED { pin } else { "" }))
        },
    )
}

/// Generates designs with few enough states for a search: two actors, whose durations have bounds, and no observers but
/// those for isolation.
pub fn small_specs() -> impl Strategy<Value = String> {
    let steps = Vec::from_iter(STEPS[..10].iter().copied());
    let releases =
        ["", "offset 0..2", "period 8", "period 6 offset 0..3 queue 0", "interarrival 7..9", "period 9 jitter 0..2"];
    let transaction = (
        select(RECOVERIES),
        select(&["long", "short"][..]),
        prop::collection::vec(select(steps), 1..3),
        select(&ENDS[..2]),
    );
    let actor = (transaction, select(releases.to_vec()), select(&DEADLINES[..5]), 0..2).prop_map(
        |((recovery, locks, steps, end), release, deadline, priority)| {
            let steps = steps.join(" ");
            format!("{{ {release} {deadline} priority {priority} on_abort {recovery} read_locks {locks} recover_within 2 begin takes 1 {steps} {end} }}")
        },
    );
    let database =
        (select([LOCKING, OTHERS].concat()), select(&["1", "2"][..]), select(&["between_operations", "full"][..]));
    let extras = ["", "database { isolation serializable }", "forbid Clash { A writes r[1] and B writes r[1] }"];
    (database, select(&["", "{ valid_for 9 }"][..]), select(extras.to_vec()), [actor.clone(), actor]).prop_map(
        |((protocol, cpus, preemption), validity, extra, [a, b])| {
            format!(
                "database {{ concurrency {protocol} cpus {cpus} preemption {preemption} }}  {extra}
                 data r[1..3] {validity}  compensation C {{ begin takes 1 write r[2] takes 1 commit }}
                 transaction A {a}
                 transaction B {b}
                 check {{ horizon 200 }}"
            )
        },
    )
}

pub fn any_spec() -> impl Strategy<Value = String> {
    specs([LOCKING, OTHERS].concat())
}

/// Instantiates the patterns for a design, and returns the network in broadcast form.
pub fn instantiate(text: &str, own_patterns: &str, purpose: Purpose) -> Instantiated {
    let mut sources = Sources::default();
    let mut diagnostics = Diagnostics::default();
    let spec = sources.add("spec", text);
    let own = sources.add("own", own_patterns);
    let library = Library::load(&mut sources, &[("own", own)], &mut diagnostics);
    let graph = super::graph(&sources, spec, &library);
    let parts = utran_patterns::instantiate(&graph, &library, &sources, purpose).unwrap();
    Instantiated { network: utran_patterns::to_broadcast(parts.network).unwrap(), ..parts }
}

/// Configures a property test with this many cases. `cargo xtask soak` asks for more cases, and other seeds.
pub fn config(cases: u32) -> ProptestConfig {
    let given = ProptestConfig::default();
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { given.cases } else { cases };
    let rng_seed = if given.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { given.rng_seed };
    ProptestConfig { cases, rng_seed, failure_persistence: None, max_shrink_iters: 100, ..given }
}

/// Calls `test` on all cores, with a seed for each case of the configuration. Returns the seed that those are made of.
pub fn for_each_seed(config: &ProptestConfig, test: impl Fn(u64) + Sync) -> u64 {
    let proptest::test_runner::RngSeed::Fixed(seed) = config.rng_seed else { unreachable!("the seed is fixed") };
    let next = std::sync::atomic::AtomicU32::new(0);
    let next = || next.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
    let cases = || std::iter::repeat_with(next).take_while(|case| *case < config.cases);
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| cases().for_each(|case| test(seed << 32 | u64::from(case))));
        }
    });
    seed
}
