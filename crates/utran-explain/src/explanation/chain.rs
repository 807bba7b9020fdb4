//! Explains a chain that is too slow, by the way of one sample.

use utran_graph::{Chain, ChainId, Latency, as_f64};
use utran_patterns::Holder;

use super::ExplanationBuilder;
use crate::history::{History, Relay};

/// The late job of a chain has at most this many components explained.
const MAX_COMPONENTS: usize = 3;

impl ExplanationBuilder<'_> {
    pub(super) fn late_chain(&mut self, id: ChainId, latency: Latency) -> Option<String> {
        let chain = &self.design.graph.chains[id];
        let limit = self.time(as_f64(chain.limit(latency)?));
        let name = &chain.name;
        Some(match latency {
            Latency::Age => {
                let age = self.old_output(id, chain)?;
                format!("an output of {name} rests on a sample that is {age} old, and {limit} is allowed")
            }
            Latency::Reaction => {
                self.slow_reaction(id, chain);
                format!("{name} has not reacted {limit} after a change")
            }
            Latency::Completion => {
                let job = self.unfinished_stage(id, chain)?;
                format!("{job} is not done {limit} after {name} has started")
            }
        })
    }

    /// Adds the way of the sample that the output rests on, and returns its age.
    fn old_output(&mut self, id: ChainId, chain: &Chain) -> Option<String> {
        let chains = &self.history.chains;
        let way = chains.way_to(chains.overdue?);
        let since = chains.dates_from(way.last()?);
        if way[0].sampled.is_none() {
            self.add_step(*chains.starts.get(&id)?, "the first sample is taken, but has yet to get through", None);
        }
        self.follow(self.history, chain, &way);
        let age = self.time(self.now - since);
        self.add_step(self.now, format!("that is an output, and it is {age} old"), Some(chain.span));
        Some(age)
    }

    /// Adds the way of the first sample that is newer than the last output, as far as the run is known.
    fn slow_reaction(&mut self, id: ChainId, chain: &Chain) {
        let (chains, later) = (&self.history.chains, &self.extended.chains);
        let last_output = chains.overdue.map(|relay| chains.relays[relay]);
        let since =
            last_output.map_or(chains.starts.get(&id).copied().unwrap_or_default(), |it| chains.dates_from(&it));
        let text = format!("{} has just taken a sample, so it misses what changes now", chain.stages[0].name);
        self.add_step(since, text, Some(chain.stages[0].span));
        let newer = later.relays.iter().enumerate().filter(|(_, it)| it.to.chain == id && it.sampled > Some(since));
        let progress = |relay: &Relay| (relay.to.stage, relay.to.holder as u8);
        let furthest = newer.rev().max_by_key(|(_, relay)| progress(relay));
        self.follow(self.extended, chain, &furthest.map(|(relay, _)| later.way_to(relay)).unwrap_or_default());
        match furthest.filter(|(_, relay)| relay.to.holder == Holder::Output) {
            Some((_, Relay { time, .. })) => {
                let text = format!("that is the first output to show the change, {} after it", self.time(time - since));
                self.add_step(*time, text, Some(chain.span));
            }
            None => self.add_step(self.now, "no output has shown the change yet", Some(chain.span)),
        }
        self.suggest(format!("let the actors of {} pass their data on in every job, and sooner", chain.name), &[]);
        self.sort_steps();
    }

    /// Adds the releases that have led to the chain's oldest unfinished job, and returns the name of that.
    fn unfinished_stage(&mut self, id: ChainId, chain: &Chain) -> Option<String> {
        let History { chains, jobs, .. } = self.history;
        let releases =
            chains.relays.iter().enumerate().filter(|(_, it)| it.to.chain == id && it.to.holder == Holder::Job);
        let unfinished = releases.filter(|(_, relay)| relay.job.is_some_and(|job| jobs[job].ended.is_none()));
        let (last, relay) =
            unfinished.rev().min_by(|a, b| chains.dates_from(a.1).total_cmp(&chains.dates_from(b.1)))?;
        let way = chains.way_to(last);
        let releases = Vec::from_iter(way.iter().filter(|relay| relay.to.holder == Holder::Job));
        let ends = releases.iter().skip(1).map(|next| next.time).chain([self.now]);
        let spans = Vec::from_iter(releases.iter().zip(ends).filter_map(|(it, end)| Some((it.job?, it.time..end))));
        for (relay, (job, _)) in releases.iter().zip(&spans) {
            let text = format!("{} is released", self.history.job_name(*job));
            self.add_step(relay.time, text, Some(chain.stages[relay.to.stage].span));
        }
        let (slowest, time) =
            spans.into_iter().max_by(|a, b| (a.1.end - a.1.start).total_cmp(&(b.1.end - b.1.start)))?;
        self.break_down_with_aborts(slowest, time, MAX_COMPONENTS);
        let name = self.history.job_name(relay.job?);
        self.add_step(self.now, format!("{name} is still not done"), None);
        Some(name)
    }

    /// Adds a step for each relay that users know of, and suggests a remedy for the longest wait between two.
    fn follow(&mut self, history: &History, chain: &Chain, way: &[Relay]) {
        let told = Vec::from_iter(way.iter().filter_map(|relay| Some((relay, describe(history, chain, relay)?))));
        for (relay, text) in &told {
            self.add_step(relay.time, text, relay.origin.or(Some(chain.stages[relay.to.stage].span)));
        }
        let waits = told.windows(2).map(|pair| (pair[1].0.time - pair[0].0.time, pair[0].0.to, pair[1].0.to));
        let Some((wait, from, to)) = waits.max_by(|a, b| a.0.total_cmp(&b.0)) else { return };
        let ([writer, reader], wait) = ([from, to].map(|it| &chain.stages[it.stage].name), self.time(wait));
        let advice = match from.stage == to.stage {
            true => format!("let {reader} pass its input on sooner: it keeps it for {wait}"),
            false => {
                format!("release {writer} and {reader} more often, or one just after the other: the data waits {wait}")
            }
        };
        self.suggest(advice, &[]);
    }
}

/// Says what the job of a relay does in it, unless that is mere bookkeeping.
fn describe(history: &History, chain: &Chain, relay: &Relay) -> Option<String> {
    let stage = &chain.stages[relay.to.stage];
    let [input, output] = [stage.input, stage.output].map(|item| item.map(|item| history.item_name(item)));
    let has_buffers = history.graph.actors[stage.actor].placement.logical_time.is_some();
    let is_private = history.legend.protocol.summary.has_private_writes();
    let deed = match (relay.to.holder, input, output) {
        (Holder::Job, ..) => "is released".into(),
        (Holder::Buffer, Some(input), _) => format!("copies {input} as it starts"),
        (Holder::Read, Some(input), _) if !has_buffers => format!("reads {input}"),
        (Holder::Written, _, Some(output)) if !has_buffers => format!("writes {output}"),
        (Holder::Committed, _, output) if !has_buffers && (is_private || output.is_none()) => "commits".into(),
        (Holder::Published, _, Some(output)) => format!("publishes {output}, as its logical execution time ends"),
        (Holder::Published, _, None) => "gets to the end of its logical execution time".into(),
        (Holder::Handed | Holder::Buffer | Holder::Read | Holder::Written | Holder::Committed | Holder::Output, ..) => {
            return None;
        }
    };
    let name = relay.job.map_or(stage.name.clone(), |job| history.job_name(job));
    Some(format!(
        "{name} {deed}{}",
        if relay.from.is_none() && relay.sampled.is_some() { ", which is the sample" } else { "" }
    ))
}
