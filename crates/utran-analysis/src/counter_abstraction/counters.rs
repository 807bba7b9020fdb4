//! The jobs that can match a pattern, as a broadcast protocol.
//!
//! A run guesses which events make up the match. A job keeps the roles that it has taken, and while its transaction has
//! taken part, that ends only by an event of the pattern. One more process, the stage, knows which events have come.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use utran_cover::{Broadcast, Goal, Rule, Run, State, System, Target, Transfer, Vector};
use utran_graph::{ActorId, Graph, TiVec};
use utran_patterns::{Counting, Lock, Mode};

use super::pattern::Pattern;
use super::program::{Effect, Events, Locks, Next, Programs};

const MAX_EVENTS: usize = 8;
const MAX_STATES: usize = 20_000;

/// The broadcast protocol whose goal can be covered if the pattern can match.
pub struct Counters {
    pub system: System,
    pub goal: Goal,
    actors: usize,
}

/// The local state of a worker. The states of idle workers without a role come first, in the order of the actors.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Job {
    actor: ActorId,
    /// Where it is in its program. It is `None` between transactions.
    point: Option<usize>,
    /// For each mode of lock, there is a bit for each followed item that it holds.
    held: [u16; 2],
    roles: u32,
    takes_part: bool,
}

struct Move {
    to: Job,
    /// The item and the mode of the lock that it has to get.
    request: Option<(usize, Mode)>,
    /// The move may be taken for any one of these events.
    events: Events,
}

/// A move between two states of a job, as the event of the pattern that it is taken for.
struct Step {
    from: usize,
    to: usize,
    request: Option<(usize, Mode)>,
    event: Option<usize>,
}

/// Maps each set of events that can have come so far to the state of the stage.
type Stages = IndexMap<Events, State>;

impl Counters {
    /// Builds the protocol, or says why it would be too large.
    pub fn new(graph: &Graph, counting: &Counting, pattern: &Pattern, locks: Locks) -> Result<Self, String> {
        if pattern.events.len() > MAX_EVENTS {
            return Err(format!("counting follows at most {MAX_EVENTS} events"));
        }
        let (jobs, steps) = reachable(graph, &Programs::new(graph, counting, pattern, locks), pattern)?;
        let mut system = System::default();
        for (state, job) in jobs.iter().enumerate() {
            let actor = &graph.actors[job.actor];
            let most = (!actor.has_any_number).then_some((actor.copies * actor.workers) as u32);
            system.add_state(String::new(), 0, if state < graph.actors.len() { most } else { Some(0) });
        }
        let stages = add_stages(&mut system, pattern);
        let mut requests = IndexSet::new();
        for step in &steps {
            let broadcast = step.request.map(|request| requests.insert_full(request).0);
            system.rules.extend(step.rules(&jobs[step.from], pattern, &stages, broadcast));
        }
        system.broadcasts = requests.into_iter().map(|request| holders(request, &jobs, counting)).collect();

        let matched = Vector::of(stages.values().last().copied());
        let casts = casts(&jobs, pattern.events.iter().fold(0, |roles, (role, _)| roles | 1 << role));
        let targets = casts.into_iter().map(|choices| Target { least: matched.clone(), choices, most: Vec::new() });
        Ok(Self { system, goal: Goal { name: String::new(), targets: targets.collect() }, actors: graph.actors.len() })
    }

    /// Returns how many jobs of each actor the run starts with.
    pub fn jobs_in(&self, run: &Run) -> TiVec<ActorId, usize> {
        (0..self.actors).map(|actor| run.start.count(actor as State) as usize).collect()
    }
}

/// Returns the states that a job can get to if nobody is in its way, and the steps between them.
fn reachable(graph: &Graph, programs: &Programs, pattern: &Pattern) -> Result<(IndexSet<Job>, Vec<Step>), String> {
    let mut jobs = IndexSet::<Job>::from_iter(graph.actors.keys().map(|actor| Job { actor, ..Job::default() }));
    let mut steps = Vec::new();
    let mut from = 0;
    while let Some(&job) = jobs.get_index(from) {
        for Move { to, request, events } in job.moves(programs) {
            let mut add = |event, to| steps.push(Step { from, to: jobs.insert_full(to).0, request, event });
            for (event, &(role, _)) in pattern.events.iter().enumerate() {
                if has(events, event) && job.roles & pattern.roles[role].rivals == 0 {
                    add(Some(event), Job { roles: job.roles | 1 << role, takes_part: to.point.is_some(), ..to });
                }
            }
            if to.point.is_some() || !job.takes_part {
                add(None, to);
            }
        }
        if jobs.len() > MAX_STATES {
            return Err(format!("its jobs have more than {MAX_STATES} states to be counted in"));
        }
        from += 1;
    }
    Ok((jobs, steps))
}

