//! Where the search for a long time starts: at what its bound has assumed, or else at what the text suggests.

use std::cmp::Reverse;
use std::collections::HashSet;

use utran_analysis::timing::Quantity;
use utran_graph::{AccessKind, ActorId, DataId, Scheduling, Time, Transaction};
use utran_patterns::{CopyLegend, SpentOn};
use utran_sim::worst_case::Opening;

use super::{Lister, SteeredModel};

/// An opening has at most this many blockers.
const MAX_BLOCKERS: usize = 4;
/// An age that has no bound is put down to at most this many writers.
const MAX_WRITERS: usize = 2;

impl Lister<'_> {
    /// Lists the critical instants to try first for a time.
    pub(super) fn openings(&self, quantity: &Quantity) -> Vec<Opening> {
        let (victim, lead, writers) = (quantity.actor(), self.lead(quantity), self.writers(quantity));
        let elapsed = self.elapsed(victim);
        let straggler = self.train_of(victim).map(|train| (train, elapsed.max(self.model.course.instant)));
        let sluggish = Vec::from_iter(writers.iter().filter_map(|writer| self.train_of(*writer)));
        let staircases = match lead.bound {
            None if writers.is_empty() => self.staircases(&self.suspects(victim), MAX_BLOCKERS),
            None | Some(_) => self.staircases(&lead.blockers, 1),
        };
        let mut openings = Vec::new();
        for blockers in staircases {
            let opening = Opening { blockers, sluggish: sluggish.clone(), ..Opening::default() };
            let is_plain = opening == Opening::default();
            openings.extend((!is_plain && elapsed == 0.0).then(|| opening.clone()));
            if lead.bound.is_some() || opening.blockers.is_empty() {
                openings.push(Opening { straggler, is_calm_before: !sluggish.is_empty(), ..opening });
            }
        }
        if let Quantity::Age(reader, data) = quantity {
            openings.extend(writers.iter().flat_map(|writer| self.ambushes(*reader, *writer, *data)));
        }
        openings
    }

    /// Lists the actors whose writes an age waits for. Where it has no bound, those are the first that write its data.
    pub(super) fn writers(&self, quantity: &Quantity) -> Vec<ActorId> {
        let lead = self.lead(quantity);
        match quantity {
            Quantity::Age(_, data) if lead.writers.is_empty() => {
                self.graph.writers_of(*data).take(MAX_WRITERS).collect()
            }
            Quantity::Chain(_, chain, _) => self.graph.chains[*chain].stages.iter().map(|stage| stage.actor).collect(),
            _ => lead.writers.clone(),
        }
    }

    /// Lists the openings in which the writer is as late as it can be, and the reader comes just before its write.
    fn ambushes(&self, reader: ActorId, writer: ActorId, data: DataId) -> Vec<Opening> {
        let site = |actor, does: fn(AccessKind) -> bool| {
            let is_meant = |spent_on| matches!(spent_on, SpentOn::Access(kind, on) if on == data && does(kind));
            self.steps_of(actor).find(|(_, it)| is_meant(*it)).map(|(site, _)| site)
        };
        let sites = site(reader, AccessKind::reads).zip(site(writer, AccessKind::writes));
        let Some((read, write)) = sites.filter(|_| reader != writer) else { return Vec::new() };
        let sluggish = Vec::from_iter(self.train_of(writer));
        let ambush =
            |it| Opening { sluggish: sluggish.clone(), is_calm_before: true, ambush: Some([read, write]), ..it };
        self.openings(&Quantity::Response(writer)).into_iter().map(ambush).collect()
    }

    /// Lists the sets of blockers to start with: the first `singles` of them alone, and then several together, from the
    /// least urgent up.
    fn staircases(&self, blockers: &[(ActorId, Option<DataId>)], singles: usize) -> Vec<Vec<usize>> {
        let mut seen = HashSet::new();
        let sites = blockers.iter().filter_map(|&(actor, data)| Some((actor, self.blocking_site(actor, data)?)));
        let mut blockers = Vec::from_iter(sites.filter(|(actor, _)| seen.insert(*actor)).take(MAX_BLOCKERS));
        let mut sets = Vec::from_iter(blockers.iter().take(singles).map(|(_, site)| vec![*site]));
        blockers.sort_by_key(|(actor, _)| (self.urgency(*actor), *actor));
        sets.extend((blockers.len() != 1).then(|| blockers.into_iter().map(|(_, site)| site).collect()));
        sets
    }

    /// Lists those whose locks may hold the victim up, where no bound has said who does. First come those in its own way,
    /// and then those in the way of more urgent actors. Of each kind, the longest section comes first.
    fn suspects(&self, victim: ActorId) -> Vec<(ActorId, Option<DataId>)> {
        if !self.model.legend.protocol.summary.locks() {
            return Vec::new();
        }
        let (above, below): (Vec<_>, Vec<_>) =
            self.graph.actors.keys().partition(|it| self.urgency(*it) >= self.urgency(victim));
        let accesses = |actor: ActorId| {
            let steps = self.graph.actors[actor].work_units().flat_map(Transaction::all_steps);
            steps.filter_map(|step| Some((step.value.access()?.data, step.value.write().is_some())))
        };
        let own = HashSet::from_iter(accesses(victim));
        let urgent = HashSet::from_iter(above.into_iter().flat_map(accesses));
        let is_in_way_of = |others: &HashSet<_>, (data, writes)| {
            others.contains(&(data, true)) || writes && others.contains(&(data, false))
        };
        let mut suspects = Vec::new();
        for (actor, access) in below.into_iter().flat_map(|actor| accesses(actor).map(move |access| (actor, access))) {
            if is_in_way_of(&urgent, access) {
                let section = self.steps_of(actor).skip_while(|(_, step)| step.data() != Some(access.0));
                let length: f64 = section.map(|(site, _)| self.model.course.sites()[site].harsh).sum();
                suspects.push((is_in_way_of(&own, access), length, actor, access.0));
            }
        }
        suspects.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
        suspects.into_iter().map(|(.., actor, data)| (actor, Some(data))).collect()
    }

    /// Returns a key by which the more urgent actor is mostly the greater.
    fn urgency(&self, actor: ActorId) -> (Option<i64>, bool, Reverse<Option<Time>>) {
        let actor = &self.graph.actors[actor];
        let is_by_deadline = self.graph.database.scheduling == Scheduling::Edf;
        let priority = actor.work_units().map(|unit| unit.priority).min().filter(|_| !is_by_deadline);
        (priority, actor.deadline.is_some(), Reverse(actor.deadline))
    }

    /// Returns the site of the actor's first access of the data or, without any, of its longest operation.
    fn blocking_site(&self, actor: ActorId, data: Option<DataId>) -> Option<usize> {
        let mut steps = self.steps_of(actor);
        let length = |(number, _): &(usize, _)| self.model.course.sites()[*number].harsh;
        let step = match data {
            Some(data) => steps.find(|(_, it)| it.data() == Some(data)),
            None => steps.filter(|(_, it)| it.is_on_a_cpu()).max_by(|a, b| length(a).total_cmp(&length(b))),
        };
        step.map(|(number, _)| number)
    }

    /// Lists the sites of the work of the actor's first copy, each with what it is.
    fn steps_of(&self, actor: ActorId) -> impl Iterator<Item = (usize, SpentOn)> {
        let SteeredModel { legend, course, .. } = self.model;
        let copy = legend.copies.iter().find(|copy| copy.actor == actor);
        let first = copy.and_then(|copy| self.train_of_copy(copy)).or_else(|| self.train_of(actor));
        let work = first.into_iter().flat_map(|train| &course.trains[train].work);
        let own = work.filter(move |site| copy.is_some_and(|it| it.automata.contains(&legend.sites[**site].automaton)));
        own.filter_map(|site| Some((*site, legend.sites[*site].time()?.spent_on)))
    }

    /// Returns the train of the actor's last copy, or of the actor that it follows.
    pub(super) fn train_of(&self, actor: ActorId) -> Option<usize> {
        let head = self.graph.lineage(&self.graph.actors[actor]).last()?;
        let copy = self.model.legend.copies.iter().rfind(|copy| self.graph.actors[copy.actor].name == head.name)?;
        self.train_of_copy(copy)
    }

    fn train_of_copy(&self, copy: &CopyLegend) -> Option<usize> {
        let is_of_copy = |offset: usize| copy.automata.first() == Some(&self.model.legend.sites[offset].automaton);
        self.model.course.trains.iter().position(|train| is_of_copy(train.offset))
    }
}
