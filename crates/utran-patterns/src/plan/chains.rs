//! The stamps of each chain, the steps that pass them on, and the automata that judge them.

use utran_automata::{Expr, Operator};
use utran_graph::{Action, Actor, ActorId, Chain, ChainId, Event, Graph, Latency, Stage, Time, Transaction};

use super::Plan;
use super::actor::Job;
use crate::instance::{Argument, Instance, chain};
use crate::legend::{Holder, StampLegend};

/// The holders that each stage has, in the order of their stamps. Those of its jobs come last.
const HOLDERS: [Holder; 7] =
    [Holder::Handed, Holder::Buffer, Holder::Read, Holder::Written, Holder::Committed, Holder::Published, Holder::Job];

/// One stage of one chain.
#[derive(Clone, Copy)]
struct Place<'a> {
    id: ChainId,
    chain: &'a Chain,
    position: usize,
    stage: &'a Stage,
    actor: &'a Actor,
}

/// Lists the stamps of all chains. Those of one chain begin with that of its output.
pub fn stamps(graph: &Graph) -> Vec<StampLegend> {
    let mut stamps = Vec::new();
    for (chain, Chain { stages, .. }) in graph.chains.iter_enumerated() {
        stamps.push(StampLegend { chain, stage: stages.len() - 1, holder: Holder::Output });
        for (stage, Stage { actor, input, .. }) in stages.iter().enumerate() {
            let further_jobs = if input.is_none() { graph.most_jobs(&graph.actors[*actor]) as usize - 1 } else { 0 };
            let holders = HOLDERS.into_iter().chain(std::iter::repeat_n(Holder::Job, further_jobs));
            stamps.extend(holders.map(|holder| StampLegend { chain, stage, holder }));
        }
    }
    stamps
}

impl<'a> Place<'a> {
    fn at(graph: &'a Graph, id: ChainId, position: usize) -> Option<Self> {
        let chain = &graph.chains[id];
        let stage = chain.stages.get(position)?;
        Some(Self { id, chain, position, stage, actor: &graph.actors[stage.actor] })
    }

    fn is_last(self) -> bool {
        self.position + 1 == self.chain.stages.len()
    }

    fn has_buffers(self) -> bool {
        self.actor.placement.logical_time.is_some()
    }

    fn number(self) -> usize {
        self.id.index() + 1
    }

    fn has_step(self, unit: &Transaction, is_meant: fn(&Stage, &Action) -> bool) -> bool {
        self.stage.covers(self.actor, unit) && unit.all_steps().any(|step| is_meant(self.stage, &step.value))
    }
}

impl<'a> Plan<'a> {
    fn places(&self) -> impl Iterator<Item = Place<'a>> + use<'a> {
        let graph = self.graph;
        graph.chains.keys().flat_map(move |id| (0..).map_while(move |position| Place::at(graph, id, position)))
    }

    fn places_of(&self, actor: ActorId) -> impl Iterator<Item = Place<'a>> + use<'a> {
        self.places().filter(move |place| place.stage.actor == actor)
    }

    fn stamp(&self, Place { id, position, .. }: Place, holder: Holder) -> Expr {
        let is_it = |it: &StampLegend| {
            it.chain == id && it.holder == holder && (it.stage == position || holder == Holder::Output)
        };
        self.stamps.iter().position(is_it).unwrap_or_default().into()
    }

    /// Returns the stamp of the job in a slot of the copy with this number.
    fn stamp_of_job(&self, place: Place, slot: Expr, copy: &Expr) -> Expr {
        let within = slot.binary(Operator::Subtract, Expr::name("first_slot").at(copy.clone()));
        self.stamp(place, Holder::Job).binary(Operator::Add, within)
    }

    fn stamp_of_own_job(&self, place: Place, job: &Job) -> Expr {
        self.stamp_of_job(place, Expr::name("slot_of").at(Expr::name("J")), &job.copy)
    }

    fn pass(&self, place: Place, to: Holder, from: Holder) -> Instance {
        pass(self.stamp(place, to), self.stamp(place, from))
    }

