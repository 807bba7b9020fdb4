//! One run, event by event. Times are in seconds, or in the spec's own unit if it names none.

mod chronicle;

use std::ops::RangeInclusive;

use serde::Serialize;
use utran_graph::{Item, as_f64};
use utran_source::{Code, Diagnostic, normalized};

pub(crate) use self::chronicle::Chronicle;
use crate::history::OPEN;
use crate::narrator::{Narrator, Rerun, Source, replay_of};
use crate::parameterized::open_numbers;
use crate::proof::Searchable;
use crate::quantity::Quantity;
use crate::{Check, Error, Spec};

/// More than any counterexample needs. The limits of a spec have been checked for three.
const MAX_COPIES: usize = 20;

/// Which run [`Spec::simulate`] makes, and what it keeps of it.
///
/// ```
/// let spec = utran::Spec::parse("transaction T { period 10  begin  compute takes 2  commit }")?;
/// let timeline = spec.simulate(&utran::Simulation::new().to("15"))?;
/// let commits = timeline.events.iter().filter(|event| event.kind == "commit");
/// assert_eq!(Vec::from_iter(commits.map(|event| event.time)), [2.0, 12.0]);
/// # Ok::<(), utran::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Simulation {
    seed: u64,
    run: u64,
    counterexample: Option<String>,
    copies: Vec<(String, usize)>,
    window: [Option<String>; 2],
    actors: Vec<String>,
    items: Vec<String>,
}

/// A part of one run.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Timeline {
    /// That of the check, or simulation, that has this run.
    pub seed: u64,
    /// Counts from 1.
    pub run: u64,
    /// The id of the property, if a search has found this run for it. The seed and the run are 0 then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<String>,
    /// False if nothing in the design is about time. Then the times say no more than the order does.
    #[serde(rename = "timed")]
    pub is_timed: bool,
    /// Where the part starts.
    pub from: f64,
    /// Where it ends.
    pub to: f64,
    /// In their order.
    pub events: Vec<Event>,
    /// What each job did in between, and then the locks that were held. They are cut to the part.
    pub stretches: Vec<Stretch>,
}

/// Something that happens at one instant.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// From the start of the run.
    pub time: f64,
    /// Such as `release`, `read` or `violation`. The manual lists them, and later versions may add some.
    pub kind: &'static str,
    /// As in the spec. It can be an object, or `environment`.
    pub actor: Option<String>,
    /// `T[2]#3` is the third job of the second copy of `T`.
    pub job: Option<String>,
    /// Such as `cell[33]`.
    pub item: Option<String>,
    /// For a `violation`, the id of the property whose event this run shows here for the first time.
    pub property: Option<String>,
    /// What follows the job's name in a sentence. Its wording may change.
    pub text: String,
    /// In [`Spec::to_text`], from 1.
    pub line: Option<usize>,
    /// For what an object or the environment does: the message, state, assignment or note that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// The object that a message is sent to, or the actor that is run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
}

/// A time in which a job does one thing, or holds a lock.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stretch {
    /// Its start.
    pub from: f64,
    /// Its end.
    pub to: f64,
    /// Such as `running`, `blocked` or `shared_lock`. The manual lists them, and later versions may add some.
    pub kind: &'static str,
    /// As in the spec.
    pub actor: String,
    /// As in an [`Event`].
    pub job: String,
    /// When the job's deadline is.
    pub deadline: Option<f64>,
    /// The CPU that its actor is pinned to.
    pub cpu: Option<i64>,
    /// What is locked, or waited for.
    pub item: Option<String>,
    /// Its wording may change.
    pub text: String,
    /// In [`Spec::to_text`], from 1.
    pub line: Option<usize>,
}

/// What a timeline keeps.
pub(crate) struct Selection<'a> {
    pub window: RangeInclusive<f64>,
    pub has_job: &'a dyn Fn(usize) -> bool,
    pub has_object: &'a dyn Fn(&str) -> bool,
    pub has_item: &'a dyn Fn(Option<Item>) -> bool,
}

impl Event {
    pub(crate) fn new(time: f64, kind: &'static str, text: String) -> Self {
        let (actor, job, item, property, line, subject, to) = Default::default();
        Self { time, kind, actor, job, item, property, text, line, subject, to }
    }
}

impl Simulation {
    /// The whole of the first run with the seed 1.
    pub fn new() -> Self {
        let (counterexample, copies, window, actors, items) = Default::default();
        Self { seed: 1, run: 1, counterexample, copies, window, actors, items }
    }

    /// That of the check whose run is wanted.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Which of its runs, counting from 1.
    pub fn run(self, run: u64) -> Self {
        Self { run, ..self }
    }

    /// In place of a simulated run, that which a search finds for the property with this id. It searches again.
    pub fn counterexample(self, id: impl Into<String>) -> Self {
        Self { counterexample: Some(normalized(&id.into())), ..self }
    }

    /// Gives an actor with `copies any` this many, in place of three.
    pub fn copies(mut self, actor: impl Into<String>, count: usize) -> Self {
        self.copies.push((normalized(&actor.into()), count));
        self
    }

    /// Leaves out what is earlier. It is written as in a spec: `20ms`.
    pub fn from(mut self, time: impl Into<String>) -> Self {
        self.window[0] = Some(time.into());
        self
    }

    /// Leaves out what is later. Unlike a shorter horizon, that does not change the run.
    pub fn to(mut self, time: impl Into<String>) -> Self {
        self.window[1] = Some(time.into());
        self
    }

