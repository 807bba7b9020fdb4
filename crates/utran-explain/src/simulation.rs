//! Makes one run of a design, and chooses the part of it to show.

use std::ops::RangeInclusive;

use utran_design::Design;
use utran_graph::Item;
use utran_methods::exhaustive::SearchedModel;
use utran_methods::worst_case::{Fitted, KeptRun};
use utran_sim::Check;
use utran_source::public::Error;
use utran_source::{Code, Diagnostic, normalized};

use crate::decoder::{RunSource, TraceDecoder};
use crate::history::OPEN;
use crate::replay::{Replayer, replay_of};
use crate::steered::ScriptPlayer;
use crate::timeline::Timeline;
use crate::timeline_builder::Selection;

/// No counterexample needs this many copies. The limits of a spec have been checked for three.
const MAX_COPIES: usize = 20;

/// A `Simulation` says which run `Spec::simulate` makes, and what its timeline keeps of it.
#[derive(Debug, Clone)]
#[must_use]
pub struct Simulation {
    seed: u64,
    run: u64,
    counterexample: Option<String>,
    kept: Option<KeptRun>,
    copies: Vec<(String, usize)>,
    window: [Option<String>; 2],
    actors: Vec<String>,
    items: Vec<String>,
}

impl Simulation {
    /// Asks for the whole of the first run with the seed 1.
    pub fn new() -> Self {
        Self {
            seed: 1,
            run: 1,
            counterexample: None,
            kept: None,
            copies: Vec::new(),
            window: [None, None],
            actors: Vec::new(),
            items: Vec::new(),
        }
    }

    /// Sets the seed. Give that of a check to see one of its runs.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Chooses the run by its number among those with the seed. Runs count from 1.
    pub fn run(self, run: u64) -> Self {
        Self { run, ..self }
    }

    /// Asks for the counterexample of the property with this id, in place of a simulated run. The search for it is made
    /// again.
    pub fn counterexample(self, id: impl Into<String>) -> Self {
        Self { counterexample: Some(normalized(&id.into())), ..self }
    }

    /// Asks for a kept run, in place of any other. It goes on a little beyond what it was kept for.
    pub fn replay(self, run: KeptRun) -> Self {
        Self { kept: Some(run), ..self }
    }

    /// Gives an actor with `copies any` this many copies, in place of three.
    pub fn copies(mut self, actor: impl Into<String>, count: usize) -> Self {
        self.copies.push((normalized(&actor.into()), count));
        self
    }

    /// Leaves out what happens before this time, which is written as in a spec: `20ms`.
    pub fn from(mut self, time: impl Into<String>) -> Self {
        self.window[0] = Some(time.into());
        self
    }

    /// Leaves out what happens after this time. Unlike a shorter horizon, that does not change the run.
    pub fn to(mut self, time: impl Into<String>) -> Self {
        self.window[1] = Some(time.into());
        self
    }

    /// Keeps only the events of the actor or object with this name. Each further call keeps one more.
    pub fn actor(mut self, name: impl Into<String>) -> Self {
        self.actors.push(normalized(&name.into()));
        self
    }

