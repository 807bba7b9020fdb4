//! The worst-case method: a search for the runs that break a design, and for those in which its times are longest.
//!
//! `utran-sim` does the search, on a network whose draws can be steered. This module tells it what to aim at, and where
//! the analysis suggests to start. Each run that it finds is a run of the design. To find none shows nothing.

pub mod bracket;
mod controls;
mod kept;
pub mod labels;
mod model;
mod scenarios;
mod smaller;
mod staging;
mod targets;

use std::collections::BTreeMap;
use std::sync::Arc;

use utran_design::Design;
use utran_graph::Event;
use utran_sim::steering::Script;
use utran_sim::worst_case::{Effort, Essence, Search};
use utran_sim::{Check, Method};
use utran_source::public::Error;

use self::bracket::Bracket;
pub use self::kept::{Fitted, KeptRun};
pub use self::model::SteeredModel;
use self::targets::Quarry;
use crate::analytic::leads::Leads;
use crate::evidence::{Evidence, Example, FoundRun};
use crate::robustness::Suspicions;

/// How hard one stage of the search tries.
#[derive(Debug, Clone, Copy)]
pub struct Stage {
    /// The stage ends after about this many steps of the model.
    pub work: u64,
    /// A time is given up after this many runs that have not made it longer, and an event after four times as many.
    pub patience: u64,
    /// Whether a design with fewer copies and workers is searched first, with a quarter as much work again.
    pub tries_a_smaller_design: bool,
}

/// A run that the search has found, as a script for the design's steered network.
#[derive(Debug, Clone, PartialEq)]
pub struct SteeredRun {
    pub script: Arc<Script>,
    /// The run shows what it was found for by this time, as the clocks count.
    pub until: f64,
    pub essence: Essence,
}

/// A worst-case search of one design. It goes on in stages, between which other methods may settle some properties.
pub struct WorstCase<'a> {
    model: SteeredModel<'a>,
    /// What each target of the search stands for.
    quarries: Vec<Quarry>,
    search: Search,
    /// The runs that have been staged from schedules, by the positions of their properties.
    staged: BTreeMap<usize, SteeredRun>,
}

impl Stage {
    /// With nothing to decide, the search only narrows the brackets.
    pub const BRACKETS: Self = Self { work: 1_500_000, patience: 60, tries_a_smaller_design: false };
    /// This comes before the exhaustive search, which may prove what it is looking for.
    pub const FIRST: Self = Self { work: 8_000_000, patience: 150, tries_a_smaller_design: false };
    /// This is for what nothing else has decided.
    pub const LAST: Self = Self { work: 24_000_000, patience: 2_000, tries_a_smaller_design: true };
    /// This is for a check that has asked for the search.
    pub const THOROUGH: Self = Self { work: 320_000_000, patience: 20_000, tries_a_smaller_design: true };

    /// Returns the stage with this share of its work and of its patience.
    pub fn scaled(self, share: f64) -> Self {
        Self { work: (self.work as f64 * share) as u64, patience: (self.patience as f64 * share.sqrt()) as u64, ..self }
    }
}

impl SteeredRun {
    /// Returns the evidence that this run of the design has the event that it was found for.
    pub fn into_evidence(self, design: &Design) -> Evidence {
        let copies = design.assumed_copies();
        Evidence::Example(Example { method: Method::WorstCase, run: FoundRun::Steered(self), copies })
    }
}

/// Returns whether one run can show such an event, within a finite time.
pub fn applies_to(design: &Design, event: &Event) -> bool {
    match event {
        Event::Deadline(actor) => !design.graph.actors[*actor].judges_a_share(),
        Event::Reached(_) => true,
        other => other.is_bad_moment(),
    }
}

impl<'a> WorstCase<'a> {
    /// Prepares a search that starts where the leads suggest.
    pub fn new(model: SteeredModel<'a>, leads: &Leads, seed: u64) -> Self {
        let (quarries, targets) = targets::list(&model, leads).into_iter().unzip();
        let mut search = Search::new(&model.course, targets, seed);
        for (script, until) in leads.scenarios.iter().filter_map(|scenario| model.script_for(scenario)) {
            search.begin_with(script, until);
        }
        Self { model, quarries, search, staged: BTreeMap::new() }
    }

