//! Sets the offset and the gaps of a train so that one of its events comes at a given time.

use crate::steering::{Course, Draw, Script, Train};

/// No event is placed that has more than this many before it.
const MAX_EVENTS: f64 = 100_000.0;

/// How a train comes up to the event that is placed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Approach {
    /// It has as few events before it as it can, and those as long ago as they can be.
    Quiet,
    /// It has as many as it can, and those as recent as they can be.
    Busy,
}

/// One event of a train in a run.
#[derive(Debug, Clone, Copy)]
pub struct Release {
    pub train: usize,
    pub nth: usize,
    pub at: f64,
}

impl Course {
    /// Returns the event that a draw of an offset or a gap leads up to.
    pub(super) fn release_after(&self, draw: &Draw) -> Option<Release> {
        let train = self.sites()[draw.site].train?;
        let Train { offset, gap, .. } = self.trains[train];
        let nth = if draw.site == offset { 0 } else { (gap == Some(draw.site)).then_some(draw.nth + 1)? };
        Some(Release { train, nth, at: draw.at + draw.value })
    }

    /// Returns the earliest time by which the train can have had an event from `start` on, with all its jitter.
    pub(super) fn earliest_start(&self, train: &Train, start: f64) -> f64 {
        self.sites()[train.offset].low().max(start) + train.jitter.map_or(0.0, |jitter| self.sites()[jitter].mild)
    }

    /// Lets the work of an event come at this time, after the longest jitter. That of the next events comes as soon as
    /// it can, but no sooner. Returns the number of the event.
    pub(super) fn place_work(&self, script: &mut Script, train: usize, time: f64, approach: Approach) -> usize {
        let Train { offset, gap, jitter, .. } = self.trains[train];
        let Some(jitter) = jitter else { return self.place(script, train, time, approach) };
        let longest = self.sites()[jitter].mild.min(time - self.sites()[offset].low());
        let nth = self.place(script, train, time - longest, approach);
        let gap = gap.map_or(f64::INFINITY, |gap| self.sites()[gap].harsh.max(self.tick));
        let lags = std::iter::successors(Some(longest), |lag| Some(lag - gap).filter(|lag| *lag > 0.0));
        script.take_values(jitter);
        script.values.extend((nth..).zip(lags).map(|(nth, lag)| ((jitter, nth), lag)));
        nth
    }

    /// Lets an event come at this time, or as near to it as one can. Returns the number of the event.
    pub(super) fn place(&self, script: &mut Script, train: usize, time: f64, approach: Approach) -> usize {
        let Train { offset, gap, .. } = self.trains[train];
        let first = &self.sites()[offset];
        let Some((gap, later)) = gap.map(|gap| (gap, &self.sites()[gap])) else {
            script.values.insert((offset, 0), first.nearest(time));
            return 0;
        };
        let fewest = if time <= first.high() { 0.0 } else { ((time - first.high()) / later.high()).ceil().max(1.0) };
        let most = ((time - first.low()) / later.harsh.max(self.tick)).floor().max(0.0);
        let count = match approach {
            // No event can come at that time.
            _ if fewest > most => {
                let early = time - first.high() - most * later.high();
                if early < first.low() + fewest * later.low() - time { most } else { fewest }
            }
            Approach::Quiet => fewest,
            Approach::Busy => most,
        };
        let count = count.min(MAX_EVENTS) as usize;
        let mut draws = Vec::from_iter([(offset, 0)].into_iter().chain((0..count).map(|nth| (gap, nth))));
        if approach == Approach::Quiet {
            draws.reverse();
        }
        script.take_values(gap);
        let mut slack = time - first.low() - count as f64 * later.low();
        for draw @ (site, _) in draws.into_iter().filter(|(site, _)| !self.sites()[*site].is_fixed()) {
            let low = self.sites()[site].low();
            let value = self.sites()[site].nearest(low + slack);
            slack -= value - low;
            script.values.insert(draw, value);
        }
        count
    }

    /// Moves an event of a run by `delta`, and with it the later ones. Returns by how much its number changes.
    pub(super) fn shift(&self, script: &mut Script, draws: &[Draw], release: Release, delta: f64) -> isize {
        let leads_up = |it: Release| it.train == release.train && it.nth <= release.nth;
        let mut rest = delta;
        for draw in draws.iter().rev().filter(|draw| self.release_after(draw).is_some_and(leads_up)) {
            rest -= self.stretch(script, draw, rest);
        }
        if rest == 0.0 {
            return 0;
        }
        // It takes another number of events before it, and what the script says of the later ones goes with them.
        let Train { gap, jitter, ref work, .. } = self.trains[release.train];
        let sites = gap.into_iter().chain(jitter).chain(work.iter().copied());
        let values = Vec::from_iter(sites.map(|site| (site, script.take_values(site))));
        let nth = self.place(script, release.train, release.at + delta, Approach::Quiet);
        let change = nth as isize - release.nth as isize;
        for (site, values) in values {
            let first = if Some(site) == gap { release.nth } else { 0 };
            let kept = values.into_iter().filter(|(nth, _)| *nth >= first);
            script
                .values
                .extend(kept.filter_map(|(nth, value)| Some(((site, nth.checked_add_signed(change)?), value))));
        }
        change
    }

    /// Makes a drawn time longer by `delta`, or by as much of that as is legal. Returns that amount.
    pub(super) fn stretch(&self, script: &mut Script, draw: &Draw, delta: f64) -> f64 {
        let value = self.sites()[draw.site].nearest(draw.value + delta);
        if value != draw.value {
            script.values.insert((draw.site, draw.nth), value);
        }
        value - draw.value
    }
}
