//! Why the analysis has not proved a property, as a clause for the user.

use utran_analysis::timing::{Bound, Cause, Conclusion, MANY, Quantity, Timing};
use utran_design::Design;
use utran_graph::{Actor, ActorId, DataId, Event, Releases};

/// Says that the bound on a quantity is above its limit, or why there is none.
pub fn weakness(design: &Design, timing: &Timing, quantity: &Quantity) -> String {
    let Some(measure) = timing.measures.get(quantity) else { return String::new() };
    let [time, limit] = [Some(measure.bound.time), measure.limit].map(|it| it.and_then(|it| timing.scale.time(it)));
    match time.zip(limit) {
        Some((time, limit)) => {
            format!("analysis gives {}, which is {} too much", design.show_time(time), design.show_time(time - limit))
        }
        None => format!("analysis has no bound, since {}", obstacle(design, timing, quantity.actor(), &measure.bound)),
    }
}

/// Says why the actor's jobs may be aborted for their firm deadline.
pub fn expiry(design: &Design, timing: &Timing, actor: ActorId) -> String {
    let quantity = Quantity::UncutResponse(actor);
    match timing.scale.time(timing.measures[&quantity].bound.time) {
        Some(time) => format!("analysis gives {}, so a job may be aborted for its deadline", design.show_time(time)),
        None => weakness(design, timing, &quantity),
    }
}

/// Says why the actor's queue may not be long enough.
pub fn backlog(design: &Design, timing: &Timing, actor: ActorId) -> String {
    let response = &timing.measures[&Quantity::Response(actor)].bound;
    match (bursts(design, actor), timing.scale.time(response.time)) {
        (Some(why), _) => format!("analysis cannot rule out a full queue, since {why}"),
        (None, Some(time)) => {
            format!("analysis gives {} for a job, in which its queue can fill", design.show_time(time))
        }
        (None, None) => weakness(design, timing, &Quantity::Response(actor)),
    }
}

/// Names the construct that keeps a time of the actor from having a bound.
pub fn obstacle(design: &Design, timing: &Timing, actor: ActorId, bound: &Bound) -> String {
    let graph = &design.graph;
    let name = |actor: ActorId| &graph.actors[actor].name;
    let is_endless = |actor: ActorId| {
        let why =
            timing.is_retried_without_limit(actor).then(|| format!("`{}` may be retried without limit", name(actor)));
        why.or_else(|| long_time(design, actor))
    };
    let by_rival = |rival: ActorId, is_frequent: bool| {
        let why = if is_frequent { bursts(design, rival).or_else(|| is_endless(rival)) } else { is_endless(rival) };
        why.unwrap_or_else(|| format!("it depends on `{}`, which has none", name(rival)))
    };
    let share = bound.shares.iter().find(|share| !share.time.is_bounded());
    let modes = if graph.modes.is_empty() { "" } else { " if the actors of all modes come at once" };
    let overload = || format!("more work can come than can be done{modes}");
    let Some(share) = share else { return overload() };
    match share.cause {
        Cause::Jitter => format!("the jitter of `{}` has no upper end", name(actor)),
        Cause::Work
        | Cause::OffCpu
        | Cause::Restarts(_)
        | Cause::Backlog
        | Cause::Elapsed
        | Cause::FirmDeadline
        | Cause::Switch
        | Cause::Schedules
        | Cause::Probe(_)
        | Cause::Response => is_endless(actor)
            .or_else(|| bursts(design, actor))
            .unwrap_or_else(|| "a device may be busy for any time".into()),
        Cause::Preempted(rival) | Cause::Operation(rival) | Cause::Blocked(rival, _) => {
            by_rival(rival, share.count == MANY)
        }
        Cause::Refresh(writer) | Cause::Carried(writer) => by_rival(writer, false),
        Cause::Start => "the first write can come at any time".into(),
        Cause::Overload | Cause::Closed => overload(),
        Cause::Leaders => "an actor of the chain has none".into(),
        Cause::Unsure(stage) => unsure(design, timing, stage),
        Cause::Effort => "it would take too long to work out".into(),
        Cause::Deadlock => "it can wait for ever in a deadlock".into(),
        Cause::NoWriter(data) => no_writer(design, timing, data),
        Cause::OldVersion(data) => format!("an old version of `{}` can come back", graph.data[data].name),
    }
}

/// Says why the data is not sure to be written again and again.
fn no_writer(design: &Design, timing: &Timing, data: DataId) -> String {
    let item = &design.graph.data[data].name;
    let Some(id) = design.graph.writers_of(data).next() else {
        return format!("nothing writes `{item}`");
    };
    let why = unreliability(design, timing, id).unwrap_or("does not write all of it in every job");
    format!("`{}`, which writes `{item}`, {why}", design.graph.actors[id].name)
}

/// Says why the actor is not sure to pass the data of a chain on.
fn unsure(design: &Design, timing: &Timing, id: ActorId) -> String {
    let actor = &design.graph.actors[id];
    let response = &timing.measures[&Quantity::Response(id)].bound;
    let why = match unreliability(design, timing, id) {
        Some(why) => why,
        None if !response.time.is_bounded() => "has none",
        None if actor.placement.logical_time.is_some()
            && timing.conclusion(&Event::Deadline(id)) != Conclusion::Impossible =>
        {
            "may not end within its logical execution time"
        }
        None => "does not pass the data on in every job, or not in order",
    };
    format!("`{}` {why}", actor.name)
}

/// Says why the actor's jobs may not come and commit again and again, if there is a reason.
fn unreliability(design: &Design, timing: &Timing, id: ActorId) -> Option<&'static str> {
    let actor = &design.graph.actors[id];
    let is_open = |event| timing.conclusion(&event) != Conclusion::Impossible;
    let head = design.graph.lineage(actor).last().unwrap_or(actor);
    Some(match () {
        () if head.gap().is_none_or(|gap| gap.longest().is_none()) => "need not come again within any time",
        () if !actor.modes.is_empty() => "is not released in every mode",
        () if is_open(Event::Overflow(id)) => "may have releases dropped",
        () if is_open(Event::Aborts(id)) => "may be aborted",
        () => return None,
    })
}

/// Says why any number of the actor's jobs can come at once, if they can.
fn bursts(design: &Design, actor: ActorId) -> Option<String> {
    design.graph.lineage(&design.graph.actors[actor]).find_map(
        |Actor { name, releases, jitter, has_any_number, .. }| {
            let has_long_jitter = jitter.as_ref().is_some_and(|jitter| jitter.longest().is_none());
            match releases {
                _ if *has_any_number => Some(format!("`{name}` has `copies any`")),
                _ if has_long_jitter => Some(format!("the jitter of `{name}` has no upper end")),
                Releases::Requested => Some(format!("a machine can run `{name}` at any rate")),
                Releases::Timed { gap: Some(gap), .. } if gap.shortest() == 0.into() => {
                    Some(format!("the releases of `{name}` have no least gap"))
                }
                Releases::Timed { .. } | Releases::After(_) | Releases::Activated(_) => None,
            }
        },
    )
}

/// Names a time of the actor's jobs that has no upper end, if there is one.
fn long_time(design: &Design, actor: ActorId) -> Option<String> {
    let actor = &design.graph.actors[actor];
    let of_undo = design.graph.database.undo.longest().is_none().then(|| "`undo takes` has no upper end".into());
    actor.has_unbounded_work().then(|| format!("a time of `{}` has no upper end", actor.name)).or(of_undo)
}
