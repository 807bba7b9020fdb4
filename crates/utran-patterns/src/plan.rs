//! Chooses a pattern, and its arguments, for each part of the graph.

mod access;
mod actor;
mod ceilings;
mod chains;
mod classify;
mod forbid;
mod isolation;
mod jobs;
mod machines;
mod platform;
mod rows;
mod versions;
mod work_unit;

use indexmap::IndexSet;
use utran_automata::{Expr, Name, Names, Operator};
use utran_graph::{
    Action, Actor, ActorId, DataId, Event, Graph, Level, LockRules, OnDeadlock, Preemption, Properties, Releases,
    Scheduling, TiVec, Transaction,
};
use utran_source::{Diagnostic, Span, Spanned};

use self::classify::{aborts_early, is_requested};
pub use self::rows::MAX_ITEMS;
use self::rows::Rows;
use self::versions::Versions;
use crate::instance::{Argument, Instance, Kin, chain, list};
use crate::legend::{CopyLegend, MachinesLegend, StampLegend, UnitLegend};
use crate::protocol::Protocol;
use crate::summary::{Ceilings, Summary};
use crate::timescale::Timescale;

const MAX_NAME_LENGTH: usize = 60;

/// The instance of the pattern `system` that holds the whole design, and the planner's parts of the legend.
pub struct Planned {
    pub system: Instance,
    pub copies: Vec<CopyLegend>,
    pub units: Vec<UnitLegend>,
    pub machines: MachinesLegend,
    pub stamps: Vec<StampLegend>,
}

pub fn system(
    graph: &Graph,
    properties: &Properties,
    timescale: &Timescale,
    protocol: &Protocol,
    has_own_patterns: bool,
    names: Names,
) -> Result<Planned, Diagnostic> {
    let mut plan = Plan {
        graph,
        properties,
        timescale,
        protocol: protocol.summary,
        rows: Rows { are_all_kept: has_own_patterns, ..Rows::default() },
        names: Identifiers(names),
        copies: Numbering::default(),
        jobs: Numbering::default(),
        units: Numbering::default(),
        watches: Numbering::default(),
        items: Numbering::default(),
        timers: Numbering::default(),
        observers: Numbering::default(),
        row_zero: TiVec::new(),
        modes: Vec::new(),
        devices: Vec::new(),
        triggers: graph.actors.iter_enumerated().filter_map(|(id, actor)| Trigger::of(id, actor)).collect(),
        lock_rules: (protocol.summary.ceilings == Ceilings::ByRequest).then(|| graph.lock_rules()),
        stamps: chains::stamps(graph),
        workers: Vec::new(),
        copy_legends: Vec::new(),
        unit_legends: Vec::new(),
        machines_legend: MachinesLegend::default(),
        versions: Versions::default(),
        notifications: 0,
    };
    let system = plan.system()?;
    Ok(Planned {
        system,
        copies: plan.copy_legends,
        units: plan.unit_legends,
        machines: plan.machines_legend,
        stamps: plan.stamps,
    })
}

/// The state of the planner: the numbers and names that it has handed out so far.
struct Plan<'a> {
    graph: &'a Graph,
    properties: &'a Properties,
    timescale: &'a Timescale,
    protocol: Summary,
    rows: Rows,
    names: Identifiers,
    copies: Numbering,
    jobs: Numbering,
    units: Numbering,
    watches: Numbering,
    items: Numbering,
    /// The timers that hold releases back for their jitter.
    timers: Numbering,
    /// The observers of the `forbid`s, which count from 0.
    observers: Numbering,
    /// For each declaration of data, the number that its row 0 has, or would have.
    row_zero: TiVec<DataId, Expr>,
    modes: Vec<Expr>,
    devices: Vec<Expr>,
    triggers: IndexSet<Trigger>,
    /// The rule of each request, if the protocol heeds those.
    lock_rules: Option<LockRules<'a>>,
    stamps: Vec<StampLegend>,
    /// For each worker so far, its actor and the constant that is its number.
    workers: Vec<(ActorId, Expr)>,
    copy_legends: Vec<CopyLegend>,
    unit_legends: Vec<UnitLegend>,
    machines_legend: MachinesLegend,
    versions: Versions,
    notifications: usize,
}

/// What one actor does that releases others.
#[derive(PartialEq, Eq, Hash)]
enum Trigger {
    CommitOf(ActorId),
    ActivationOf(ActorId),
}

impl Trigger {
    fn of(id: ActorId, actor: &Actor) -> Option<Self> {
        match actor.releases {
            Releases::After(leader) => Some(Self::CommitOf(leader)),
            Releases::Activated(_) => Some(Self::ActivationOf(id)),
            Releases::Timed { .. } | Releases::Requested => None,
        }
    }
}

