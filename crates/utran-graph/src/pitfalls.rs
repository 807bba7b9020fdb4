//! Warnings about a design whose verdicts would lead to a wrong conclusion.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use utran_source::{Code, Diagnostic, Diagnostics, Span};

use crate::demand::Visits;
use crate::{Access, Action, Actor, Graph, Step, Time, Transaction, as_f64};

/// An actor is hardly released in a run that is shorter than this many of its gaps.
const FEW_GAPS: f64 = 3.0;

/// The system in one mode.
struct Regime<'a> {
    graph: &'a Graph,
    mode: usize,
    rates: Vec<f64>,
    visits: &'a [Visits<'a>],
}

/// Something that serves one step at a time, or several.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Server {
    AllCpus,
    Cpu(i64),
    Device(usize),
}

/// A step that writes, with its actor and how often it is taken in one unit of time.
type Refresh<'a> = (&'a Access, &'a Actor, f64);

impl Graph {
    pub(crate) fn warn_of_pitfalls(&self, diagnostics: &mut Diagnostics) {
        let short = self.actors.iter().filter_map(|actor| self.short_horizon(actor));
        short.chain(self.unrefreshed()).chain(self.underived()).for_each(|warning| diagnostics.push(warning));
        let visits: Vec<_> = self.actors.iter().map(Actor::visits).collect();
        for mode in 0..self.modes.len().max(1) {
            let regime = Regime { graph: self, mode, rates: self.release_rates(mode), visits: &visits };
            regime
                .overloads()
                .into_iter()
                .chain(regime.seldom_refreshed())
                .for_each(|warning| diagnostics.push(warning));
        }
    }

    fn short_horizon(&self, actor @ Actor { name, span, deadline, .. }: &Actor) -> Option<Diagnostic> {
        let (horizon, first) = (self.horizon(as_f64)?, as_f64(actor.offset()?.shortest()));
        let judged = horizon - first.max(as_f64(self.warmup()));
        let message = if exceeds(first, horizon) {
            format!("the horizon ends before `{name}` is first released, so nothing about it is checked")
        } else if deadline.is_some_and(|deadline| exceeds(first + as_f64(deadline), horizon)) {
            format!("the horizon ends before the first deadline of `{name}`, so no late job is seen")
        } else if exceeds(FEW_GAPS * actor.gap()?.mean(as_f64), judged) {
            let part = if self.checks.warmup.is_some() { "a run after its warm-up" } else { "a run" };
            format!("`{name}` is hardly released: {part} is shorter than {FEW_GAPS} of its gaps between releases")
        } else {
            return None;
        };
        Some(Diagnostic::warning(Code::Horizon, *span, message, "set a longer one with `check { horizon … }`"))
    }

    fn work_units(&self) -> impl Iterator<Item = &Transaction> {
        self.actors.iter().flat_map(Actor::work_units)
    }

    fn unrefreshed(&self) -> impl Iterator<Item = Diagnostic> {
        let written: HashSet<_> = self.work_units().flat_map(Transaction::writes).map(|write| write.data).collect();
        let steps = self.work_units().flat_map(Transaction::all_steps);
        let judged: HashSet<_> = steps.filter_map(judged_read).map(|(read, _)| read.data).collect();
        let ageing = self.data.iter().enumerate().filter(move |(position, data)| {
            (data.valid_for.is_some() || judged.contains(position)) && !written.contains(position)
        });
        ageing.map(|(_, data)| {
            let message = format!("`{}` has a `valid_for`, but nothing ever writes it", data.name);
            Diagnostic::warning(Code::Refresh, data.span, message, "add the transaction that refreshes it")
        })
    }

    /// Such a version counts as new, which is what `from` was written to prevent.
    fn underived(&self) -> impl Iterator<Item = Diagnostic> {
        self.work_units().flat_map(move |unit| {
            let mut reads = Vec::new();
            unit.all_steps().filter_map(move |step| {
                reads.extend(step.value.read());
                let data = &self.data[step.value.write()?.data];
                let is_read = |input: &Access| reads.iter().rev().any(|read| read.overlaps(input));
                (!data.inputs.is_empty() && !data.inputs.iter().any(is_read)).then(|| {
                    let message =
                        format!("`{}` is written before any of its inputs is read, so it counts as new", data.name);
                    Diagnostic::warning(Code::Refresh, step.span, message, "read them earlier in the same transaction")
                })
            })
        })
    }
}

impl<'a> Regime<'a> {
    /// Each with its actor, and how often it is taken in one unit of time.
    fn steps(&self) -> impl Iterator<Item = (&'a Step, &'a Actor, f64)> {
        let actors = self.graph.actors.iter().zip(self.visits).zip(&self.rates);
        actors.flat_map(|((actor, visits), rate)| visits.iter().map(move |&(step, times)| (step, actor, times * rate)))
    }

    fn in_this_mode(&self) -> String {
        self.graph.modes.get(self.mode).map(|mode| format!("in the mode `{}`, ", mode.value)).unwrap_or_default()
    }

