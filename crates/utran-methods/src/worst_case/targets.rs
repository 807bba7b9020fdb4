//! What the worst-case search aims at in a design.

mod openings;

use utran_analysis::timing::Quantity;
use utran_graph::{Actor, ActorId, Event, Graph, Time, as_f64, hyperperiod};
use utran_patterns::{Measure, SpentOn};
use utran_sim::worst_case::{Series, Target};

use super::{SteeredModel, applies_to};
use crate::analytic::leads::{Lead, Leads};

/// A time whose bound is weak is followed for this many times its limit, or its actor's gap.
const MAX_LIMITS: f64 = 4.0;

/// A chain is followed for at most this many times as long as data takes to pass through it.
const MAX_PASSAGES: f64 = 20.0;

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
    no_lead: Lead,
}

pub(super) fn list(model: &SteeredModel, leads: &Leads) -> Vec<(Quarry, Target)> {
    let graph = &*model.design.graph;
    let lister = Lister { model, graph, leads, no_lead: Lead::default() };
    let events = model.properties.keys().enumerate();
    let goals = events.clone().filter(|(_, event)| applies_to(model.design, event));
    let goals = goals.map(|(position, event)| (Quarry::Event(position), lister.for_event(position, event)));

    let responses = graph.actors.keys().map(|actor| (Quantity::Response(actor), response_of(actor)));
    let others = events.filter(|(_, event)| limits(graph, event).windows(2).all(|pair| pair[0] == pair[1]));
    let others = others.filter_map(|(position, event)| Some((Quantity::of(event)?, own_time(position, event)?)));
    let is_boundless = has_no_worst_case(graph);
    let times = responses.chain(others).filter_map(|(quantity, series)| {
        let bound = leads.of_bounds.get(&quantity).and_then(|lead| lead.bound);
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
        let lead = self.lead(quantity);
        let ceiling = lead.bound.map_or(f64::INFINITY, |bound| bound * self.model.horizon.clock_rate);
        let actor = &self.graph.actors[quantity.actor()];
        let gap = |actor: &Actor| self.graph.lineage(actor).last().and_then(Actor::gap).map(|gap| gap.typical());
        let writers = self.writers(quantity);
        let gaps = writers.iter().map(|writer| &self.graph.actors[*writer]).chain([actor]).filter_map(gap);
        let usual = self.model.on_clocks(gaps.chain(actor.deadline).map(as_f64).fold(0.0, f64::max));
        let reach = if usual > 0.0 { (MAX_LIMITS * usual).max(self.all_work()) } else { MAX_LIMITS * self.all_work() };
        let elapsed = self.elapsed(quantity.actor());
        // A later job may fare worse than the first, and an age is over only when a job comes to read.
        let length = self.model.course.rounded(2.0 * (ceiling + elapsed).min(reach) + usual);
        let victim = self.train_of(quantity.actor());
        let length = if victim.is_some() { length } else { length.max(self.for_anything().length) };
        let length = length.max(self.model.course.rounded(self.round_of_chain(quantity, ceiling)));
        let openings = self.openings(quantity);
        Target { goal: None, level: None, time: Some(series), ceiling, length, victim, openings }
    }

    /// Returns how long it takes until the stages of a chain have met at all their phases, as the clocks count.
    fn round_of_chain(&self, quantity: &Quantity, ceiling: f64) -> f64 {
        let Quantity::Chain(_, chain, _) = quantity else { return 0.0 };
        let heads = self.graph.chains[*chain].stages.iter();
        let heads =
            Vec::from_iter(heads.filter_map(|stage| self.graph.lineage(&self.graph.actors[stage.actor]).last()));
        let gaps = || heads.iter().filter_map(|head| head.gap()).map(|gap| gap.typical());
        let start = heads.iter().filter_map(|head| head.offset()).map(|offset| offset.typical()).max();
        let passage = self.model.on_clocks(2.0 * gaps().map(as_f64).sum::<f64>()).min(ceiling);
        let hyperperiod = self.model.on_clocks(hyperperiod(gaps()).map_or(f64::INFINITY, as_f64));
        self.model.on_clocks(start.map_or(0.0, as_f64)) + 2.0 * passage + hyperperiod.min(MAX_PASSAGES * passage)
    }

    fn lead(&self, quantity: &Quantity) -> &Lead {
        self.leads.of_bounds.get(quantity).unwrap_or(&self.no_lead)
    }

    /// Returns for how long the others have been busy when the actor's worst job comes, as the clocks count.
    fn elapsed(&self, actor: ActorId) -> f64 {
        self.model.on_clocks(self.lead(&Quantity::Response(actor)).elapsed)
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
        Quantity::Age(..) | Quantity::Chain(..) => Measure::AgeRead,
        Quantity::Transaction(..) | Quantity::Recovery(_) | Quantity::Skew(..) | Quantity::CpuTime(_) => Measure::Score,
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
        Quantity::Response(_)
        | Quantity::UncutResponse(_)
        | Quantity::LockWait(..)
        | Quantity::CpuTime(_)
        | Quantity::Chain(..) => Vec::new(),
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
