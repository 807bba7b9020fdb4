//! Questions about single states: whether there is one of some kind, and the most or least of something.

use std::collections::BTreeMap;

use utran_automata::Model;
use utran_explore::store::{StoreError, Widening};
use utran_explore::{A_SECOND, Cutoff, Halt, Reading, Search};

use super::{Extreme, Finding, Inconclusive, Prover, SearchResult};
use crate::analysis::{Accesses, Parts};
use crate::brief::{ABOVE_CAP, ALL_ABOVE_CAP, Brief, ENDLESS, FAILURE, FAULTY, Goal, Quantity};
use crate::condition::Reader;
use crate::constraint::{Constraint, MAX_CONSTANT, ZERO};
use crate::graph::{Graph, Nodes};
use crate::node::Amount;
use crate::space::Space;

/// Of the paths to one goal that turn out not to be runs.
const MAX_FALSE_ALARMS: u32 = 64;
/// Caps are raised until that has taken this many times the work of the first search, and a second more.
const PATIENCE_WITH_CAPS: u64 = 4;

pub(super) type Searched<T> = Result<T, StoreError>;

impl Prover<'_> {
    /// As few searches as will do. With a series, it also finds the most that is recorded in it.
    pub fn search_states(&mut self, gauges: &[Goal], measured: Option<i64>) -> Searched<SearchResult> {
        let reader = Reader::new(self.model);
        let mut survey = SearchResult {
            findings: vec![Finding::Absent; gauges.len()],
            is_complete: true,
            ..SearchResult::default()
        };
        // A difference of clocks splits every zone, and `deadlock` keeps zones apart, so others are not made to share.
        let mut groups = BTreeMap::from_iter(measured.map(|_| ((false, false), Vec::new())));
        for (position, gauge) in gauges.iter().enumerate() {
            match reader.premise(gauge) {
                Ok(it) => groups.entry((it.tests_differences(), it.tests_deadlock())).or_default().push(position),
                Err(refusal) => survey.findings[position] = Finding::Unsupported(refusal),
            }
        }
        for (kind, group) in groups {
            let needs_progress = self.needs_progress;
            let reductions = self.reductions;
            let gauges = group.iter().map(|it| gauges[*it].clone()).collect();
            let measured = measured.filter(|_| kind == (false, false));
            survey.merge(
                &group,
                self.by_parts(Brief { gauges, measured, needs_progress, reductions, ..Brief::default() })?,
            );
        }
        Ok(survey)
    }

    /// Sees every state, also once it has found the goal.
    pub fn explore(&mut self, goal: Goal) -> Searched<SearchResult> {
        let needs_progress = self.needs_progress;
        let reductions = self.reductions;
        self.search(
            self.model,
            Brief { gauges: vec![goal], needs_progress, reductions, ..Brief::default() },
            Extent::All,
        )
    }

    /// The first search of [`Self::survey`], but only until these of the goals are found. It finds the same runs.
    pub fn find(&mut self, gauges: &[Goal], measured: i64, wanted: &[usize]) -> Searched<SearchResult> {
        let needs_progress = self.needs_progress;
        let reductions = self.reductions;
        let brief =
            Brief { gauges: gauges.into(), measured: Some(measured), needs_progress, reductions, ..Brief::default() };
        self.with_hulls(&brief, Extent::UntilFound(wanted))
    }

    fn by_parts(&mut self, brief: Brief) -> Searched<SearchResult> {
        let model = self.model;
        let accesses = Accesses::new(self.model);
        let looks = Vec::from_iter(brief.gauges.iter().map(|gauge| accesses.of([&gauge.when])));
        let parts = Parts::new(model, &accesses, looks.iter());
        let is_local = |gauge: &Goal| {
            gauge.reads == Quantity::Nothing && Reader::new(model).premise(gauge).is_ok_and(|it| !it.tests_deadlock())
        };
        if !brief.reductions.parts
            || parts.all().len() < 2
            || brief.measured.is_some()
            || !brief.gauges.iter().all(is_local)
        {
            return self.with_caps(brief);
        }
        let asked_of = |part| Vec::from_iter((0..looks.len()).filter(|it| parts.of(&looks[*it]) == part));
        let mut order = Vec::from_iter(parts.all().into_iter().map(|part| (part, asked_of(part))));
        order.sort_by_key(|(_, asked)| asked.is_empty());
        let mut survey =
            SearchResult { findings: vec![Finding::Absent; looks.len()], is_complete: true, ..SearchResult::default() };
        // What is absent is so only if no part can fail, so each is searched, also if nothing is asked of it.
        for (part, asked) in order {
            if survey.is_complete && survey.findings.contains(&Finding::Absent) {
                let is_last_hope = survey.findings.iter().filter(|it| **it == Finding::Absent).count() == asked.len();
                let extent = if is_last_hope { Extent::WhileOpen } else { Extent::All };
                survey.merge(&asked, self.search(&parts.alone(model, part), brief.only(&asked), extent)?);
            }
        }
        let open = Vec::from_iter(
            (0..looks.len()).filter(|it| !survey.is_complete || survey.findings[*it] != Finding::Absent),
        );
        if !open.is_empty() {
            survey.is_complete = true;
            survey.merge(&open, self.with_caps(brief.only(&open))?);
        }
        Ok(survey)
    }

    fn with_caps(&mut self, mut brief: Brief) -> Searched<SearchResult> {
        let mut survey = self.with_hulls(&brief, Extent::WhileOpen)?;
        let last_work = self.spent.work.saturating_add(PATIENCE_WITH_CAPS * survey.size.work + A_SECOND);
        let passed = |finding: &Finding| {
            if let Finding::Open(Inconclusive::Beyond { cap, .. }) = finding { Some(*cap) } else { None }
        };
        while let Some(cap) = survey
            .findings
            .iter()
            .chain(survey.records.values())
            .filter_map(passed)
            .min()
            .filter(|it| *it < MAX_CONSTANT)
        {
            brief.cap = cap.saturating_mul(3).clamp(8, MAX_CONSTANT);
            let open = Vec::from_iter((0..brief.gauges.len()).filter(|it| passed(&survey.findings[*it]).is_some()));
            match self.within(last_work, |this| this.search(this.model, brief.only(&open), Extent::WhileOpen))? {
                again if again.is_complete => survey.merge(&open, SearchResult { size: Default::default(), ..again }),
                _ => break,
            }
        }
        Ok(survey)
    }

    /// With a lower limit on the work of all searches.
    pub(super) fn within<T>(&mut self, work: u64, search: impl FnOnce(&mut Self) -> T) -> T {
        let allowed = self.effort.limits.work;
        self.effort.limits.work = allowed.min(work);
        let result = search(self);
        self.effort.limits.work = allowed;
        result
    }

    pub(super) fn search(&mut self, model: &Model, brief: Brief, extent: Extent) -> Searched<SearchResult> {
        let count = brief.gauges.len();
        let space = match self.prepare(model, brief) {
            Ok(space) => space,
            Err(finding) => return Ok(SearchResult { findings: vec![finding; count], ..SearchResult::default() }),
        };
        let brief = &space.brief;
        let nodes = Nodes::new(self.room_for_nodes());
        let is_widened = matches!(extent, Extent::Widened);
        let store = if is_widened { Box::new(Widening::default()) } else { self.store(&space, None)? };
        let mut search = Search::new(self.graphs(&space, &nodes).collect(), store)?;
        let mut findings = vec![None; count];
        let is_goal = |watch: usize| brief.gauges.get(watch).is_some_and(|gauge| gauge.reads == Quantity::Nothing);
        let (sees_all, wanted) = match extent {
            Extent::All | Extent::Widened => (true, Vec::from_iter(0..count)),
            Extent::WhileOpen => (brief.measured.is_some(), Vec::from_iter(0..count)),
            Extent::UntilFound(wanted) => (false, wanted.into()),
        };
        // The paths of a part need not be runs of the whole.
        let has_runs = std::ptr::eq(model, self.model) && !is_widened;
        let cut_short = loop {
            if !sees_all && wanted.iter().all(|watch| findings[*watch].is_some()) {
                break Some(Finding::Open(Inconclusive::Cut(Cutoff::Stopped)));
            }
            let halt = search.run(self.limits(&space), |watch| {
                watch == FAILURE || is_goal(watch) && findings[watch].is_none() && wanted.contains(&watch)
            })?;
            let (watch, reading) = match halt {
                Halt::Sighted(watch) if let Some(reading) = search.reading(watch) => (watch, reading),
                Halt::Sighted(_) => break Some(self.unconfirmed()),
                Halt::Cut(cutoff) => break Some(cutoff.into()),
                Halt::Exhausted => break None,
            };
            let finding = match has_runs {
                false => Finding::Open(Inconclusive::Unconfirmed),
                true => self.sighted(&space, &search.path_to(reading)?, watch, reading),
            };
            if watch == FAILURE {
                break Some(finding);
            }
            match finding {
                Finding::Open(Inconclusive::Unconfirmed)
                    if search.times_forgotten(watch) < MAX_FALSE_ALARMS && has_runs =>
                {
                    search.forget(watch)
                }
                finding => findings[watch] = Some(finding),
            }
        };

        let mut survey =
            SearchResult { size: search.size(), is_complete: cut_short.is_none(), ..SearchResult::default() };
        survey.failure = cut_short.clone().filter(|finding| has_runs && matches!(finding, Finding::Failed(..)));
        for (watch, finding) in findings.into_iter().enumerate() {
            survey.findings.push(match (finding.or_else(|| cut_short.clone()), search.reading(watch)) {
                (Some(finding), _) => finding,
                (None, Some(_)) if is_goal(watch) => Finding::Open(Inconclusive::Unconfirmed),
                (None, Some(reading)) => self.extreme(&space, &search, (watch, reading), is_widened)?,
                (None, None) if search.times_forgotten(watch) > 0 => Finding::Open(Inconclusive::Unconfirmed),
                (None, None) => Finding::Absent,
            });
        }
        for (watch, reading) in search.readings().filter(|(watch, _)| *watch >= count && cut_short.is_none()) {
            survey.records.insert(watch - count, self.extreme(&space, &search, (watch, reading), is_widened)?);
        }
        // It may have been stopped while it made a run.
        survey.is_complete &= !survey.findings.contains(&Cutoff::Stopped.into());
        drop(search);
        self.spent += survey.size;
        Ok(survey)
    }

    fn sighted(&self, space: &Space, path: &[u32], watch: usize, reading: Reading) -> Finding {
        if watch == FAILURE || reading.value == FAULTY {
            return self.failure(space, path, watch, reading.value);
        }
        let goal = Some(&space.brief.gauges[watch].when);
        let run = self
            .trail(space, path)
            .and_then(|trail| trail.sights(watch).find_map(|(it, _)| self.run(space, &trail, &it.case, goal)));
        run.map_or_else(|| self.unconfirmed(), Finding::Found)
    }

    fn extreme(
        &self,
        space: &Space,
        search: &Search<Graph>,
        (watch, reading): (usize, Reading),
        is_widened: bool,
    ) -> Searched<Finding> {
        let is_beyond = matches!(reading.value, ABOVE_CAP | ALL_ABOVE_CAP);
        if is_widened && (is_beyond || reading.value == FAULTY) {
            return Ok(Finding::Open(Inconclusive::Unconfirmed));
        } else if reading.value == FAULTY {
            return Ok(self.failure(space, &search.path_to(reading)?, watch, reading.value));
        }
        let trail = (!is_widened && (is_beyond || space.network.has_stopwatches()))
            .then(|| search.path_to(reading))
            .transpose()?;
        let trail = trail.map(|path| self.trail(space, &path));
        let sights = trail.iter().flatten().flat_map(|trail| trail.sights(watch).map(move |sight| (trail, sight)));
        if is_beyond {
            let beyond = sights.filter(|(_, (_, value))| *value == reading.value).filter_map(|(trail, (sight, _))| {
                let (Amount::Most(clock) | Amount::Least(clock)) = sight.amount else { return None };
                let cap = *space.caps.get(&clock)?;
                let case = [&sight.case[..], &[Constraint::at_most(clock, cap).negated()]].concat();
                Some((self.run(space, trail, &case, None).is_some(), cap))
            });
            return Ok(beyond.max().map_or_else(
                || self.unconfirmed(),
                |(is_shown, cap)| Finding::Open(Inconclusive::Beyond { cap, is_shown }),
            ));
        }
        let is_exact = trail.is_none() && !is_widened
            || sights.filter(|(_, (_, value))| *value == reading.value).any(|(trail, (sight, value))| {
                let (plus, minus) = match sight.amount {
                    Amount::Most(clock) => (clock, ZERO),
                    Amount::Least(clock) => (ZERO, clock),
                    _ => (ZERO, ZERO),
                };
                let nearly = (plus != minus).then(|| Constraint { plus, minus, bound: value as i32 - 1 }.negated());
                self.run(space, trail, &sight.case.iter().copied().chain(nearly).collect(), None).is_some()
            });
        let sign =
            if matches!(space.brief.gauges.get(watch), Some(Goal { reads: Quantity::Least(_), .. })) { -1 } else { 1 };
        Ok(match reading.value {
            ENDLESS if is_exact => Finding::Extreme(Extreme::Endless),
            ENDLESS => Finding::Open(Inconclusive::Unconfirmed),
            bound => {
                Finding::Extreme(Extreme::Value { value: sign * (bound >> 1), is_reached: bound & 1 == 1, is_exact })
            }
        })
    }
}

/// How much a search sees.
#[derive(Clone, Copy)]
pub(super) enum Extent<'a> {
    All,
    /// All, and more: the zones of each discrete state are taken together with all that lies between them.
    Widened,
    /// It ends once it has nothing left to learn.
    WhileOpen,
    UntilFound(&'a [usize]),
}

impl Brief {
    fn only(&self, gauges: &[usize]) -> Self {
        Self { gauges: gauges.iter().map(|position| self.gauges[*position].clone()).collect(), ..self.clone() }
    }
}

impl SearchResult {
    /// `other` is about these of its gauges.
    fn merge(&mut self, gauges: &[usize], other: Self) {
        gauges.iter().zip(other.findings).for_each(|(position, finding)| self.findings[*position] = finding);
        self.records.extend(other.records);
        self.size += other.size;
        self.failure = self.failure.take().or(other.failure);
        self.is_complete &= other.is_complete;
    }
}
