//! Random designs of the size of a real controller: 5 to 30 actors with bounded times, which share data.
//!
//! Loads are split by UUniFast (Bini and Buttazzo, Real-Time Syst. 30, 2005). Priorities are deadline-monotonic. The
//! limits are drawn with no regard to whether they can be met, so some are, some are not, and some only just.

use fastrand::Rng;

use super::random::{LOCKING, OTHERS};

/// Times are in microseconds.
const PERIODS: [u64; 9] = [5_000, 10_000, 12_000, 20_000, 25_000, 40_000, 50_000, 100_000, 200_000];

struct Task {
    period: u64,
    deadline: u64,
    cost: u64,
    cpu: usize,
}

pub fn plant(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let count = rng.usize(5..=30);
    let protocol = rng.choice([LOCKING, OTHERS].concat()).unwrap();
    let scheduling = if protocol.ends_with("ceiling") || rng.u8(..4) > 0 { "fixed_priority" } else { "edf" };
    let preemption = if rng.u8(..4) > 0 { "full" } else { "between_operations" };
    let cpus = if rng.u8(..4) > 0 { 1 } else { 2 };
    let mut tasks = Vec::from_iter((0..cpus).flat_map(|cpu| tasks_of_cpu(rng, cpu + 1, (count + cpu) / cpus)));
    tasks.sort_by_key(|task| task.deadline);

    // Each item has one writer that refreshes it, and one in five has a second.
    let writers = Vec::from_iter((0..count / 2).map(|_| [rng.usize(..count), rng.usize(..5 * count)]));
    let mut text = format!(
        "database {{ concurrency {protocol}  scheduling {scheduling}  preemption {preemption}  cpus {cpus}
  undo takes 5us..10us }}\n"
    );
    for (item, [writer, _]) in writers.iter().enumerate() {
        text += &format!("data x{item} {{ valid_for {}us }}\n", tasks[*writer].period * rng.u64(12..=30) / 10);
    }
    for (n, Task { period, deadline, cost, cpu }) in tasks.iter().enumerate() {
        let releases = match rng.u8(..4) {
            0 => format!("period {period}us"),
            1 => format!("interarrival {period}us..{}us  offset 0..{period}us", period * 5 / 4),
            _ => format!("period {period}us  offset 0..{period}us"),
        };
        let jitter = if rng.u8(..8) == 0 { format!("jitter 0..{}us", period / 20) } else { String::new() };
        let pinned = if cpus > 1 { format!("cpu {cpu}") } else { String::new() };
        let priority = if scheduling == "edf" { String::new() } else { format!("priority {}", count - n) };
        let written = Vec::from_iter((0..writers.len()).filter(|item| writers[*item].contains(&n)));
        let mut read = rng.choose_multiple(0..writers.len(), 2);
        read.truncate(rng.usize(..=2));
        let takes = |time: u64| format!("takes {}us..{}us", time / 2 + 1, time + 1);
        let access = takes((cost / 10).min(200));
        let reads = String::from_iter(read.iter().map(|item| format!("read x{item} {access}  ")));
        let writes = String::from_iter(written.iter().map(|item| format!("write x{item} {access}  ")));
        text += &format!(
            "transaction T{n} {{ {releases}  {jitter}  deadline {deadline}us  {priority}  {pinned}
  on_abort rollback then retry after 50us..100us
  begin  {reads}compute {}  {writes}commit }}\n",
            takes(*cost)
        );
    }
    text
}

fn tasks_of_cpu(rng: &mut Rng, cpu: usize, count: usize) -> Vec<Task> {
    let mut left = 0.2 + 0.5 * rng.f64();
    let task = |later: usize| {
        let rest = if later == 0 { 0.0 } else { left * libm::pow(rng.f64(), 1.0 / later as f64) };
        let load = std::mem::replace(&mut left, rest) - rest;
        let period = rng.choice(PERIODS).unwrap();
        Task { period, deadline: period * rng.u64(6..=10) / 10, cost: (load * period as f64) as u64, cpu }
    };
    (0..count).rev().map(task).collect()
}