    fn overloads(&self) -> Vec<Diagnostic> {
        let mut loads = BTreeMap::<Server, BTreeMap<Span, f64>>::new();
        for (Step { value: action, .. }, actor, rate) in self.steps() {
            let on_cpu = action.duration().filter(|_| !matches!(action, Action::Delay(_)));
            let on_cpu = on_cpu.map(|time| (actor.cpu.map_or(Server::AllCpus, Server::Cpu), time));
            let on_device = action.wait().and_then(|wait| Some((Server::Device(wait.device?), &wait.time)));
            for (server, time) in on_cpu.into_iter().chain(on_device) {
                *loads.entry(server).or_default().entry(actor.span).or_default() += rate * time.mean(as_f64);
            }
        }
        let overload = |(server, by_actor): (Server, BTreeMap<Span, f64>)| {
            let (capacity, name) = match server {
                Server::AllCpus if self.graph.database.cpus? == 1 => (1, "the CPU".into()),
                Server::AllCpus => self.graph.database.cpus.map(|cpus| (cpus, format!("the {cpus} CPUs")))?,
                Server::Cpu(number) => (1, format!("CPU {number}")),
                Server::Device(position) => (1, format!("`{}`", self.graph.devices[position].value)),
            };
            let load = by_actor.values().sum::<f64>() / capacity as f64;
            let (heaviest, _) = by_actor.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
            let percent = (load * 100.0 - 1e-9).ceil();
            let message = format!("{}the actors need {percent}% of {name}, and this one most", self.in_this_mode());
            let hint = "work piles up or is shed, so the verdicts depend on the horizon: lower the load";
            exceeds(load, 1.0).then(|| Diagnostic::warning(Code::Overload, heaviest, message, hint))
        };
        loads.into_iter().filter_map(overload).collect()
    }

    fn seldom_refreshed(&self) -> Vec<Diagnostic> {
        let mut refreshes = vec![Vec::new(); self.graph.data.len()];
        for (step, actor, rate) in self.steps() {
            step.value.write().into_iter().for_each(|write| refreshes[write.data].push((write, actor, rate)));
        }
        let (mut known, mut warnings) = (BTreeSet::new(), Vec::new());
        for (step, reader, rate) in self.steps().filter(|(_, reader, _)| reader.is_released_in(self.mode)) {
            let Some((read, limit)) = judged_read(step) else { continue };
            let mut pending = vec![read];
            while let Some(needed) = pending.pop() {
                if known.insert((reader.span, needed.data, *needed.rows.start(), *needed.rows.end(), limit)) {
                    let writes = &refreshes[needed.data];
                    // Where neither side repeats, it all depends on when each comes.
                    if rate > 0.0 || writes.iter().any(|(.., rate)| *rate > 0.0) {
                        warnings.extend(self.too_seldom(needed, writes, reader, (read, limit)));
                    }
                    let is_used = |input: &&Access| {
                        let mut reads =
                            writes.iter().flat_map(|(_, writer, _)| writer.work_units()).flat_map(Transaction::reads);
                        reads.any(|read| read.overlaps(input))
                    };
                    pending.extend(self.graph.data[needed.data].inputs.iter().filter(is_used));
                }
            }
        }
        warnings
    }

    /// `needed` is what `reader` reads under a limit, or an input of that.
    fn too_seldom(
        &self,
        needed: &Access,
        writes: &[Refresh],
        reader: &Actor,
        (read, limit): (&Access, Time),
    ) -> Option<Diagnostic> {
        let mut writes_a_row = 0.0;
        for (write, writer, rate) in writes.iter().filter(|(write, ..)| write.overlaps(needed)) {
            // A reader that its writer sets off may well find it fresh each time.
            if self.graph.lineage(reader).any(|leader| leader.span == writer.span) {
                return None;
            }
            let shared = write.rows.end().min(needed.rows.end()) - write.rows.start().max(needed.rows.start()) + 1;
            writes_a_row += rate * shared as f64 / write.row_count() as f64 / needed.row_count() as f64;
        }
        let [data, judged] = [needed, read].map(|access| &self.graph.data[access.data]);
        let (name, mode) = (&data.name, self.in_this_mode());
        let subject =
            if data.is_array { format!("the rows of `{name}` that are read are") } else { format!("`{name}` is") };
        let how_often =
            if writes_a_row > 0.0 { "refreshed too seldom" } else { "not refreshed again and again, as needed" };
        let purpose = if needed.data == read.data {
            "to stay fresh".into()
        } else {
            format!("for `{}` to stay fresh", judged.name)
        };
        let hint = format!(
            "write it at least once in each `valid_for`, or release `{}` `after` its writer commits",
            reader.name
        );
        exceeds(1.0, writes_a_row * as_f64(limit)).then(|| {
            Diagnostic::warning(Code::Refresh, data.span, format!("{mode}{subject} {how_often} {purpose}"), hint)
        })
    }
}

fn judged_read(step: &Step) -> Option<(&Access, Time)> {
    if let Action::Read { access, valid_for, .. } = &step.value { Some((access, (*valid_for)?)) } else { None }
}

/// By more than rounding can explain.
fn exceeds(amount: f64, limit: f64) -> bool {
    amount > limit * (1.0 + 1e-12)
}
