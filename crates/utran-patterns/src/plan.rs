//! Chooses a pattern, and its arguments, for each part of the graph.

mod actor;
mod ceilings;
mod forbid;
mod isolation;
mod versions;
mod work_unit;

use utran_automata::{Expr, Name, Names, Operator};
use utran_graph::{
    Action, Actor, Event, Graph, Item, OnDeadline, OnDeadlock, Preemption, Properties, Scheduling, Transaction,
};
use utran_source::{Diagnostic, Span};

use self::versions::Versions;
use crate::instance::{Argument, Instance, chain, list};
use crate::library::Selection;
use crate::timescale::Timescale;

const MAX_NAME_LENGTH: usize = 60;

pub fn system(
    graph: &Graph,
    properties: &Properties,
    timescale: &Timescale,
    patterns: &Selection,
    names: Names,
) -> Result<Instance, Diagnostic> {
    let mut plan = Plan {
        graph,
        properties,
        timescale,
        protocol: Protocol::of(patterns),
        names: Identifiers(names),
        jobs: Numbering::default(),
        units: Numbering::default(),
        watches: Numbering::default(),
        items: Numbering::default(),
        row_zero: Vec::new(),
        cast: Vec::new(),
        versions: Versions::default(),
        notifications: 0,
    };
    plan.system()
}

struct Plan<'a> {
    graph: &'a Graph,
    properties: &'a Properties,
    timescale: &'a Timescale,
    protocol: Protocol,
    names: Identifiers,
    jobs: Numbering,
    units: Numbering,
    watches: Numbering,
    items: Numbering,
    /// For each declaration of data, the number that its row 0 has, or would have.
    row_zero: Vec<Expr>,
    /// Every job so far, with the position of its actor.
    cast: Vec<(usize, Expr)>,
    versions: Versions,
    notifications: usize,
}

/// The options of the protocol's file that decide how much room its state needs.
#[derive(Clone, Copy)]
struct Protocol {
    reads_lock: bool,
    private_writes: bool,
    snapshot_reads: bool,
}

impl Protocol {
    fn of(patterns: &Selection) -> Self {
        let [reads_lock, private_writes, snapshot_reads] =
            ["READS_LOCK", "PRIVATE_WRITES", "SNAPSHOT_READS"].map(|option| patterns.is_on(option));
        Self { reads_lock, private_writes, snapshot_reads }
    }
}