    fn sample(&self, place: Place, to: Expr) -> Instance {
        Instance::new("take_sample")
            .with("CHAIN_NUMBER", place.number())
            .with("FIRST_STAMP", self.stamp(place, Holder::Output))
            .with("LAST_STAMP", self.stamps.iter().rposition(|it| it.chain == place.id).unwrap_or_default())
            .with("TO_STAMP", to)
    }

    fn previous(&self, place: Place) -> Option<Place<'a>> {
        Place::at(self.graph, place.id, place.position.checked_sub(1)?)
    }

    /// Returns the holder of what other actors see of a stage's writes.
    fn shown_by(&self, place: Place) -> Holder {
        match (place.has_buffers(), self.protocol.has_private_writes()) {
            (true, _) => Holder::Published,
            (false, true) => Holder::Committed,
            (false, false) => Holder::Written,
        }
    }

    /// Returns the step in which a stage takes its input as that is now.
    fn fetch(&self, place: Place, to: Holder) -> Instance {
        let to = self.stamp(place, to);
        match self.previous(place) {
            Some(writer) if writer.stage.actor == place.stage.actor => pass(to, self.stamp(writer, Holder::Written)),
            Some(writer) => pass(to, self.stamp(writer, self.shown_by(writer))),
            None => self.sample(place, to),
        }
    }

    /// Returns whether a stage reads its input from a buffer or a snapshot, which is filled before the read.
    fn reads_a_copy(&self, place: Place) -> bool {
        let is_own = self.previous(place).is_some_and(|writer| writer.stage.actor == place.stage.actor);
        place.stage.input.is_some() && !is_own && (place.has_buffers() || self.protocol.has_snapshots())
    }

    /// Returns the output that follows if this holder gets a new stamp.
    fn output(&self, place: Place, holder: Holder) -> Option<Instance> {
        let is_a_commit = place.stage.output.is_none() && !place.has_buffers();
        let shown = if is_a_commit { Holder::Committed } else { self.shown_by(place) };
        let (from, last) = (self.stamp(place, holder), self.stamp(place, Holder::Output));
        let age = place.chain.limit(Latency::Age).into_iter().flat_map(|limit| {
            let judgement = Instance::new("judge_output")
                .with("CHAIN_NUMBER", place.number())
                .with("ITS_STAMP", from.clone())
                .with("LIMIT", self.timescale.time(limit))
                .with("TOO_OLD", self.limited(place.id, Latency::Age));
            [self.record(place, Latency::Age, from.clone()), Some(judgement)]
        });
        let judgements =
            Vec::from_iter([self.record(place, Latency::Reaction, last.clone())].into_iter().chain(age).flatten());
        let output = Instance::new("chain_output").with("CHAIN_NUMBER", place.number()).with("OUTPUT_STAMP", last);
        (place.is_last() && holder == shown)
            .then(|| output.with("FROM_STAMP", from).with("JUDGEMENTS", chain(judgements)))
    }

    /// Returns the step that gives a holder a new stamp, and the output that this may be.
    fn renew(&self, place: Place, to: Holder, from: Holder) -> impl Iterator<Item = Instance> + use<> {
        [self.pass(place, to, from)].into_iter().chain(self.output(place, to))
    }

    fn record(&self, place: Place, latency: Latency, stamp: Expr) -> Option<Instance> {
        place.chain.limit(latency)?;
        Some(Instance::new("record_latency").with("ITS_STAMP", stamp).with("TOO_LATE", self.limited(place.id, latency)))
    }

    fn limited(&self, id: ChainId, latency: Latency) -> Argument {
        self.property(&Event::Chain(self.graph.chains[id].last_stage().actor, id, latency))
    }

    /// Returns the steps that stamp a new job of the actor.
    pub(super) fn stamp_release(&self, actor: ActorId) -> Vec<Instance> {
        let of_place = |place: Place| {
            let job = self.stamp_of_job(place, Expr::name("slot"), &Expr::name("A"));
            match place.position {
                0 => vec![self.sample(place, job)],
                _ => vec![
                    pass(job, self.stamp(place, Holder::Handed)),
                    pending(self.stamp(place, Holder::Handed), false),
                ],
            }
        };
        self.places_of(actor).filter(|place| place.stage.input.is_none()).flat_map(of_place).collect()
    }

    /// Returns the steps that come before a job releases a follower that `is_released`.
    pub(super) fn stamp_trigger(&self, job: &Job, is_released: impl Fn(ActorId) -> bool) -> Vec<Instance> {
        let of_place = |place: Place| {
            let next = Place::at(self.graph, place.id, place.position + 1)?;
            let handed = self.stamp(next, Holder::Handed);
            let own = if place.stage.input.is_none() {
                self.stamp_of_own_job(place, job)
            } else {
                self.stamp(place, Holder::Read)
            };
            let steps = [pass(handed.clone(), own), pending(handed.clone(), true)];
            (next.stage.input.is_none() && is_released(next.stage.actor)).then(|| if_pending(handed, false, steps))
        };
        self.places_of(job.actor_id).filter_map(of_place).collect()
    }

    /// Returns the steps that follow at once when a step of a unit has taken effect.
    pub(super) fn stamp_step(&self, job: &Job, unit: &Transaction, action: &Action) -> Vec<Instance> {
        let mut steps = Vec::new();
        for place in self.places_of(job.actor_id).filter(|place| place.stage.covers(place.actor, unit)) {
            let buffer = self.stamp(place, Holder::Buffer);
            match (place.stage.is_fed_by(action), self.reads_a_copy(place)) {
                (true, true) => {
                    let early =
                        place.has_buffers().then(|| if_pending(buffer, true, [self.fetch(place, Holder::Buffer)]));
                    steps.extend(early.into_iter().chain([self.pass(place, Holder::Read, Holder::Buffer)]));
                }
                (true, false) => steps.push(self.fetch(place, Holder::Read)),
                (false, _) => {}
            }
            if place.stage.is_served_by(action) {
                steps.extend(self.renew(place, Holder::Written, Holder::Read));
                let at_once = action.confirmed().map(|_| self.renew(place, Holder::Committed, Holder::Written));
                steps.extend(at_once.into_iter().flatten());
            }
        }
        steps
    }

    /// Returns the steps of a unit's `begin`, which come before any time that it takes.
    pub(super) fn stamp_begin(&self, job: &Job, unit: &Transaction) -> Vec<Instance> {
        let of_place = |place: Place| match place.stage.input {
            None if place.stage.covers(place.actor, unit) => {
                Some(pass(self.stamp(place, Holder::Read), self.stamp_of_own_job(place, job)))
            }
            Some(_) if self.reads_a_copy(place) && !place.has_buffers() && place.has_step(unit, Stage::is_fed_by) => {
                Some(self.fetch(place, Holder::Buffer))
            }
            None | Some(_) => None,
        };
        self.places_of(job.actor_id).filter_map(of_place).collect()
    }

    pub(super) fn stamp_commit(&self, job: &Job, unit: &Transaction) -> Vec<Instance> {
        let of_place = |place: Place| {
            let ends_it = place.stage.last_transaction(place.actor).is_some_and(|last| std::ptr::eq(last, unit));
            match place.stage.output {
                None => (place.is_last() && ends_it).then(|| self.renew(place, Holder::Committed, Holder::Read)),
                Some(_) => place
                    .has_step(unit, Stage::is_served_by)
                    .then(|| self.renew(place, Holder::Committed, Holder::Written)),
            }
        };
        self.places_of(job.actor_id).filter_map(of_place).flatten().collect()
    }

    /// An abort takes back what the attempt has passed on, whatever becomes of its writes.
    pub(super) fn stamp_abort(&self, job: &Job, unit: &Transaction) -> Vec<Instance> {
        let writing = self.places_of(job.actor_id).filter(|place| place.has_step(unit, Stage::is_served_by));
        let of_place = |place: Place| {
            let telling = place.is_last().then(|| Instance::new("tell_of_rollback"));
            self.renew(place, Holder::Written, Holder::Committed).chain(telling)
        };
        writing.flat_map(of_place).collect()
    }

    pub(super) fn stamp_end(&self, job: &Job) -> Vec<Instance> {
        let of_place = |place| self.record(place, Latency::Completion, self.stamp_of_own_job(place, job));
        self.places_of(job.actor_id).filter_map(of_place).collect()
    }

    /// Returns the timers of the stages with a logical execution time, and the watches of the chains.
    pub(super) fn chain_automata(&mut self) -> Vec<Instance> {
        let mut automata = Vec::new();
        for place in self.places() {
            automata.extend(place.actor.placement.logical_time.map(|time| self.logical_timer(place, time)));
            let limits = place.chain.limits.iter().filter(|_| place.is_last());
            automata.extend(limits.filter_map(|(latency, limit)| self.watch_of_chain(place, *latency, *limit)));
        }
        automata
    }

    fn logical_timer(
        &mut self,
        place @ Place { chain: Chain { name, .. }, stage, actor, .. }: Place,
        time: Time,
    ) -> Instance {
        let [offset, period] = [actor.offset(), actor.gap()].map(|it| it.map(|it| it.shortest()).unwrap_or_default());
        let role = format!("the logical execution time of {} in {name}", stage.name);
        self.automaton("logical_timer", &format!("{name}_{}_timer", stage.name), role, stage.span)
            .with("OFFSET", self.timescale.fixed_delay(offset))
            .with("LOGICAL_TIME", self.timescale.fixed_delay(time))
            .with("IDLE_TIME", self.timescale.fixed_delay(period - time))
            .with("BUFFER_STAMP", self.stamp(place, Holder::Buffer))
            .with("LATCHING", chain(self.reads_a_copy(place).then(|| self.fetch(place, Holder::Buffer))))
            .with("PUBLISHING", chain(self.renew(place, Holder::Published, Holder::Committed)))
    }

    fn watch_of_chain(
        &mut self,
        last @ Place { id, chain: Chain { name, span, .. }, .. }: Place,
        latency: Latency,
        limit: Time,
    ) -> Option<Instance> {
        let output = self.stamp(last, Holder::Output);
        let (what, oldest) = match latency {
            Latency::Age => return None,
            Latency::Reaction => ("reaction", Expr::name("chain_stamp").at(output.clone())),
            Latency::Completion => {
                let of_place = |place: Place| {
                    let copy = self.copy_legends.iter().position(|copy| copy.actor == place.stage.actor);
                    Expr::call(
                        "oldest_job_of",
                        [self.copies.name(copy.unwrap_or_default()), self.stamp(place, Holder::Job)],
                    )
                };
                let older = |one: Expr, other| match self.timescale.is_simulated() {
                    true => Expr::call("fmin", [one, other]),
                    false => one.binary(Operator::And, other),
                };
                ("deadline", self.places().filter(|place| place.id == id).map(of_place).reduce(older)?)
            }
        };
        let watch = self.automaton("chain_watch", &format!("{name}_{what}"), format!("the {what} of {name}"), *span);
        let watch = watch.with("CHAIN_NUMBER", last.number()).with("OUTPUT_STAMP", output).with("OLDEST_STAMP", oldest);
        Some(watch.with("LIMIT", self.timescale.time(limit)).with("TOO_LATE", self.limited(id, latency)))
    }
}

fn pass(to: Expr, from: Expr) -> Instance {
    Instance::new("pass_stamp").with("TO_STAMP", to).with("FROM_STAMP", from)
}

fn pending(stamp: Expr, is_pending: bool) -> Instance {
    Instance::new("set_pending").with("ITS_STAMP", stamp).with("IS_PENDING", is_pending)
}

fn if_pending(stamp: Expr, is_pending: bool, steps: impl IntoIterator<Item = Instance>) -> Instance {
    Instance::new("if_pending").with("ITS_STAMP", stamp).with("IS_PENDING", is_pending).with("STEPS", chain(steps))
}
