//! The check of a certificate. It shares no arithmetic with the solver: it only puts the given times into the
//! recurrence.

use super::demand::{Demand, Frequency, Releases};
use super::recurrence::{Certificate, Recurrence};
use super::ticks::Ticks;

/// All that has no bound is at least this large here, and nothing is larger than its square.
const HUGE: i128 = Ticks::UNBOUNDED.0 as i128;

/// Returns whether the certificate shows that its bound holds for a job at every offset.
pub fn is_valid(recurrence: &Recurrence, Certificate { busy_period, ends, bound }: &Certificate) -> bool {
    let Recurrence { demand, ending, jobs } = recurrence;
    let own_jobs = |length, offset| jobs.map_or(1, |jobs| releases(&jobs, length, offset));
    // Every job with a greater offset than this is known to keep the bound.
    let mut open = 0;
    if jobs.is_some() {
        let length = wide(*busy_period) + i128::from(ending.may_linger());
        if length < 1 || value(demand, length, HUGE, own_jobs(length, HUGE)) > wide(*busy_period) {
            return false;
        }
        open = wide(*busy_period) - wide(*bound) - 1;
    }
    for (offset, end) in ends.iter().map(|(offset, end)| (wide(*offset), wide(*end))) {
        let length = end - wide(ending.sealed) + i128::from(offset >= wide(ending.is_closed_from));
        if offset < open || length < 1 || value(demand, length, offset, own_jobs(HUGE, offset)) > end {
            return false;
        }
        open = open.min(end - wide(*bound) - 1);
    }
    open < 0
}

fn wide(ticks: Ticks) -> i128 {
    ticks.0.into()
}

fn value(demand: &Demand, length: i128, offset: i128, jobs: i128) -> i128 {
    let of = |part| value(part, length, offset, jobs);
    let value = match demand {
        Demand::Charge(charge) => {
            let times = match charge.frequency {
                Frequency::Jobs { once, each } => i128::from(once.0) + i128::from(each.0) * jobs,
                Frequency::Releases(it) => releases(&it, length, offset),
                Frequency::Before { times, offset: end } => i128::from(times.0) * i128::from(offset < wide(end)),
            };
            times.min(HUGE) * wide(charge.amount)
        }
        Demand::Sum(parts) => parts.iter().map(of).sum(),
        Demand::Least(bounds) => bounds.iter().map(of).fold(HUGE, i128::min),
        Demand::Most(cases) => cases.iter().map(of).fold(0, i128::max),
        Demand::Shared { cpus, rivals } => {
            let loads = Vec::from_iter(rivals.iter().map(|(workers, rival)| (i128::from(workers.0), of(rival))));
            longest_wait(cpus.0.into(), &loads)
        }
    };
    value.min(HUGE)
}

fn releases(Releases { each, gap, jitter, lead }: &Releases, length: i128, offset: i128) -> i128 {
    let sum = |one: i128, other: Ticks| if one >= HUGE || wide(other) >= HUGE { HUGE } else { one + wide(other) };
    let reach = sum(length, *jitter).min(sum(offset + 1, *lead)).min(HUGE);
    let instants = match () {
        () if reach <= 0 => 0,
        () if reach <= wide(*gap) => 1,
        () if reach == HUGE || wide(*gap) == 0 => HUGE,
        () => ((reach as i64 - 1) / gap.0 + 1).into(),
    };
    (instants * i128::from(each.0)).min(HUGE)
}

/// Finds, by bisection, the least time beyond which the rivals cannot keep all the CPUs busy.
fn longest_wait(cpus: i128, loads: &[(i128, i128)]) -> i128 {
    let is_too_long = |wait: i128| {
        let (mut done, mut still_busy) = (0, 0);
        for &(workers, load) in loads {
            let can_do = workers.min(cpus) * wait;
            done += if load < HUGE { can_do.min(load) } else { can_do };
            still_busy += if load > can_do || load == HUGE { workers } else { 0 };
        }
        done <= cpus * wait && still_busy < cpus
    };
    let (mut low, mut high) = (0, loads.iter().map(|(_, load)| load).sum::<i128>().min(HUGE));
    while low < high {
        let middle = (low + high) / 2;
        if is_too_long(middle) { high = middle } else { low = middle + 1 }
    }
    low
}

#[cfg(test)]
mod tests {
    use std::num::Saturating;

    use super::*;
    use crate::timing::demand::Cause;
    use crate::timing::meter::Meter;
    use crate::timing::recurrence::Ending;

    fn every(gap: i64) -> Releases {
        Releases { each: Saturating(1), gap: Ticks(gap), jitter: Ticks::ZERO, lead: Ticks::UNBOUNDED }
    }

    fn solved(rivals: Demand) -> (Recurrence, Certificate) {
        let own = Demand::charge(Cause::Work, Ticks(62), Frequency::EACH_JOB);
        let jobs = Some(Releases { lead: Ticks::ZERO, ..every(100) });
        let recurrence = Recurrence { demand: Demand::Sum(vec![own, rivals]), ending: Ending::OPEN, jobs };
        let (_, certificate) = recurrence.solve(&Meter::new(u64::MAX, &|| false));
        (recurrence, certificate.expect("there is a bound"))
    }

    /// The first job takes 114, and the fifth 118.
    #[test]
    fn a_certificate_fails_if_it_claims_too_much_or_leaves_a_job_out() {
        let (recurrence, sound) = solved(Demand::charge(Cause::Work, Ticks(26), Frequency::Releases(every(70))));
        assert!(sound.bound == Ticks(118) && is_valid(&recurrence, &sound));
        let of_first_job = vec![(Ticks::ZERO, Ticks(114))];
        let earlier = sound.ends.iter().map(|(offset, end)| (*offset, *end - Ticks::ONE)).collect();
        let forged = [
            Certificate { bound: Ticks(117), ..sound.clone() },
            Certificate { ends: earlier, ..sound.clone() },
            Certificate { ends: of_first_job.clone(), ..sound.clone() },
            Certificate { ends: of_first_job, bound: Ticks(114), busy_period: Ticks(114) },
        ];
        assert!(forged.iter().all(|certificate| !is_valid(&recurrence, certificate)));
    }

    /// The rival with 90 to do keeps one CPU busy, so the job waits for the 20 of the other.
    #[test]
    fn on_shared_cpus_a_rival_counts_only_for_its_workers() {
        let rival = |work| (Saturating(1), Demand::charge(Cause::Work, Ticks(work), Frequency::ONCE));
        let (recurrence, sound) = solved(Demand::Shared { cpus: Saturating(2), rivals: vec![rival(90), rival(20)] });
        assert!(sound.bound == Ticks(82) && is_valid(&recurrence, &sound));
        let sooner = Ticks(81);
        let forged = Certificate { busy_period: sooner, ends: vec![(Ticks::ZERO, sooner)], bound: sooner };
        assert!(!is_valid(&recurrence, &forged));
    }
}
