//! What the worst-case search aims at in a design, and where it starts for each of those things.

use utran_analysis::timing::Quantity;
use utran_graph::{Actor, ActorId, DataId, Event, Graph, Time, as_f64};
use utran_patterns::{Measure, SpentOn};
use utran_sim::worst_case::{Opening, Series, Target};

use super::{SteeredModel, applies_to};
use crate::analytic::leads::{Lead, Leads};

/// A time whose bound is weak is followed for this many times its limit, or its actor's gap.
const MAX_LIMITS: f64 = 4.0;
/// An opening has at most this many blockers.
const MAX_BLOCKERS: usize = 4;
/// An age that has no bound is put down to at most this many writers.
const MAX_WRITERS: usize = 2;

/// What one target of the search stands for.
pub enum Quarry {
    /// The event of the property at this position.
    Event(usize),
    /// The worst case of a time, with the series that it is recorded in and with its bound.
    Time(Quantity, Series, Option<f64>),
    /// The wait of a machine's timer, which leads to new behaviour if it runs out.
    Timer,
}

struct Lister<'a> {
    model: &'a SteeredModel<'a>,
    graph: &'a Graph,
    leads: &'a Leads,
}

pub(super) fn list(model: &SteeredModel, leads: &Leads) -> Vec<(Quarry, Target)> {
    let graph = &*model.design.graph;
    let lister = Lister { model, graph, leads };
    let events = model.properties.keys().enumerate();
    let goals = events.clone().filter(|(_, event)| applies_to(model.design, event));
    let goals = goals.map(|(position, event)| (Quarry::Event(position), lister.for_event(position, event)));

    let responses = graph.actors.keys().map(|actor| (Quantity::Response(actor), response_of(actor)));
    let others = events.filter(|(_, event)| limits(graph, event).windows(2).all(|pair| pair[0] == pair[1]));
    let others = others.filter_map(|(position, event)| Some((Quantity::of(event)?, own_time(position, event)?)));
    let is_boundless = has_no_worst_case(graph);
    let times = responses.chain(others).filter_map(|(quantity, series)| {
        let bound = leads.get(&quantity).and_then(|lead| lead.bound);
        let target = lister.for_time(&quantity, series);
        (bound.is_some() || !is_boundless).then_some((Quarry::Time(quantity, series, bound), target))
    });

    let timers = model.legend.sites.iter().enumerate().filter_map(|(number, site)| {
        let is_of_machine = site.time()?.spent_on == SpentOn::Activity;
        let time = Some((Measure::WaitCutShort as u32, number as u32));
        let target = Target { time, ceiling: model.course.sites()[number].high(), ..lister.for_anything() };
        is_of_machine.then_some((Quarry::Timer, target))
    });
    goals.chain(times).chain(timers).collect()
}