/// Adds the states of the stage. In the last of them, all the events have come.
fn add_stages(system: &mut System, pattern: &Pattern) -> Stages {
    let can_have_come = |done: &Events| !pattern.in_order || (done + 1).is_power_of_two();
    let stage = |done: Events| (done, system.add_state(String::new(), (done == 0).into(), Some((done == 0).into())));
    let stages = Stages::from_iter((0..1 << pattern.events.len()).filter(can_have_come).map(stage));
    system.candidate_invariants = vec![Vector::of(stages.values().copied())];
    stages
}

/// Returns the broadcast by which the holders that are in the way of a request block it.
fn holders((item, mode): (usize, Mode), jobs: &IndexSet<Job>, counting: &Counting) -> Broadcast {
    let is_in_the_way = |job: &Job| {
        [Mode::Shared, Mode::Exclusive].iter().any(|it| job.holds(item, *it) && counting.excludes(mode, *it))
    };
    Broadcast::new((0..).zip(jobs).filter(|(_, job)| is_in_the_way(job)).map(|(state, _)| (state, Transfer::Blocks)))
}

fn has(bits: u32, position: usize) -> bool {
    bits >> position & 1 == 1
}

impl Step {
    /// Returns the rules for the step. One that is an event moves the stage too. A role is taken with its first event,
    /// and is then that job's alone.
    fn rules(&self, job: &Job, pattern: &Pattern, stages: &Stages, broadcast: Option<usize>) -> Vec<Rule> {
        let rule = |before: &[State], after: &[State]| {
            let with = |job: usize, stage: &[State]| Vector::of(stage.iter().copied().chain([job as State]));
            Rule { name: Arc::default(), needs: with(self.from, before), gives: with(self.to, after), broadcast }
        };
        let Some(event) = self.event else { return vec![rule(&[], &[])] };
        let role = pattern.events[event].0;
        let is_taken = |done| pattern.events.iter().enumerate().any(|(nth, it)| it.0 == role && has(done, nth));
        let fitting = stages.iter().filter(|(done, _)| !has(**done, event) && is_taken(**done) == has(job.roles, role));
        fitting.filter_map(|(done, before)| Some(rule(&[*before], &[*stages.get(&(done | 1 << event))?]))).collect()
    }
}

/// Returns each way to share the roles out, as the states of each job that plays any. A target asks for them all,
/// because a holder that is in the way is removed: a match must not rest on one that has been.
fn casts(jobs: &IndexSet<Job>, roles: u32) -> Vec<Vec<Arc<[State]>>> {
    if roles == 0 {
        return vec![Vec::new()];
    }
    let parts = (1..=roles).filter(|part| part & !roles == 0 && part.trailing_zeros() == roles.trailing_zeros());
    let with = |part: u32| {
        let players =
            Arc::<[State]>::from_iter((0..).zip(jobs).filter(|(_, job)| job.roles == part).map(|(state, _)| state));
        let others = if players.is_empty() { Vec::new() } else { casts(jobs, roles ^ part) };
        others.into_iter().map(move |cast| [cast, vec![players.clone()]].concat())
    };
    parts.flat_map(with).collect()
}

impl Job {
    fn holds(self, item: usize, mode: Mode) -> bool {
        has(self.held[mode as usize].into(), item)
    }

    /// Lists the job's moves. Between transactions it may start any transaction of its actor.
    fn moves(self, programs: &Programs) -> Vec<Move> {
        let silently = |point: &usize| Move { to: Self { point: Some(*point), ..self }, request: None, events: 0 };
        let end = |events| Move {
            to: Self { actor: self.actor, roles: self.roles, ..Self::default() },
            request: None,
            events,
        };
        let Some(point) = self.point.map(|point| &programs.points[point]) else {
            return programs.starts[self.actor].iter().map(silently).collect();
        };
        let moves: Vec<_> = match &point.next {
            Next::OneOf(points) => points.iter().map(silently).collect(),
            Next::Commit(events) => vec![end(*events)],
            Next::Access(effects, next) => effects.iter().map(|effect| self.access(effect, *next)).collect(),
        };
        moves.into_iter().chain(point.abort.map(end)).collect()
    }

    /// A job gets its lock only as the access takes effect, and a short one is gone again at once.
    fn access(self, &Effect { lock, events }: &Effect, next: usize) -> Move {
        let lock =
            lock.filter(|&(item, Lock { mode, .. })| !self.holds(item, mode) && !self.holds(item, Mode::Exclusive));
        let mut to = Self { point: Some(next), ..self };
        if let Some((item, Lock { mode, is_long: true })) = lock {
            to.held[Mode::Shared as usize] &= !(1 << item);
            to.held[mode as usize] |= 1 << item;
        }
        Move { to, request: lock.map(|(item, lock)| (item, lock.mode)), events }
    }
}