    /// Keeps only the actors and objects that are named so.
    pub fn actor(mut self, name: impl Into<String>) -> Self {
        self.actors.push(normalized(&name.into()));
        self
    }

    /// Keeps only what is about the items that are named so: `level`, `cell[3]`, or `cell` for all its rows.
    pub fn item(mut self, name: impl Into<String>) -> Self {
        self.items.push(normalized(&name.into()));
        self
    }
}

impl Default for Simulation {
    fn default() -> Self {
        Self::new()
    }
}

impl Spec {
    /// Makes one run, the very one that a check with that seed makes under that number, or else a counterexample.
    pub fn simulate(&self, simulation: &Simulation) -> Result<Timeline, Error> {
        let open = open_numbers(&self.graph);
        let is_wrong = |(actor, count): &&(String, usize)| {
            !(1..=MAX_COPIES).contains(count) || !open.iter().any(|(name, _)| name == actor)
        };
        if let Some((actor, count)) = simulation.copies.iter().find(is_wrong) {
            let hint = format!("an actor with `copies any` can have 1 to {MAX_COPIES} here");
            return Err(Error::plain(Code::Usage, format!("there cannot be {count} of `{actor}`"), hint));
        }
        self.with_numbers(&simulation.copies).simulate_as_it_is(simulation)
    }

    fn simulate_as_it_is(&self, simulation: &Simulation) -> Result<Timeline, Error> {
        let Simulation { seed, run, counterexample, window, actors, items, .. } = simulation;
        let graph = &*self.graph;
        let copies = graph
            .actors
            .iter()
            .map(|actor| (actor.name.as_str(), (actor.copies > 1).then_some(1..=actor.copies as i64)));
        let objects = graph.controllers.classes.iter().flat_map(|class| &class.objects);
        self.ensure_known("actor", actors, copies.chain(objects.map(|object| (object.name.as_str(), None))))?;
        self.ensure_known(
            "item",
            items,
            graph.data.iter().map(|data| (data.name.as_str(), data.is_array.then(|| data.rows.clone()))),
        )?;
        let [from, to] = window.each_ref().map(|time| time.as_deref().map(|time| self.instant(time)).transpose());
        let window = from?.unwrap_or(0.0)..=to?.unwrap_or(OPEN);
        if *run == 0 || window.is_empty() {
            return Err(Error::plain(
                Code::Usage,
                "there is no such part of a run",
                "runs count from 1, and `from` comes before `to`",
            ));
        }
        let found;
        let (replay, narrator, source) = if let Some(id) = counterexample {
            let searchable = Searchable::for_examples(self)?;
            found = searchable.counterexample(id, &mut Check::new())?;
            (replay_of(&found), Narrator::new(self, searchable.parts), Source::Counterexample(id, &found))
        } else {
            let rerun = Rerun::new(self)?;
            (
                rerun.replay(*seed, *run, *window.end(), u64::MAX)?,
                rerun.narrator,
                Source::Run { seed: *seed, run: *run },
            )
        };
        if !replay.is_complete {
            let message = format!("the run has too many events to keep, by time {}", narrator.time(replay.end));
            return Err(Error::plain(Code::Limit, message, "end it before that with `--to`"));
        }
        let history = narrator.history(&replay, None);
        if *window.start() > history.end {
            return Err(Error::plain(
                Code::Usage,
                format!("the run ends at {}", narrator.time(replay.end)),
                "start before that",
            ));
        }
        let is_wanted = |job: usize| {
            actors.contains(&graph.actors[history.jobs[job].actor].name) || actors.contains(&history.copy_name(job))
        };
        let has_job = |job: usize| actors.is_empty() || is_wanted(job);
        let is_named =
            |item: Item| items.contains(&graph.data[item.data].name) || items.contains(&graph.item_name(item));
        let has_item = |item: Option<Item>| items.is_empty() || item.is_some_and(is_named);
        let has_object = |name: &str| items.is_empty() && (actors.is_empty() || actors.iter().any(|it| it == name));
        let selection = Selection { window, has_job: &has_job, has_object: &has_object, has_item: &has_item };
        Ok(narrator.timeline(&history, &replay, source, &selection))
    }

    /// Each of the `known` may come with the numbers that can follow it in square brackets.
    fn ensure_known<'a>(
        &self,
        what: &str,
        names: &[String],
        known: impl Iterator<Item = (&'a str, Option<RangeInclusive<i64>>)> + Clone,
    ) -> Result<(), Error> {
        let is_known = |name: &str| {
            let index = |whole: &str| name.strip_prefix(whole)?.strip_prefix('[')?.strip_suffix(']')?.parse().ok();
            known.clone().any(|(whole, numbers)| {
                whole == name || numbers.zip(index(whole)).is_some_and(|(numbers, n)| numbers.contains(&n))
            })
        };
        let Some(name) = names.iter().find(|name| !is_known(name)) else { return Ok(()) };
        let error = Diagnostic::unknown(
            what,
            name,
            None,
            known.map(|(whole, _)| whole),
            "the spec has none of that name and number",
        );
        Err(Error::new(vec![error], &self.sources))
    }

    pub(crate) fn instant(&self, text: &str) -> Result<f64, Error> {
        let Quantity { value, has_unit } = Quantity::parse(text)?;
        if has_unit != self.graph.has_units && value != 0.into() {
            let hint = if has_unit { "the spec's times have none" } else { "the spec's times have one, like `5ms`" };
            return Err(Error::plain(
                Code::Unit,
                format!("`{text}` has {} unit", if has_unit { "a" } else { "no" }),
                hint,
            ));
        }
        Ok(as_f64(value))
    }
}
