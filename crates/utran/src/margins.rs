//! How much room a design has, and what its concurrency control costs.
//!
//! These are what the runs showed, with no confidence bounds. Counts are over all runs and copies. Times are in
//! seconds, or in the spec's own unit if it names none. They serialise as the command's JSON has them.
//!
//! An actor's figures leave out the jobs of the warm-up. The others are about whole runs.

use std::collections::BTreeMap;

use serde::Serialize;
use utran_graph::{Actor, Event, Graph, Properties, as_f64};
use utran_patterns::Measure;

use crate::records::Records;

const MOST_CONTENDED: usize = 10;

/// Of a whole design.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Margins {
    /// In the order of the spec.
    pub actors: Vec<ActorMargins>,
    /// How many CPUs were at work, on average.
    pub busy_cpus: f64,
    /// That as a share of the CPUs, unless they are unlimited.
    pub cpu_use: Option<f64>,
    /// Of each CPU that actors are pinned to, by its number.
    pub pinned_cpu_use: BTreeMap<i64, f64>,
    /// The share of the time for which each device was in use, by its name.
    pub device_use: BTreeMap<String, f64>,
    /// Up to ten items, the one with the most conflicts first.
    pub contended: Vec<Contention>,
}

/// Of one actor.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ActorMargins {
    /// As in the spec.
    pub name: String,
    /// From a release.
    pub deadline: Option<f64>,
    /// All its releases.
    pub jobs: u64,
    /// Those that found the queue full.
    pub dropped: u64,
    /// Those that never started, since a firm deadline passed before they could.
    pub expired: u64,
    /// The jobs that were running or held when their run ended. They have no response time.
    pub unfinished: u64,
    /// The jobs that missed the deadline, dropped ones included.
    pub missed: u64,
    /// Their share of the jobs that are known to have met or missed it, if there are any.
    pub miss_share: Option<f64>,
    /// Of the jobs that ended, by a commit or a recovery, if any did.
    pub response: Option<ResponseTimes>,
    /// Response times from the smallest, each with the share of the jobs that took that long or longer. It is for
    /// plots, and is not in the JSON.
    #[serde(skip)]
    pub response_curve: Vec<(f64, f64)>,
    /// For locks.
    pub lock_wait: Wait,
    /// For a CPU, while ready or preempted.
    pub cpu_wait: Wait,
    /// In `waits`, and in the queues of devices.
    pub io_wait: Wait,
    /// Of its transactions and compensations.
    pub commits: u64,
    /// Likewise.
    pub aborts: Aborts,
    /// The attempts that followed an abort.
    pub retries: u64,
    /// For each item or array that it has read under a `valid_for`.
    pub oldest_reads: Vec<OldestRead>,
}

/// From a job's release to its end. A percentile is a time that was seen, and at most 0.4% above the exact one.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ResponseTimes {
    /// The average.
    pub mean: f64,
    /// The median.
    pub p50: f64,
    /// The 99th percentile.
    pub p99: f64,
    /// The 99.9th percentile.
    pub p99_9: f64,
    /// The largest that was seen, which is no bound.
    pub max: f64,
}

/// Time spent waiting.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Wait {
    /// All the waits of one job together, on average.
    pub mean: f64,
    /// The longest single wait.
    pub max: f64,
}

/// Aborts, by their cause.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Aborts {
    /// An `abort` step.
    pub user: u64,
    /// The concurrency control.
    pub conflict: u64,
    /// A firm deadline.
    pub deadline: u64,
}

/// The oldest version that was read of an item, or of any row of an array.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OldestRead {
    /// As in the spec.
    pub data: String,
    /// When the read ended.
    pub age: f64,
}

/// The conflicts over one item.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Contention {
    /// Such as `cell[33]`.
    pub item: String,
    /// The requests for its lock that could not just be granted, and the aborts that validation put down to it.
    pub conflicts: u64,
    /// The time that was waited for its lock, on average for one of those.
    pub mean_wait: f64,
}

