//! The margins of a design: how much room it has, and what its concurrency control costs.

use std::collections::BTreeMap;

use serde::Serialize;
use utran_graph::{Actor, ActorId, Event, Graph, Properties, as_f64};
use utran_patterns::Measure;

use super::records::Records;

const MOST_CONTENDED: usize = 10;

/// The margins and costs of a whole design.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Margins {
    /// The figures of each actor, in the order of the spec.
    pub actors: Vec<ActorMargins>,
    /// How many CPUs were at work, on average.
    pub busy_cpus: f64,
    /// The share of the time for which the CPUs were at work. It is `None` if they are unlimited.
    pub cpu_use: Option<f64>,
    /// The share of the time for which each CPU that actors are pinned to was at work, by the number of the CPU.
    pub pinned_cpu_use: BTreeMap<i64, f64>,
    /// The share of the time for which each device was in use, by its name.
    pub device_use: BTreeMap<String, f64>,
    /// The ten items with the most conflicts, starting with the one that had most.
    pub contended: Vec<Contention>,
}

/// The margins and costs of one actor.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ActorMargins {
    /// The actor's name, as the spec gives it.
    pub name: String,
    /// The actor's deadline, which counts from a release.
    pub deadline: Option<f64>,
    /// How many jobs were released.
    pub jobs: u64,
    /// How many jobs were dropped because they found the queue full.
    pub dropped: u64,
    /// How many jobs never started, since a firm deadline passed before they could.
    pub expired: u64,
    /// How many jobs were running or held when their run ended. They have no response time.
    pub unfinished: u64,
    /// How many jobs missed the deadline, dropped ones included.
    pub missed: u64,
    /// The share of misses among the jobs that are known to have met or missed the deadline, if there are any.
    pub miss_share: Option<f64>,
    /// The response times of the jobs that ended, by a commit or a recovery. It is `None` if no job did.
    pub response: Option<ResponseTimes>,
    /// Response times from the smallest, each with the share of the jobs that took that long or longer. It is for
    /// plots, and is not in the JSON.
    #[serde(skip)]
    pub response_curve: Vec<(f64, f64)>,
    /// How long jobs waited for locks.
    pub lock_wait: Wait,
    /// How long jobs waited for a CPU, while they were ready or preempted.
    pub cpu_wait: Wait,
    /// How long jobs spent in `waits`, and in the queues of devices.
    pub io_wait: Wait,
    /// How often the actor's transactions and compensations committed.
    pub commits: u64,
    /// How often the actor's transactions and compensations were aborted.
    pub aborts: Aborts,
    /// How many attempts followed an abort.
    pub retries: u64,
    /// The oldest read of each item or array that the actor has read under a `valid_for`.
    pub oldest_reads: Vec<OldestRead>,
}

/// The times from a job's release to its end.
///
/// A percentile is a time that was seen, and is at most 0.4% above the exact one.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ResponseTimes {
    /// The mean response time.
    pub mean: f64,
    /// The median response time.
    pub p50: f64,
    /// The 99th percentile of the response times.
    pub p99: f64,
    /// The 99.9th percentile of the response times.
    pub p99_9: f64,
    /// The largest response time that was seen. It is no bound on the worst case.
    pub max: f64,
}

/// The time that an actor's jobs spent waiting for one kind of thing.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Wait {
    /// The mean, over the jobs, of all the waits of a job together.
    pub mean: f64,
    /// The longest single wait.
    pub max: f64,
}

/// How many aborts there were, by their cause.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Aborts {
    /// The aborts by an `abort` step.
    pub user: u64,
    /// The aborts by the concurrency control.
    pub conflict: u64,
    /// The aborts at a firm deadline.
    pub deadline: u64,
}

/// The oldest version that was read of an item, or of any row of an array.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OldestRead {
    /// The name of the item or the array.
    pub data: String,
    /// The age of the version when the read ended.
    pub age: f64,
}

