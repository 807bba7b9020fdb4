//! Has runs made on a cluster, and folds them in the order of their numbers. An *order* asks a worker for some
//! consecutive runs, and a *delivery* is its answer.
//!
//! As for threads, no order reaches across one of the job's looks. So the result does not depend on how large the
//! orders are, on who carries them out, or on how often.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use utran_source::Code;
use utran_source::public::Error;

use super::{CountingJob, Tally};
use crate::checkpoint::encoded;
use crate::parallel::Job;
use crate::{Cluster, Simulator};

/// The time that an order should take: long enough that sending it costs little, and short enough that the workers end
/// together.
const ORDER_TIME: Duration = Duration::from_millis(500);
/// The least time between two orders. With very many workers, orders get longer so that the scheduler keeps up.
const BETWEEN_ORDERS: Duration = Duration::from_millis(20);
/// The orders that each worker has: one to work on, and one to go on with.
const ORDERS_UNDER_WAY: usize = 2;
/// How far each worker may get ahead of an order that is late.
const DELIVERIES_AHEAD: usize = 64;

#[derive(Serialize, Deserialize)]
struct Order {
    seed: u64,
    numbers: Range<u64>,
    most_work: u64,
}

#[derive(Serialize, Deserialize)]
struct Delivery {
    first: u64,
    /// The tally of the order's runs, or `None` if one of them has failed.
    tally: Option<Tally>,
    /// The work of the tally, which does not serialise that itself.
    work: u64,
    time: Duration,
}

impl Simulator {
    /// Makes the runs of a cluster's order on this thread, and returns the encoded delivery.
    pub fn carry_out(&self, order: &[u8]) -> Result<Vec<u8>, Error> {
        let Order { seed, numbers, most_work } = postcard::from_bytes(order).map_err(failure)?;
        let start = Instant::now();
        let first = numbers.start;
        let tally = self.count_range(seed, numbers, most_work);
        let work = tally.as_ref().map_or(0, |tally| tally.work);
        Ok(encoded(&Delivery { first, tally, work, time: start.elapsed() }))
    }
}

/// Adds runs to the total until the job is done or cancelled, or up to the order in which a run fails.
pub(super) fn distribute(
    job: &CountingJob,
    total: &mut Tally,
    cluster: &dyn Cluster,
    for_workers: &[u8],
    cancelled: &AtomicBool,
    report: &mut impl FnMut(&Tally),
) -> Result<(), Error> {
    let mut next = total.runs;
    let mut size = 1;
    let mut under_way = 0;
    let mut early = BTreeMap::<u64, Option<Tally>>::new();
    let mut fold = || {
        while !job.is_done(total) && !cancelled.load(Relaxed) {
            report(total);
            match early.remove(&total.runs) {
                Some(Some(tally)) => {
                    job.add(total, tally);
                    continue;
                }
                Some(None) => break,
                None => {}
            }
            let workers = cluster.workers()?.max(1);
            while under_way < workers * ORDERS_UNDER_WAY
                && early.len() < workers * DELIVERIES_AHEAD
                && let Some(look) = job.looks().after(next)
            {
                let numbers = next..look.min(next + size);
                next = numbers.end;
                under_way += 1;
                cluster.send(for_workers, encoded(&Order { seed: job.seed, numbers, most_work: job.most_work }))?;
            }
            let Some(delivery) = cluster.receive()? else { continue };
            let Delivery { first, tally, work, time } = postcard::from_bytes(&delivery).map_err(io::Error::other)?;
            if let Some(Tally { runs, .. }) = tally {
                // A few quick runs say little about the next million.
                let wanted = ORDER_TIME.max(BETWEEN_ORDERS * workers as u32).div_duration_f64(time);
                size = ((runs as f64 * wanted) as u64).clamp(1, size.max(8 * runs));
            }
            under_way -= 1;
            early.insert(first, tally.map(|tally| Tally { work, ..tally }));
        }
        Ok(())
    };
    fold().and(cluster.forget()).map_err(failure::<io::Error>)
}

fn failure<E: std::fmt::Display>(cause: E) -> Error {
    let hint = "each worker needs the same release of utran; with a checkpoint, the runs so far are kept";
    Error::plain(Code::Cluster, format!("the cluster has failed: {cause}"), hint)
}