impl Lister<'_> {
    fn for_event(&self, position: usize, event: &Event) -> Target {
        let nearness = Some((Measure::Score as u32, position as u32));
        let of_response = |actor: &ActorId| self.for_time(&Quantity::Response(*actor), response_of(*actor));
        let target = match (event, Quantity::of(event).zip(own_time(position, event))) {
            (_, Some((quantity, series))) => self.for_time(&quantity, series),
            (Event::Deadline(actor) | Event::Overflow(actor) | Event::Completion(actor) | Event::Aborts(actor), _) => {
                Target { level: nearness, ..of_response(actor) }
            }
            (Event::FullMailbox { class }, _) => {
                Target { level: Some((Measure::MailHeld as u32, *class as u32)), ..self.for_anything() }
            }
            _ => Target { level: nearness, ..self.for_anything() },
        };
        Target { goal: Some(position), ..target }
    }

    /// Returns a target that has nothing to go by, and so is given a few rounds of everything.
    fn for_anything(&self) -> Target {
        let horizon = self.model.horizon;
        let length = if horizon.is_last_resort { self.all_work() } else { horizon.on_clocks / 4.0 };
        Target { ceiling: f64::INFINITY, length: self.model.course.rounded(length), ..Target::default() }
    }

    fn for_time(&self, quantity: &Quantity, series: Series) -> Target {
        let none = Lead::default();
        let lead = self.leads.get(quantity).unwrap_or(&none);
        let of_job = self.leads.get(&Quantity::Response(quantity.actor())).unwrap_or(&none);
        let ceiling = lead.bound.map_or(f64::INFINITY, |bound| bound * self.model.horizon.clock_rate);
        let actor = &self.graph.actors[quantity.actor()];
        let gap = |actor: &Actor| self.graph.lineage(actor).last().and_then(Actor::gap).map(|gap| gap.typical());
        let writers = self.writers(quantity, lead);
        let gaps = writers.iter().map(|writer| &self.graph.actors[*writer]).chain([actor]).filter_map(gap);
        let usual = self.model.on_clocks(gaps.chain(actor.deadline).map(as_f64).fold(0.0, f64::max));
        let reach = if usual > 0.0 { (MAX_LIMITS * usual).max(self.all_work()) } else { MAX_LIMITS * self.all_work() };
        let elapsed = self.model.on_clocks(of_job.elapsed);
        // A later job may fare worse than the first, and an age is over only when a job comes to read.
        let length = self.model.course.rounded(2.0 * (ceiling + elapsed).min(reach) + usual);
        let victim = self.train_of(quantity.actor());
        let length = if victim.is_some() { length } else { length.max(self.for_anything().length) };
        let straggler = victim.map(|train| (train, elapsed.max(self.model.course.instant)));
        let sluggish = Vec::from_iter(writers.iter().filter_map(|writer| self.train_of(*writer)));
        let mut openings = Vec::new();
        for blockers in self.staircases(lead) {
            let opening = Opening { blockers, sluggish: sluggish.clone(), ..Opening::default() };
            let is_plain = opening == Opening::default();
            openings.extend((!is_plain && elapsed == 0.0).then(|| opening.clone()));
            openings.push(Opening { straggler, is_calm_before: !sluggish.is_empty(), ..opening });
        }
        if let Quantity::Age(reader, data) = quantity {
            openings.extend(writers.iter().flat_map(|writer| self.ambushes(*reader, *writer, *data)));
        }
        Target { goal: None, level: None, time: Some(series), ceiling, length, victim, openings }
    }

    /// Lists the actors whose writes an age waits for. Where it has no bound, those are the first that write its data.
    fn writers(&self, quantity: &Quantity, lead: &Lead) -> Vec<ActorId> {
        match quantity {
            Quantity::Age(_, data) if lead.writers.is_empty() => {
                self.graph.writers_of(*data).take(MAX_WRITERS).collect()
            }
            _ => lead.writers.clone(),
        }
    }

    /// Lists the openings in which the writer is as late as it can be, and the reader comes just before its write.
    fn ambushes(&self, reader: ActorId, writer: ActorId, data: DataId) -> Vec<Opening> {
        let site = |actor, wanted| self.steps_of(actor).find(|(_, it)| *it == wanted).map(|(site, _)| site);
        let sites = site(reader, SpentOn::Read(data)).zip(site(writer, SpentOn::Write(data)));
        let Some((read, write)) = sites.filter(|_| reader != writer) else { return Vec::new() };
        let of_writer = self.for_time(&Quantity::Response(writer), response_of(writer));
        let sluggish = Vec::from_iter(of_writer.victim);
        let ambush =
            |it| Opening { sluggish: sluggish.clone(), is_calm_before: true, ambush: Some([read, write]), ..it };
        of_writer.openings.into_iter().map(ambush).collect()
    }

    /// Lists the sets of blockers to start with: the longest alone, and all together from the least urgent up.
    fn staircases(&self, lead: &Lead) -> Vec<Vec<usize>> {
        let priority = |actor: ActorId| self.graph.actors[actor].work_units().map(|unit| unit.priority).min();
        let blockers =
            lead.blockers.iter().filter_map(|&(actor, data)| Some((actor, self.blocking_site(actor, data)?)));
        let mut blockers = Vec::from_iter(blockers.take(MAX_BLOCKERS));
        let longest = Vec::from_iter(blockers.first().map(|(_, site)| *site));
        blockers.sort_by_key(|(actor, _)| (priority(*actor), *actor));
        blockers.dedup_by_key(|(actor, _)| *actor);
        let all = (blockers.len() > 1).then(|| blockers.into_iter().map(|(_, site)| site).collect());
        [longest].into_iter().chain(all).collect()
    }

    /// Returns the site of the actor's first access of the data or, without any, of its longest operation.
    fn blocking_site(&self, actor: ActorId, data: Option<DataId>) -> Option<usize> {
        let mut steps = self.steps_of(actor);
        let length = |(number, _): &(usize, _)| self.model.course.sites()[*number].harsh;
        let step = match data {
            Some(data) => steps.find(|(_, it)| [SpentOn::Read(data), SpentOn::Write(data)].contains(it)),
            None => steps.filter(|(_, it)| it.is_on_a_cpu()).max_by(|a, b| length(a).total_cmp(&length(b))),
        };
        step.map(|(number, _)| number)
    }

    /// Lists the sites of the work of the actor's first copy, each with what it is.
    fn steps_of(&self, actor: ActorId) -> impl Iterator<Item = (usize, SpentOn)> {
        let SteeredModel { legend, course, .. } = self.model;
        let copy = legend.copies.iter().find(|copy| copy.actor == actor);
        let work = course.trains.iter().flat_map(|train| &train.work);
        let own = work.filter(move |site| copy.is_some_and(|it| it.automata.contains(&legend.sites[**site].automaton)));
        own.filter_map(|site| Some((*site, legend.sites[*site].time()?.spent_on)))
    }

    /// Returns the train of the actor's last copy, or of the actor that it follows.
    fn train_of(&self, actor: ActorId) -> Option<usize> {
        let head = self.graph.lineage(&self.graph.actors[actor]).last()?;
        let copy = self.model.legend.copies.iter().rfind(|copy| self.graph.actors[copy.actor].name == head.name)?;
        let is_of_copy = |offset: usize| copy.automata.first() == Some(&self.model.legend.sites[offset].automaton);
        self.model.course.trains.iter().position(|train| is_of_copy(train.offset))
    }

    /// Returns how long it would take to do each step of the design once, after the longest offset of a single release.
    fn all_work(&self) -> f64 {
        let course = &self.model.course;
        let steps = self.model.legend.sites.iter().zip(course.sites()).filter_map(|(described, site)| {
            let is_work = described.time().is_some_and(|it| ![SpentOn::Offset, SpentOn::Gap].contains(&it.spent_on));
            is_work.then_some(site.harsh.max(site.mild))
        });
        let once = course.trains.iter().filter(|train| train.gap.is_none());
        course.tick + steps.sum::<f64>() + once.map(|train| course.sites()[train.offset].mild).fold(0.0, f64::max)
    }
}

