//! Explains a violated `forbid` by the entries of the history that match its events.

use utran_graph::{Access, Act, Phenomenon, PhenomenonId};
use utran_patterns::TraceEvent;

use super::ExplanationBuilder;
use crate::history::{Entry, History};

/// For each listed event, this many of the latest entries that fit it are tried.
const CANDIDATES: usize = 16;
/// The search gives up after it has tried this many entries.
const MAX_TRIES: usize = 100_000;

impl ExplanationBuilder<'_> {
    pub(super) fn forbidden(&mut self, id: PhenomenonId) -> Option<String> {
        let history = self.history;
        let phenomenon = &self.design.graph.phenomena[id];
        let latest = |listed| {
            (0..history.entries.len()).rev().filter(move |nth| fits(history, phenomenon, listed, *nth)).take(CANDIDATES)
        };
        let candidates: Vec<Vec<_>> =
            (0..phenomenon.occurrences.len()).map(|listed| latest(listed).collect()).collect();
        let mut matched = Vec::new();
        let mut tries_left = MAX_TRIES;
        if !complete(history, phenomenon, &candidates, &mut matched, &mut tries_left) {
            return None;
        }
        matched.sort_unstable();
        self.cast_around(matched.iter().filter_map(|nth| history.entries[*nth].attempt));
        for entry in matched.iter().map(|nth| history.entries[*nth]) {
            let attempt = entry.attempt?;
            let predicate = match entry.event {
                TraceEvent::Reads | TraceEvent::Writes => history.describe_access(&entry),
                TraceEvent::Commits => "commits".into(),
                TraceEvent::Aborts => format!("is aborted {}", history.why_aborted(attempt)),
                // No other event fits an occurrence.
                _ => return None,
            };
            let origin = if entry.event == TraceEvent::Aborts { self.abort_origin(attempt) } else { entry.origin };
            self.add_step(entry.time, format!("{} {predicate}", history.attempt_name(attempt)), origin);
        }
        // Each pair is of two jobs, of which the second comes while the attempt of the first is still running.
        let pairs = matched.iter().flat_map(|early| matched.iter().map(move |late| (*early, *late)));
        let overlaps = Vec::from_iter(pairs.filter_map(|(early, late)| {
            let first = &history.entries[early];
            let second = &history.entries[late];
            let is_running = early < late && !history.attempts[first.attempt?].has_ended_before(late);
            (is_running && first.job != second.job).then_some((first, second))
        }));
        if !overlaps.is_empty() {
            let text = format!("these transactions overlap, which `concurrency {}` allows", self.protocol());
            self.add_step(None, text, Some(phenomenon.span));
        }
        let conflicts = |(first, second): &(&Entry, &Entry)| {
            first.item == second.item && [first.event, second.event].contains(&TraceEvent::Writes)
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
    let touches = |access: &Access| {
        entry.item.is_some_and(|item| access.may_touch(item))
            && entry.operation.is_none_or(|(_, columns)| columns.meets(access.columns))
    };
    let is_same_act = match &occurrence.act {
        Act::Reads(access) => entry.event == TraceEvent::Reads && touches(access),
        Act::Writes(access) => entry.event == TraceEvent::Writes && touches(access),
        Act::Commits => entry.event == TraceEvent::Commits,
        Act::Aborts => entry.event == TraceEvent::Aborts,
    };
    let role = &phenomenon.roles[occurrence.role].name;
    let actor = &history.graph.actors[history.jobs[entry.job].actor];
    is_same_act
        && entry.attempt.is_some_and(|attempt| *role == actor.name || *role == history.attempts[attempt].unit.name)
}

/// Extends the entries that are `matched` with the first events by backtracking, and says whether all events then have
/// one.
fn complete(
    history: &History,
    phenomenon: &Phenomenon,
    candidates: &[Vec<usize>],
    matched: &mut Vec<usize>,
    tries_left: &mut usize,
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
        if agrees && *tries_left > 0 {
            *tries_left -= 1;
            matched.push(nth);
            if complete(history, phenomenon, candidates, matched, tries_left) {
                return true;
            }
            matched.pop();
        }
    }
    false
}