impl Plan<'_> {
    fn system(&mut self) -> Result<Instance, Diagnostic> {
        let graph = self.graph;
        let time_units = self.timescale.units().map(|(name, ticks)| constant(name, Expr::Int(ticks as i64)));
        self.number_items();
        self.plan_versions();
        let mut actors = Vec::new();
        for (number, actor) in graph.actors.iter().enumerate() {
            for copy in 1..=actor.copies {
                self.actor(number, copy, &mut actors)?;
            }
        }
        let forbids = (0..graph.phenomena.len()).map(|number| self.forbid(number)).collect::<Result<Vec<_>, _>>()?;
        let notifications =
            (!forbids.is_empty()).then(|| Instance::new("notifications").with("OBSERVERS", forbids.len()));
        let anomalies = self.isolation_observers();
        let (versions, data_observers) = self.finish_versions()?;

        let work_units = || graph.actors.iter().flat_map(Actor::work_units);
        let is_skewed = |action: &Action| matches!(action, Action::Pick(pick) if pick.skew != 0.into());
        let numberings = [&self.jobs, &self.units, &self.watches, &self.items];
        let system = Instance::new("system")
            .with("CONSTANTS", chain(time_units.chain(numberings.into_iter().flat_map(|all| all.constants.clone()))))
            .with("JOBS", self.jobs.last())
            .with("UNITS", self.units.last())
            .with("WATCHES", self.watches.last())
            .with("ITEMS", graph.data.last().map_or(Expr::Int(0), |last| plus(self.items.last(), *last.rows.end())))
            .with("SKEWED", work_units().flat_map(|unit| unit.all_steps()).any(|step| is_skewed(&step.value)))
            .with("TRACKS_AGES", !versions.is_empty())
            .with("DECLARED", chain(versions.into_iter().chain(notifications)))
            .with("ACTORS", chain(actors))
            .with("OBSERVERS", chain(anomalies.into_iter().chain(forbids).chain(data_observers)));
        let origin = graph.database.concurrency.as_ref().map(|name| name.span);
        let protocol = Instance { origin, ..Instance::new("concurrency_control") };
        let system = [Self::with_scheduling, Self::with_locks, Self::with_ceilings, Self::with_accesses]
            .into_iter()
            .fold(system, |system, add_facts| add_facts(self, system));
        Ok(system.with("PROTOCOL", chain([protocol])))
    }

    fn with_scheduling(&self, system: Instance) -> Instance {
        let Graph { database, actors, .. } = self.graph;
        let (jobs, policy) = (self.cast.len() as i64, database.scheduling);
        let backlog = self.actor_of_each_job().map(Actor::most_jobs).sum();
        let priorities = actors.iter().flat_map(Actor::work_units).map(|unit| self.priority(unit).abs());
        let deadlines = self.actor_of_each_job().map(|actor| self.timescale.time(actor.deadline.unwrap_or_default()));
        system
            .with("CPUS", database.cpus.unwrap_or(jobs).min(jobs))
            .with("FIXED_PRIORITY", policy == Scheduling::FixedPriority)
            .with("EDF", policy == Scheduling::Edf)
            .with("ROUND_ROBIN", policy == Scheduling::RoundRobin)
            .with("PREEMPTS", database.preemption == Preemption::Full)
            .with("TOP_PRIORITY", if policy == Scheduling::Edf { backlog } else { priorities.max().unwrap_or(0) })
            .with("BACKLOG", backlog)
            .with("ABORTS_EARLY", actors.iter().any(|actor| actor.on_deadline == OnDeadline::AbortEarly))
            .with("ACTOR_OF_JOB", list([0].into_iter().chain(self.cast.iter().map(|(actor, _)| *actor))))
            .with("DEADLINE_OF_JOB", list([Expr::Int(0)].into_iter().chain(deadlines)))
    }

    fn with_locks(&self, system: Instance) -> Instance {
        let own = |transaction: &Transaction| transaction.accesses().count();
        // An immediate compensation adds its locks to those of the transaction.
        let (locks, before_each) = self.share_out(|run| own(run) + run.compensations().map(own).max().unwrap_or(0));
        system
            .with("LOCKS", locks)
            .with("LOCKS_BEFORE_JOB", before_each)
            .with("BREAKS_DEADLOCKS", self.graph.database.on_deadlock == OnDeadlock::Abort)
            .with("DEADLOCK", self.property(&Event::Deadlock))
    }

    fn actor_of_each_job(&self) -> impl Iterator<Item = &Actor> {
        self.cast.iter().map(|(actor, _)| &self.graph.actors[*actor])
    }

    /// Gives each job the most records that one of its transactions `needs`. Returns how many that makes, and for each
    /// job from 0 how many the earlier ones have.
    fn share_out(&self, needs: impl Fn(&Transaction) -> usize) -> (usize, Expr) {
        let (mut total, mut before_each) = (0, vec![0]);
        for actor in self.actor_of_each_job() {
            before_each.push(total);
            total += actor.transactions.iter().map(&needs).max().unwrap_or(0);
        }
        (total, list(before_each))
    }

    /// Only fixed-priority scheduling goes by the spec's.
    fn priority(&self, transaction: &Transaction) -> i64 {
        if self.graph.database.scheduling == Scheduling::FixedPriority { transaction.priority } else { 0 }
    }

    fn number_items(&mut self) {
        let mut last_row = 0;
        for data in &self.graph.data {
            let name = self.names.fresh(&format!("data_{}", data.name));
            self.row_zero.push(self.items.skip(name, last_row + 1 - data.rows.start()));
            last_row = *data.rows.end();
        }
    }

    fn item(&self, Item { data, row }: Item) -> Expr {
        plus(self.row_zero[data].clone(), row)
    }

    fn property(&self, event: &Event) -> Argument {
        Argument::Property(self.properties.get_index_of(event))
    }

    fn automaton(&mut self, pattern: &'static str, name: &str, role: String, origin: Span) -> Instance {
        Instance::automaton(pattern, self.names.fresh(name), role, origin)
    }
}

/// Makes UPPAAL identifiers out of the user's names.
struct Identifiers(Names);

impl Identifiers {
    fn fresh(&mut self, wish: &str) -> Name {
        let ascii = deunicode::deunicode(wish);
        let words: Vec<_> =
            ascii.split(|char: char| !char.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let mut name = words.join("_");
        name.truncate(MAX_NAME_LENGTH);
        if !name.starts_with(|char: char| char.is_ascii_alphabetic()) {
            name.insert(0, 'N');
        }
        self.0.fresh(&name)
    }
}

/// Constants that are each defined by the one before, so that one more of them changes few lines of the model.
#[derive(Default)]
struct Numbering {
    constants: Vec<Instance>,
    last: Option<Name>,
}

impl Numbering {
    fn next(&mut self, name: Name) -> Expr {
        self.skip(name, 1)
    }

    fn skip(&mut self, name: Name, distance: i64) -> Expr {
        self.constants.push(constant(name.clone(), plus(self.last(), distance)));
        self.last = Some(name);
        self.last()
    }

    fn last(&self) -> Expr {
        self.last.clone().map_or(Expr::Int(0), Expr::Name)
    }
}

fn constant(name: Name, value: Expr) -> Instance {
    Instance::new("constant").with("NAME", Expr::Name(name)).with("VALUE", value)
}

fn plus(base: Expr, amount: i64) -> Expr {
    base.binary(if amount < 0 { Operator::Subtract } else { Operator::Add }, Expr::Int(amount.abs()))
}
