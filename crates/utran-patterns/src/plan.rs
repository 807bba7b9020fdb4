//! Chooses a pattern, and its arguments, for each part of the graph.

mod actor;
mod forbid;
mod versions;
mod work_unit;

use utran_automata::{Expr, Name, Names, Operator};
use utran_graph::{Action, Actor, Event, Graph, Item, OnDeadlock, Properties};
use utran_source::{Diagnostic, Span};

use self::versions::Versions;
use crate::instance::{Argument, Instance, chain, list};
use crate::timescale::Timescale;

const MAX_NAME_LENGTH: usize = 60;

pub fn system(
    graph: &Graph,
    properties: &Properties,
    timescale: &Timescale,
    names: Names,
) -> Result<Instance, Diagnostic> {
    let mut plan = Plan {
        graph,
        properties,
        timescale,
        names: Identifiers(names),
        jobs: Numbering::default(),
        units: Numbering::default(),
        watches: Numbering::default(),
        items: Numbering::default(),
        row_zero: Vec::new(),
        cast: Vec::new(),
        locks_before: vec![0, 0],
        versions: Versions::default(),
        notifications: 0,
    };
    plan.system()
}

struct Plan<'a> {
    graph: &'a Graph,
    properties: &'a Properties,
    timescale: &'a Timescale,
    names: Identifiers,
    jobs: Numbering,
    units: Numbering,
    watches: Numbering,
    items: Numbering,
    /// For each declaration of data, the number that its row 0 has, or would have.
    row_zero: Vec<Expr>,
    /// Every job so far, with the position of its actor.
    cast: Vec<(usize, Expr)>,
    /// For each job from 0, and one more, how many lock records the earlier ones have.
    locks_before: Vec<usize>,
    versions: Versions,
    notifications: usize,
}

impl Plan<'_> {
    fn system(&mut self) -> Result<Instance, Diagnostic> {
        let graph = self.graph;
        let time_units =
            self.timescale.units().map(|(name, ticks)| constant(self.names.fresh(name), Expr::Int(ticks as i64)));
        let time_units: Vec<_> = time_units.collect();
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
        let (versions, data_observers) = self.finish_versions()?;

        let work_units = || graph.actors.iter().flat_map(Actor::work_units);
        let is_skewed = |action: &Action| matches!(action, Action::Pick(pick) if pick.skew != 0.into());
        let numberings = [&self.jobs, &self.units, &self.watches, &self.items];
        Ok(Instance::new("system")
            .with(
                "CONSTANTS",
                chain(time_units.into_iter().chain(numberings.into_iter().flat_map(|all| all.constants.clone()))),
            )
            .with("JOBS", self.jobs.last())
            .with("UNITS", self.units.last())
            .with("WATCHES", self.watches.last())
            .with("ITEMS", graph.data.last().map_or(Expr::Int(0), |last| plus(self.items.last(), *last.rows.end())))
            .with("TOP_PRIORITY", work_units().map(|unit| unit.priority.abs()).max().unwrap_or(0))
            .with("SKEWED", work_units().flat_map(|unit| unit.all_steps()).any(|step| is_skewed(&step.value)))
            .with("DECLARED", chain(versions.into_iter().chain(notifications)))
            .with("MANAGERS", chain(self.managers()))
            .with("ACTORS", chain(actors))
            .with("OBSERVERS", chain(forbids.into_iter().chain(data_observers))))
    }

    fn managers(&mut self) -> [Instance; 3] {
        let (database, jobs) = (&self.graph.database, self.cast.len() as i64);
        let manager = |pattern| Instance::new(pattern).with("JOBS", self.jobs.last());
        let (locks, before_each) = (self.locks_before[self.cast.len() + 1], &self.locks_before[..=self.cast.len()]);
        [
            manager("scheduler").with("CPUS", database.cpus.unwrap_or(jobs).min(jobs)),
            manager("atomicity_manager"),
            manager("concurrency_control")
                .with("LOCKS", locks)
                .with("LOCKS_BEFORE_JOB", list(before_each.iter().copied()))
                .with("BREAKS_DEADLOCKS", database.on_deadlock == OnDeadlock::Abort)
                .with("DEADLOCK", self.property(&Event::Deadlock)),
        ]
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