fn response_of(actor: ActorId) -> Series {
    (Measure::Response as u32, actor.index() as u32)
}

/// Returns the series of the time that the event is about, unless that is a response time or there is none.
fn own_time(position: usize, event: &Event) -> Option<Series> {
    let measure = match Quantity::of(event)? {
        Quantity::Age(..) => Measure::AgeRead,
        Quantity::Transaction(..) | Quantity::Recovery(_) | Quantity::Skew(..) => Measure::Score,
        Quantity::Response(_) | Quantity::UncutResponse(_) | Quantity::LockWait(..) => return None,
    };
    Some((measure as u32, position as u32))
}

/// Lists the limits that the steps or the transactions of one property have. If they differ, its bound is that of the
/// one with the least margin, and so makes no bracket with the longest time of all.
fn limits(graph: &Graph, event: &Event) -> Vec<Time> {
    let Some(quantity) = Quantity::of(event) else { return Vec::new() };
    let units = graph.actors[quantity.actor()].work_units();
    match quantity {
        Quantity::Age(_, data) => {
            let reads = units.flat_map(|unit| unit.all_steps()).filter_map(|step| step.value.limited_read());
            reads.filter(|(access, _)| access.data == data).map(|(_, limit)| limit).collect()
        }
        Quantity::Transaction(_, name) => units.filter(|unit| unit.name == name).filter_map(|it| it.deadline).collect(),
        Quantity::Recovery(_) => units.filter_map(|unit| unit.recover_within).collect(),
        Quantity::Skew(actor, _) => {
            let pairs = units.flat_map(|unit| &unit.consistency);
            pairs.filter(|pair| Event::consistency(actor, pair.items) == *event).map(|pair| pair.within).collect()
        }
        Quantity::Response(_) | Quantity::UncutResponse(_) | Quantity::LockWait(..) => Vec::new(),
    }
}

/// Says whether some work has no bound, or some releases have no least gap. A time for which the analysis has no bound
/// may then be as long as one likes, and the longest that a search happens on says nothing.
fn has_no_worst_case(graph: &Graph) -> bool {
    let can_burst = |actor: &Actor| actor.gap().is_some_and(|gap| gap.shortest() == Time::ZERO);
    let is_held_back = |actor: &Actor| actor.jitter.as_ref().is_some_and(|jitter| jitter.longest().is_none());
    graph.database.undo.longest().is_none()
        || graph.actors.iter().any(|actor| actor.has_unbounded_work() || can_burst(actor) || is_held_back(actor))
}