/// The conflicts over one item.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Contention {
    /// The name of the item, such as `cell[33]`.
    pub item: String,
    /// The requests for its lock that could not just be granted, and the aborts that validation put down to it.
    pub conflicts: u64,
    /// The time that was waited for the item's lock, divided by the number of conflicts.
    pub mean_wait: f64,
}

impl Margins {
    pub(crate) fn new(graph: &Graph, properties: &Properties, records: &Records) -> Self {
        let share = |measure, index| ratio(records.get(measure, index).map_or(0.0, |time| time.total), records.length);
        let busy_cpus = ratio(records.series(Measure::CpuTime).map(|(_, time)| time.total).sum(), records.length);
        let mut pinned_cpu_use = BTreeMap::new();
        for (id, actor) in graph.actors.iter_enumerated() {
            if let Some(cpu) = actor.cpu {
                *pinned_cpu_use.entry(cpu).or_default() +=
                    records.indices_of(id).map(|index| share(Measure::CpuTime, index)).iter().sum::<f64>();
            }
        }
        let devices = (1..).zip(&graph.devices).map(|(n, name)| (name.value.clone(), share(Measure::DeviceTime, n)));
        let actors = graph.actors.iter_enumerated().map(|(id, actor)| {
            let oldest_reads = records.series(Measure::AgeRead).filter_map(|(property, ages)| {
                let (&Event::Freshness { actor, data }, _) = properties.get_index(property)? else { return None };
                (actor == id)
                    .then(|| OldestRead { data: graph.data[data].name.clone(), age: ages.largest / records.clock_rate })
            });
            records.actor(id, actor, oldest_reads.collect())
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

    /// Returns the figures of the actor with this name.
    pub fn actor(&self, name: &str) -> Option<&ActorMargins> {
        self.actors.iter().find(|actor| actor.name == name)
    }
}

impl Records {
    fn wait(&self, measure: Measure, index: usize, shared_by: u64) -> Wait {
        let (total, max) = self.get(measure, index).map_or((0.0, 0.0), |waits| (waits.total, waits.largest));
        Wait { mean: ratio(total, shared_by as f64) / self.clock_rate, max: max / self.clock_rate }
    }

    fn actor(&self, id: ActorId, actor: &Actor, oldest_reads: Vec<OldestRead>) -> ActorMargins {
        let index = id.index();
        let count = |measure| self.count(measure, index);
        let started = self.started(index);
        let missed = count(Measure::Missed);
        let judged = missed + count(Measure::Met);
        let response = self.get(Measure::Response, index).map(|times| {
            let [p50, p99, p99_9, max] = [500, 990, 999, 1000].map(|share| times.quantile(share) / self.clock_rate);
            ResponseTimes { mean: times.total / times.count as f64 / self.clock_rate, p50, p99, p99_9, max }
        });
        let curve = self.get(Measure::Response, index).into_iter().flat_map(|times| times.tail());
        ActorMargins {
            name: actor.name.clone(),
            deadline: actor.deadline.map(as_f64),
            jobs: count(Measure::Released),
            dropped: count(Measure::Overflowed),
            expired: count(Measure::Expired),
            unfinished: self.unfinished(index),
            missed,
            miss_share: (judged > 0).then(|| missed as f64 / judged as f64),
            response,
            response_curve: curve.map(|(time, share)| (time / self.clock_rate, share)).collect(),
            lock_wait: self.wait(Measure::LockWait, index, started),
            cpu_wait: self.wait(Measure::CpuWait, index, started),
            io_wait: self.wait(Measure::IoWait, index, started),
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
        let numbers = graph.item_numbers();
        let described = items.into_iter().filter_map(|(number, conflicts)| {
            let item = graph.item_name(numbers.item(number)?);
            Some(Contention { item, conflicts, mean_wait: self.wait(Measure::ItemWait, number, conflicts).mean })
        });
        described.take(MOST_CONTENDED).collect()
    }
}

fn ratio(part: f64, whole: f64) -> f64 {
    if part > 0.0 && whole > 0.0 { part / whole } else { 0.0 }
}