impl Margins {
    pub(crate) fn new(graph: &Graph, properties: &Properties, records: &Records) -> Self {
        let share = |measure, index| ratio(records.get(measure, index).map_or(0.0, |time| time.total), records.length);
        let busy_cpus = ratio(records.series(Measure::CpuTime).map(|(_, time)| time.total).sum(), records.length);
        let mut pinned_cpu_use = BTreeMap::new();
        for (position, actor) in graph.actors.iter().enumerate() {
            if let Some(cpu) = actor.cpu {
                *pinned_cpu_use.entry(cpu).or_default() +=
                    records.accounts(position).map(|account| share(Measure::CpuTime, account)).iter().sum::<f64>();
            }
        }
        let devices = (1..).zip(&graph.devices).map(|(n, name)| (name.value.clone(), share(Measure::DeviceTime, n)));
        let actors = graph.actors.iter().enumerate().map(|(position, actor)| {
            let oldest_reads = records.series(Measure::AgeRead).filter_map(|(property, ages)| {
                let (&Event::Freshness { actor, data }, _) = properties.get_index(property)? else { return None };
                (actor == position)
                    .then(|| OldestRead { data: graph.data[data].name.clone(), age: ages.largest / records.clock_rate })
            });
            records.actor(position, actor, oldest_reads.collect())
        });
        Self {
            actors: actors.collect(),
            busy_cpus,
            cpu_use: graph.database.cpus.map(|cpus| busy_cpus / cpus as f64),
            pinned_cpu_use,
            device_use: devices.collect(),
            contended: records.contended(graph),
        }
    }

    /// Those of the actor with this name.
    pub fn actor(&self, name: &str) -> Option<&ActorMargins> {
        self.actors.iter().find(|actor| actor.name == name)
    }
}

impl Records {
    fn wait(&self, measure: Measure, index: usize, shared_by: u64) -> Wait {
        let (total, max) = self.get(measure, index).map_or((0.0, 0.0), |waits| (waits.total, waits.largest));
        Wait { mean: ratio(total, shared_by as f64) / self.clock_rate, max: max / self.clock_rate }
    }

    fn actor(&self, position: usize, actor: &Actor, oldest_reads: Vec<OldestRead>) -> ActorMargins {
        let count = |measure| self.count(measure, position);
        let started = self.started(position);
        let missed = count(Measure::Missed);
        let judged = missed + count(Measure::Met);
        let response = self.get(Measure::Response, position).map(|times| {
            let [p50, p99, p99_9, max] = [500, 990, 999, 1000].map(|share| times.quantile(share) / self.clock_rate);
            ResponseTimes { mean: times.total / times.count as f64 / self.clock_rate, p50, p99, p99_9, max }
        });
        let curve = self.get(Measure::Response, position).into_iter().flat_map(|times| times.tail());
        ActorMargins {
            name: actor.name.clone(),
            deadline: actor.deadline.map(as_f64),
            jobs: count(Measure::Released),
            dropped: count(Measure::Overflowed),
            expired: count(Measure::Expired),
            unfinished: self.unfinished(position),
            missed,
            miss_share: (judged > 0).then(|| missed as f64 / judged as f64),
            response,
            response_curve: curve.map(|(time, share)| (time / self.clock_rate, share)).collect(),
            lock_wait: self.wait(Measure::LockWait, position, started),
            cpu_wait: self.wait(Measure::CpuWait, position, started),
            io_wait: self.wait(Measure::IoWait, position, started),
            commits: count(Measure::Committed),
            aborts: Aborts {
                user: count(Measure::AbortedByUser),
                conflict: count(Measure::AbortedByConflict),
                deadline: count(Measure::AbortedByDeadline),
            },
            retries: count(Measure::Retried),
            oldest_reads,
        }
    }

    fn contended(&self, graph: &Graph) -> Vec<Contention> {
        let mut items: Vec<_> =
            self.series(Measure::Contended).map(|(item, conflicts)| (item, conflicts.count)).collect();
        items.sort_by_key(|(_, conflicts)| std::cmp::Reverse(*conflicts));
        let described = items.into_iter().filter_map(|(number, conflicts)| {
            let item = graph.item_name(graph.item_at(number.checked_sub(1)?)?);
            Some(Contention { item, conflicts, mean_wait: self.wait(Measure::ItemWait, number, conflicts).mean })
        });
        described.take(MOST_CONTENDED).collect()
    }
}

fn ratio(part: f64, whole: f64) -> f64 {
    if part > 0.0 && whole > 0.0 { part / whole } else { 0.0 }
}