    /// Looks for the events of the properties at these positions and, if it `wants_brackets`, for the longest times.
    pub fn pursue(
        &mut self,
        wanted: &[usize],
        wants_brackets: bool,
        stage: Stage,
        check: &mut Check,
    ) -> Result<(), Error> {
        let event = |position: &usize| self.model.properties.get_index(*position).map(|(event, _)| event);
        let has_claims = wanted.iter().filter_map(event).any(Event::is_of_controllers);
        let mut is_wanted = vec![false; self.model.properties.len()];
        wanted.iter().for_each(|position| is_wanted[*position] = true);
        let is_wanted = |target: usize| match &self.quarries[target] {
            Quarry::Event(position) => is_wanted[*position],
            // A machine may be waiting for the job.
            Quarry::Time(..) => wants_brackets || has_claims,
            Quarry::Timer => has_claims,
        };
        let cancel = check.settings.cancel.clone();
        let threads = check.threads_to_start()?;
        let effort = Effort { work: stage.work, patience: stage.patience, threads, cancel: &cancel };
        self.search.pursue(&self.model.course, &is_wanted, &effort, &mut || check.report_runs(0, 0));
        Ok(())
    }

    /// Tries to make runs of the schedules that the programs allow, for the properties at these positions.
    pub fn stage_schedules(&mut self, suspicions: &Suspicions, wanted: &[usize], stage: Stage, check: &Check) {
        let (seed, cancel) = (check.settings.seed, &check.settings.cancel);
        for (position, schedules) in suspicions.schedules.iter().filter(|(position, _)| wanted.contains(position)) {
            if !self.is_staged(*position) {
                let run = self.model.stage(*position, schedules, stage.work / 4, seed ^ stage.work, cancel);
                self.staged.extend(run.map(|run| (*position, run)));
            }
        }
    }

    /// Returns whether a schedule has been staged for the property at this position.
    pub fn is_staged(&self, position: usize) -> bool {
        self.staged.contains_key(&position)
    }

    /// Looks for the events of the properties at these positions in a smaller design. The next stage begins with the
    /// runs that have them there.
    pub fn learn_from_a_smaller_design(
        &mut self,
        wanted: &[usize],
        stage: Stage,
        check: &mut Check,
    ) -> Result<(), Error> {
        let SteeredModel { design, properties, .. } = &self.model;
        let ids = Vec::from_iter(wanted.iter().map(|position| properties[*position].id.as_str()));
        for run in smaller::runs(design, &ids, stage.scaled(0.25), check)? {
            let Fitted { script, until, .. } = self.model.fit(&run)?;
            self.search.begin_with(script, self.model.end_of_aftermath(until));
        }
        Ok(())
    }

    /// Returns the run that has been found for the event of the property at this position.
    pub fn run_for(&self, position: usize) -> Option<SteeredRun> {
        if let Some(staged) = self.staged.get(&position) {
            return Some(staged.clone());
        }
        let target = self.quarries.iter().position(|it| matches!(it, Quarry::Event(known) if *known == position))?;
        let found = self.search.best(target)?;
        Some(SteeredRun { script: found.script.clone(), until: found.seen?, essence: Essence::Goal(position) })
    }

    /// Lists the longest times that have been found, each with its bound.
    pub fn brackets(&self) -> Vec<Bracket> {
        let bracket = |(target, quarry): (usize, &Quarry)| {
            let Quarry::Time(quantity, series, bound) = quarry else { return None };
            let found = self.search.best(target)?;
            let peak = found.time?;
            let essence = Essence::Time(*series, peak.value);
            let run = SteeredRun { script: found.script.clone(), until: peak.at, essence };
            Some(Bracket::new(&self.model, quantity, peak.value, *bound, run))
        };
        self.quarries.iter().enumerate().filter_map(bracket).collect()
    }
}