impl Plan<'_> {
    fn system(&mut self) -> Result<Instance, Diagnostic> {
        let graph = self.graph;
        self.number_items();
        let modes = self.number("mode", &graph.modes);
        let devices = self.number("device", &graph.devices);
        self.modes = modes.names();
        self.devices = devices.names();
        for (position, phenomenon) in graph.phenomena.iter().enumerate() {
            self.observers.skip(self.names.fresh(&format!("observer_{}", phenomenon.name)), (position > 0).into());
        }
        self.plan_rows();
        self.plan_versions();
        let mut actors = Vec::new();
        for (id, actor) in graph.actors.iter_enumerated() {
            for copy in 1..=actor.copies {
                self.actor(id, copy, &mut actors)?;
            }
        }
        actors.extend(self.partition_timers());
        actors.extend(self.chain_automata());
        let forbids = graph.phenomena.keys().map(|id| self.forbid(id)).collect::<Result<Vec<_>, _>>()?;
        let notifications =
            (!forbids.is_empty()).then(|| Instance::new("notifications").with("OBSERVERS", forbids.len()));
        let anomalies = self.isolation_observers();
        let derives = self.versions.has_derivations();
        let versions_of_workers = std::mem::take(&mut self.versions.of_workers);
        let (versions, data_observers) = self.finish_versions()?;

        let controllers;
        (controllers, self.machines_legend) = self.controllers();

        let work_units = || graph.actors.iter().flat_map(Actor::work_units);
        let is_skewed = |action: &Action| action.pick().is_some_and(|pick| pick.skew != 0.into());
        let constants = [
            ("The numbers of the actors. Each copy counts as one.", self.copies.0.clone()),
            ("The numbers of the workers, and so of their jobs.", self.jobs.0.clone()),
            ("The numbers of the work units. There is one for each call, in each worker.", self.units.0.clone()),
            ("The numbers of the watches, which time recoveries and transactions.", self.watches.0.clone()),
            ("The numbers of the timers that hold releases back for their jitter.", self.timers.0.clone()),
            ("The numbers of the items. That of an array is the number of its row 0.", self.items.0.clone()),
            ("Where the undo log of each worker starts.", versions_of_workers.logs.0),
            ("The numbers of the pins, each of which keeps a version that has been read.", versions_of_workers.pins.0),
            ("The numbers of the observers of the `forbid`s.", self.observers.0.clone()),
            ("The numbers of the modes.", modes.0),
            ("The numbers of the devices.", devices.0),
        ];
        let constants = constants.into_iter().flat_map(|(heading, group)| declare(heading, group));
        let system = Instance::new("system")
            .with("CONSTANTS", chain(self.timescale.units().chain(constants)))
            .with("COPIES", self.copies.last())
            .with("JOBS", self.jobs.last())
            .with("UNITS", self.units.last())
            .with("WATCHES", self.watches.last())
            .with("SKEWED", work_units().flat_map(|unit| unit.all_steps()).any(|step| is_skewed(&step.value)))
            .with("TRACKS_AGES", !versions.is_empty())
            .with("DERIVES", derives)
            .with("DECLARED", chain(self.workload_declarations().chain(versions).chain(notifications)))
            .with("HAS_ACTORS", !graph.actors.is_empty())
            .with("TABLES", chain(self.timescale.tables()))
            .with("ACTORS", chain(actors))
            .with("CONTROLLERS", chain(controllers))
            .with("ANSWERS", graph.actors.iter().any(is_requested))
            .with("OBSERVERS", chain(anomalies.into_iter().chain(forbids).chain(data_observers)));
        let origin = graph.database.concurrency.as_ref().map(|name| name.span);
        let protocol = Instance { origin, ..Instance::new("concurrency_control") };
        let system = [
            Self::with_rows,
            Self::with_backlog,
            Self::with_scheduling,
            Self::with_platform,
            Self::with_locks,
            Self::with_ceilings,
            Self::with_accesses,
        ]
        .into_iter()
        .fold(system, |system, add_facts| add_facts(self, system));
        Ok(system.with("PROTOCOL", chain([protocol])))
    }

    /// Returns the declarations for those features of a workload that the design uses.
    fn workload_declarations(&self) -> impl Iterator<Item = Instance> {
        let Graph { actors, modes, devices, chains, .. } = self.graph;
        let declarations = [
            (!modes.is_empty(), Instance::new("modes").with("MODES", modes.len())),
            (!devices.is_empty(), Instance::new("devices").with("DEVICES", devices.len())),
            (!self.triggers.is_empty(), Instance::new("commit_signals").with("LEADERS", self.triggers.len())),
            (
                !chains.is_empty(),
                Instance::new("chain_stamps").with("STAMP_COUNT", self.stamps.len()).with("CHAIN_COUNT", chains.len()),
            ),
            (self.timers.last() != Expr::Int(0), Instance::new("jitter_timers").with("TIMERS", self.timers.last())),
            (actors.iter().any(|actor| actor.tolerance.is_some()), Instance::new("tolerances")),
        ];
        declarations.into_iter().filter_map(|(is_used, declared)| is_used.then_some(declared))
    }

    fn with_backlog(&self, system: Instance) -> Instance {
        let Graph { database, actors, .. } = self.graph;
        let mut last_slots = vec![0];
        let mut deadlines = vec![Expr::Int(0)];
        for actor in actors {
            let slots = self.graph.most_jobs(actor);
            let deadline = actor.deadline.unwrap_or_default();
            for _ in 0..actor.copies {
                last_slots.push(last_slots[last_slots.len() - 1] + slots);
                deadlines.push(self.timescale.time(deadline));
            }
        }
        let backlog = last_slots[last_slots.len() - 1];
        let earlier = &last_slots[..last_slots.len() - 1];
        let top_priority = if database.scheduling == Scheduling::Edf { backlog } else { self.top_priority() };
        system
            .with("BACKLOG", backlog)
            .with("TOP_PRIORITY", top_priority)
            .with("FIRST_SLOT_OF_ACTOR", list([0].into_iter().chain(earlier.iter().map(|last| last + 1))))
            .with("LAST_SLOT_OF_ACTOR", list(last_slots))
            .with("DEADLINE_OF_ACTOR", list(deadlines))
            .with("ACCOUNTS", actors.len())
            .with("ABORTS_EARLY", actors.iter().any(aborts_early))
            .with("WARMS_UP", self.graph.warmup() > 0.into())
            .with("WARMUP", self.timescale.time(self.graph.warmup()))
            .with("JUDGES_SHARES", self.graph.judges_shares())
            .with("LONG_AGO", self.timescale.long_ago())
            .with("HORIZON", self.timescale.last_instant())
    }

    /// Returns the greatest size of a fixed priority or a ceiling.
    fn top_priority(&self) -> i64 {
        let of_unit = |unit: &Transaction| {
            let ceilings = unit.accesses().filter_map(|access| self.lock_rules.as_ref()?.of(unit, access).ceiling());
            ceilings.chain([self.priority(unit)]).map(i64::abs).max()
        };
        self.graph.actors.iter().flat_map(Actor::work_units).filter_map(of_unit).max().unwrap_or(0)
    }

    fn with_scheduling(&self, system: Instance) -> Instance {
        let database = &self.graph.database;
        let jobs = self.workers.len() as i64;
        let (is_fixed_priority, is_edf, is_round_robin) = match database.scheduling {
            Scheduling::FixedPriority => (true, false, false),
            Scheduling::Edf => (false, true, false),
            Scheduling::RoundRobin => (false, false, true),
            Scheduling::Fifo => (false, false, false),
        };
        let preempts = match database.preemption {
            Preemption::Full => true,
            Preemption::BetweenOperations => false,
        };
        let pinned: IndexSet<_> = self.graph.actors.iter().filter_map(|actor| actor.cpu).collect();
        let cpu_of = |actor: &Actor| actor.cpu.and_then(|cpu| pinned.get_index_of(&cpu)).map_or(0, |n| n + 1);
        system
            .with("CPUS", if pinned.is_empty() { database.cpus.unwrap_or(jobs).min(jobs) } else { pinned.len() as i64 })
            .with("PINNED", !pinned.is_empty())
            .with("CPU_OF_JOB", list([0].into_iter().chain(self.actor_of_each_job().map(cpu_of))))
            .with("FIXED_PRIORITY", is_fixed_priority)
            .with("EDF", is_edf)
            .with("ROUND_ROBIN", is_round_robin)
            .with("PREEMPTS", preempts)
    }

    fn with_locks(&self, system: Instance) -> Instance {
        let own = |transaction: &Transaction| match self.protocol.locks_database {
            true => 1,
            false => transaction.accesses().map(|access| access.most_rows() as usize).sum(),
        };
        let breaks_deadlocks = match self.graph.database.on_deadlock {
            OnDeadlock::Abort => true,
            OnDeadlock::Wait => false,
        };
        // An immediate compensation adds its locks to those of the transaction.
        let (locks, before_each) =
            self.allocate_records(|run| own(run) + run.compensations().map(own).max().unwrap_or(0));
        system
            .with("LOCKS", locks)
            .with("LOCKS_BEFORE_JOB", before_each)
            .with("BUSY_MILLISECONDS", self.graph.busy_milliseconds())
            .with("READ_COMMITTED", Level::ReadCommitted as usize)
            .with("REPEATABLE_READ", Level::RepeatableRead as usize)
            .with("SERIALIZABLE", Level::Serializable as usize)
            .with("BREAKS_DEADLOCKS", breaks_deadlocks)
            .with("DEADLOCK", self.property(&Event::Deadlock))
    }

    fn actor_of_each_job(&self) -> impl Iterator<Item = &Actor> {
        self.workers.iter().map(|(actor, _)| &self.graph.actors[*actor])
    }

    /// Gives each job the most records that one of its transactions `needs`. Returns how many that makes, and for each
    /// job from 0 how many the earlier ones have.
    fn allocate_records(&self, needs: impl Fn(&Transaction) -> usize) -> (usize, Expr) {
        let mut total = 0;
        let mut before_each = vec![0];
        for actor in self.actor_of_each_job() {
            before_each.push(total);
            total += actor.transactions.iter().map(&needs).max().unwrap_or(0);
        }
        (total, list(before_each))
    }

    /// Returns the transaction's priority in the network. Only fixed-priority scheduling uses the one in the spec.
    fn priority(&self, transaction: &Transaction) -> i64 {
        match self.graph.database.scheduling {
            Scheduling::FixedPriority => transaction.priority,
            Scheduling::Edf | Scheduling::RoundRobin | Scheduling::Fifo => 0,
        }
    }

    fn number(&mut self, kind: &str, names: &[Spanned<String>]) -> Numbering {
        let mut numbering = Numbering::default();
        for name in names {
            numbering.next(self.names.fresh(&format!("{kind}_{}", name.value)));
        }
        numbering
    }

    fn property(&self, event: &Event) -> Argument {
        Argument::Property(self.properties.get_index_of(event))
    }

    fn automaton(&mut self, pattern: &'static str, name: &str, role: String, origin: Span) -> Instance {
        Instance::automaton(pattern, self.names.fresh(name), role, origin)
    }
}

