//! The account of a `forbid`: the occurrences that match its events.

use utran_graph::{Act, Phenomenon};
use utran_patterns::TraceEvent;

use super::Teller;
use crate::history::{Entry, History};

/// For each listed event, this many of the latest that fit it are tried.
const CANDIDATES: usize = 16;
const PATIENCE: usize = 100_000;

impl Teller<'_> {
    pub(super) fn forbidden(&mut self, position: usize) -> Option<String> {
        let past = self.past;
        let phenomenon = &self.design.graph.phenomena[position];
        let latest = |listed| {
            (0..past.entries.len()).rev().filter(move |nth| fits(past, phenomenon, listed, *nth)).take(CANDIDATES)
        };
        let candidates: Vec<Vec<_>> =
            (0..phenomenon.occurrences.len()).map(|listed| latest(listed).collect()).collect();
        let mut matched = Vec::new();
        complete(past, phenomenon, &candidates, &mut matched, &mut { PATIENCE }).then_some(())?;
        matched.sort_unstable();
        for entry in matched.iter().map(|nth| past.entries[*nth]) {
            let attempt = entry.attempt?;
            let item = entry.item.map(|item| past.item_name(item)).unwrap_or_default();
            let deed = match entry.what {
                TraceEvent::Reads => format!("reads {item}"),
                TraceEvent::Writes => format!("writes {item}"),
                TraceEvent::Commits => "commits".into(),
                _ => format!("is aborted {}", past.why_aborted(attempt)),
            };
            let origin = if entry.what == TraceEvent::Aborts { self.abort_origin(attempt) } else { entry.origin };
            self.say(entry.time, format!("{} {deed}", past.attempt_name(attempt)), origin);
        }
        // Each pair is of two jobs, of which the second comes while the attempt of the first is still running.
        let pairs = matched.iter().flat_map(|early| matched.iter().map(move |late| (*early, *late)));
        let overlaps = Vec::from_iter(pairs.filter_map(|(early, late)| {
            let first = &past.entries[early];
            let second = &past.entries[late];
            let is_running = early < late && !past.attempts[first.attempt?].has_ended_before(late);
            (is_running && first.job != second.job).then_some((first, second))
        }));
        if !overlaps.is_empty() {
            let text = format!("these transactions overlap, which `concurrency {}` allows", self.protocol());
            self.say(None, text, Some(phenomenon.span));
        }
        let conflicts = |(first, second): &(&Entry, &Entry)| {
            first.item == second.item && [first.what, second.what].contains(&TraceEvent::Writes)
        };
        if overlaps.iter().any(conflicts) {
            self.suggest_locking();
        }
        Some(format!("what `forbid {}` lists has happened", phenomenon.name))
    }
}

fn fits(history: &History, phenomenon: &Phenomenon, listed: usize, nth: usize) -> bool {
    let entry = &history.entries[nth];
    let occurrence = &phenomenon.occurrences[listed];
    let is_the_deed = match (&occurrence.act, entry.what) {
        (Act::Reads(access), TraceEvent::Reads) | (Act::Writes(access), TraceEvent::Writes) => {
            entry.item.is_some_and(|item| access.may_touch(item))
        }
        (act, what) => matches!((act, what), (Act::Commits, TraceEvent::Commits) | (Act::Aborts, TraceEvent::Aborts)),
    };
    let role = &phenomenon.roles[occurrence.role].name;
    let actor = &history.graph.actors[history.jobs[entry.job].actor];
    is_the_deed
        && entry.attempt.is_some_and(|attempt| *role == actor.name || *role == history.attempts[attempt].unit.name)
}

/// Goes on from the entries that are `matched` with the first events, and says whether all then have one.
fn complete(
    history: &History,
    phenomenon: &Phenomenon,
    candidates: &[Vec<usize>],
    matched: &mut Vec<usize>,
    patience: &mut usize,
) -> bool {
    let Some(options) = candidates.get(matched.len()) else {
        let last = matched.iter().max();
        let mut ends = matched.iter().filter_map(|nth| history.attempts[history.entries[*nth].attempt?].last_entry);
        return ends.all(|end| Some(&end) > last || matched.contains(&end));
    };
    let worker = |nth: usize| history.jobs[history.entries[nth].job].started.map(|(_, worker)| worker);
    let role = |listed: usize| &phenomenon.roles[phenomenon.occurrences[listed].role];
    for &nth in options {
        let own = role(matched.len());
        let agrees = matched.iter().enumerate().all(|(listed, &earlier)| {
            let has_right_player =
                role(listed).name != own.name || (role(listed) == own) == (worker(earlier) == worker(nth));
            has_right_player && if phenomenon.in_order { earlier < nth } else { earlier != nth }
        });
        if agrees && *patience > 0 {
            *patience -= 1;
            matched.push(nth);
            if complete(history, phenomenon, candidates, matched, patience) {
                return true;
            }
            matched.pop();
        }
    }
    false
}