    /// Keeps only what is about the item with this name: `level`, `cell[3]`, or `cell` for all its rows. Each further
    /// call keeps one more.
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

/// Makes one run, the very one that a check with that seed makes under that number, a counterexample or a kept run.
pub fn simulate(design: &Design, simulation: &Simulation) -> Result<Timeline, Error> {
    let open = design.assumed_copies();
    let is_wrong = |(actor, count): &&(String, usize)| {
        !(1..=MAX_COPIES).contains(count) || !open.iter().any(|(name, _)| name == actor)
    };
    if let Some((actor, count)) = simulation.copies.iter().find(is_wrong) {
        let hint = format!("an actor with `copies any` can have 1 to {MAX_COPIES} here");
        return Err(Error::plain(Code::Usage, format!("there cannot be {count} of `{actor}`"), hint));
    }
    simulate_resized(&design.with_copies_of(&simulation.copies), simulation)
}

fn simulate_resized(design: &Design, simulation: &Simulation) -> Result<Timeline, Error> {
    let Simulation { seed, run, counterexample, kept, window, actors, items, .. } = simulation;
    let graph = &*design.graph;
    let copies = graph
        .actors
        .iter()
        .map(|actor| (actor.name.as_str(), Vec::from_iter((actor.copies > 1).then_some(1..=actor.copies as i64))));
    let objects = graph.controllers.classes.iter().flat_map(|class| &class.objects);
    ensure_known(design, "actor", actors, copies.chain(objects.map(|object| (object.name.as_str(), Vec::new()))))?;
    ensure_known(design, "item", items, graph.data.iter().map(|data| (data.name.as_str(), data.dimensions.clone())))?;
    let [from, to] = window.each_ref().map(|time| time.as_deref().map(|time| design.parse_time(time)).transpose());
    let window = from?.unwrap_or(0.0)..=to?.unwrap_or(OPEN);
    if *run == 0 || window.is_empty() {
        return Err(Error::plain(
            Code::Usage,
            "there is no such part of a run",
            "runs count from 1, and `from` comes before `to`",
        ));
    }
    let found;
    let mut misfits = Vec::new();
    let (replay, decoder, source) = if let Some(kept) = kept {
        let player = ScriptPlayer::new(design)?;
        let model = &player.model;
        let Fitted { script, until, misfits: of_times, .. } = model.fit(kept)?;
        let end = if *window.end() == OPEN { model.end_of_aftermath(until) } else { model.on_clocks(*window.end()) };
        let (replay, draws) = player.play(&script, end, u64::MAX)?;
        misfits = [of_times, model.misfits_in(&script, &draws)].concat();
        (replay, player.decoder, RunSource::Steered(kept.shows()))
    } else if let Some(id) = counterexample {
        let searchable = SearchedModel::for_examples(design)?;
        found = searchable.counterexample(id, &mut Check::new())?;
        (replay_of(&found), TraceDecoder::new(design, searchable.parts), RunSource::Counterexample(id, &found))
    } else {
        let replayer = Replayer::new(design)?;
        (
            replayer.replay(*seed, *run, *window.end(), u64::MAX)?,
            replayer.decoder,
            RunSource::Run { seed: *seed, run: *run },
        )
    };
    if !replay.is_complete {
        let message = format!("the run has too many events to keep, by time {}", decoder.time(replay.end));
        return Err(Error::plain(Code::Limit, message, "end it before that with `--to`"));
    }
    let history = decoder.history(&replay, None);
    if *window.start() > history.end {
        return Err(Error::plain(
            Code::Usage,
            format!("the run ends at {}", decoder.time(replay.end)),
            "start before that",
        ));
    }
    let is_wanted = |job: usize| {
        actors.contains(&graph.actors[history.jobs[job].actor].name) || actors.contains(&history.copy_name(job))
    };
    let has_job = |job: usize| actors.is_empty() || is_wanted(job);
    let is_named = |item: Item| {
        graph.data.get(item.data).is_some_and(|data| items.contains(&data.name))
            || items.contains(&graph.item_name(item))
    };
    let has_item = |item: Option<Item>| items.is_empty() || item.is_some_and(is_named);
    let has_object = |name: &str| items.is_empty() && (actors.is_empty() || actors.iter().any(|it| it == name));
    let selection = Selection { window, has_job: &has_job, has_object: &has_object, has_item: &has_item };
    Ok(Timeline { misfits, ..decoder.timeline(&history, &replay, source, &selection) })
}

/// Fails unless each of the names is known. A known name may come with the numbers that can follow it in brackets.
fn ensure_known<'a>(
    design: &Design,
    what: &str,
    names: &[String],
    known: impl Iterator<Item = (&'a str, Vec<RangeInclusive<i64>>)> + Clone,
) -> Result<(), Error> {
    let is_known = |name: &str| {
        let key = |whole: &str| {
            let indices = name.strip_prefix(whole)?.strip_prefix('[')?.strip_suffix(']')?.split("][");
            indices.map(|index| index.parse().ok()).collect::<Option<Vec<i64>>>()
        };
        known.clone().any(|(whole, dimensions)| {
            let fits = |key: Vec<i64>| {
                key.len() == dimensions.len() && key.iter().zip(&dimensions).all(|(index, all)| all.contains(index))
            };
            whole == name || key(whole).is_some_and(fits)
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
    Err(design.error(error))
}