/// Returns the kin of the automata that stand for one part of the spec, which is `what` it is and has this name.
fn part_of_spec(what: &str, name: &str) -> Kin {
    Kin::Part(Identifiers::spelling(name), format!("The {what} {name}."))
}

/// Makes UPPAAL identifiers out of the user's names.
struct Identifiers(Names);

impl Identifiers {
    fn fresh(&mut self, wish: &str) -> Name {
        self.0.fresh(&Self::spelling(wish))
    }

    fn spelling(wish: &str) -> Name {
        let ascii = deunicode::deunicode(wish);
        let words: Vec<_> =
            ascii.split(|char: char| !char.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let mut name = words.join("_");
        name.truncate(MAX_NAME_LENGTH);
        if !name.starts_with(|char: char| char.is_ascii_alphabetic()) {
            name.insert(0, 'N');
        }
        name.into()
    }
}

/// Constants that are each defined by the one before, so that one more of them changes few lines of the model.
#[derive(Default)]
struct Numbering(Vec<(Name, Expr)>);

impl Numbering {
    fn next(&mut self, name: Name) -> Expr {
        self.skip(name, 1)
    }

    fn skip(&mut self, name: Name, distance: i64) -> Expr {
        self.0.push((name, plus(self.last(), distance)));
        self.last()
    }

    fn last(&self) -> Expr {
        self.0.last().map_or(Expr::Int(0), |(name, _)| Expr::Name(name.clone()))
    }

    fn name(&self, position: usize) -> Expr {
        Expr::Name(self.0[position].0.clone())
    }

    fn names(&self) -> Vec<Expr> {
        self.0.iter().map(|(name, _)| Expr::Name(name.clone())).collect()
    }
}

fn declare(heading: &str, constants: Vec<(Name, Expr)>) -> impl Iterator<Item = Instance> {
    let mut heading = Some(heading.into());
    constants.into_iter().map(move |(name, value)| {
        let constant = Instance { role: heading.take().unwrap_or_default(), ..Instance::new("constant") };
        constant.with("NAME", Expr::Name(name)).with("VALUE", value)
    })
}

fn plus(base: Expr, amount: i64) -> Expr {
    base.binary(if amount < 0 { Operator::Subtract } else { Operator::Add }, Expr::Int(amount.abs()))
}
