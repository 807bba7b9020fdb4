//! The warnings about data that cannot stay fresh.

use std::collections::{BTreeSet, HashSet};

use num_traits::Zero;
use utran_source::{Code, Diagnostic};

use super::{SteadyState, exceeds};
use crate::{Access, Actor, DataId, Graph, Releases, Step, TiVec, Time, Transaction, as_f64};

/// A step that writes, with its actor and how often it is taken in one unit of time.
type Refresh<'a> = (&'a Step, &'a Actor, f64);

/// A read that needs a version no older than `limit`.
#[derive(Clone, Copy)]
struct LimitedRead<'a> {
    reader: &'a Actor,
    step: &'a Step,
    read: &'a Access,
    limit: Time,
}

impl Graph {
    pub(super) fn unrefreshed(&self) -> impl Iterator<Item = Diagnostic> {
        let written: HashSet<_> = self.work_units().flat_map(Transaction::renewals).map(|write| write.data).collect();
        let steps = self.work_units().flat_map(Transaction::all_steps);
        let judged: HashSet<_> =
            steps.filter_map(|step| step.value.limited_read()).map(|(read, _)| read.data).collect();
        let ageing = self
            .data
            .iter_enumerated()
            .filter(move |(id, data)| (data.valid_for.is_some() || judged.contains(id)) && !written.contains(id));
        ageing.map(|(_, data)| {
            let message = format!("`{}` has a `valid_for`, but nothing ever writes it", data.name);
            Diagnostic::warning(Code::Refresh, data.span, message, "add the transaction that refreshes it")
        })
    }

    /// Warns of each derived item that is written before any of its inputs is read. Such a version counts as new, which
    /// is what `from` was written to prevent.
    pub(super) fn written_before_inputs(&self) -> impl Iterator<Item = Diagnostic> {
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

impl SteadyState<'_> {
    pub(super) fn seldom_refreshed(&self) -> Vec<Diagnostic> {
        let mut refreshes = TiVec::<DataId, _>::from(vec![Vec::new(); self.graph.data.len()]);
        for refresh @ (step, ..) in self.steps() {
            step.value.renewed().into_iter().for_each(|write| refreshes[write.data].push(refresh));
        }
        let mut known = BTreeSet::new();
        let mut warnings = Vec::new();
        for (step, reader, rate) in self.steps().filter(|(_, reader, _)| reader.is_released_in(self.mode)) {
            let Some((read, limit)) = step.value.limited_read() else { continue };
            // A probe leads to a refresh whenever one is needed, and the read after that is known by then.
            let is_a_probe = step.value.operation().is_some_and(|it| it.is_a_probe);
            let mut pending = vec![read];
            while let Some(needed) = pending.pop() {
                if !known.insert((reader.span, needed.data, *needed.rows.start(), *needed.rows.end(), limit))
                    || is_a_probe
                {
                    continue;
                }
                let writes = &refreshes[needed.data];
                // Where neither side repeats, it all depends on when each comes.
                if rate > 0.0 || writes.iter().any(|(.., rate)| *rate > 0.0) {
                    warnings.extend(self.too_seldom(needed, writes, LimitedRead { reader, step, read, limit }));
                }
                let is_used = |input: &&Access| {
                    let writers = writes.iter().flat_map(|(_, writer, _)| writer.work_units());
                    writers.flat_map(Transaction::reads).any(|read| read.overlaps(input))
                };
                pending.extend(self.graph.data[needed.data].inputs.iter().filter(is_used));
            }
        }
        warnings
    }

    /// Warns if `needed`, which is what is read or an input of that, is written too seldom to stay fresh.
    fn too_seldom(&self, needed: &Access, writes: &[Refresh], need: LimitedRead) -> Option<Diagnostic> {
        let mut writes_per_row = 0.0;
        for &(step, writer, rate) in writes {
            let Some(write) = step.value.renewed().filter(|write| write.overlaps(needed)) else { continue };
            // How often a machine runs it, only a run can tell.
            let is_requested = self.graph.lineage(writer).any(|actor| matches!(actor.releases, Releases::Requested));
            if is_requested || self.is_synchronised_with(step, writer, need) {
                return None;
            }
            let shared = write.rows.end().min(needed.rows.end()) - write.rows.start().max(needed.rows.start()) + 1;
            writes_per_row += rate * shared as f64 / write.row_count() as f64 / needed.row_count() as f64;
        }
        let [data, judged] = [needed, need.read].map(|access| &self.graph.data[access.data]);
        let name = &data.name;
        let mode = self.in_this_mode();
        let subject =
            if data.is_array() { format!("the rows of `{name}` that are read are") } else { format!("`{name}` is") };
        let purpose = if needed.data == need.read.data { String::new() } else { format!(" for `{}`", judged.name) };
        let message = match writes_per_row > 0.0 {
            true => format!("{mode}{subject} refreshed too seldom{purpose} to stay fresh"),
            false => {
                format!("{mode}{subject} written by nothing that repeats, which is too seldom{purpose} to stay fresh")
            }
        };
        let hint = format!(
            "write it at least once in each `valid_for`, or release `{}` `after` its writer commits",
            need.reader.name
        );
        exceeds(1.0, writes_per_row * as_f64(need.limit))
            .then(|| Diagnostic::warning(Code::Refresh, data.span, message, hint))
    }

    /// Returns whether each read comes soon after such a write by design, however seldom both are.
    fn is_synchronised_with(
        &self,
        write: &Step,
        writer: &Actor,
        LimitedRead { reader, step, limit, .. }: LimitedRead,
    ) -> bool {
        if reader.span == writer.span {
            let mut steps = reader.runs().flat_map(Transaction::all_steps);
            return steps
                .find(|first| [write.span, step.span].contains(&first.span))
                .is_none_or(|first| first.span == write.span);
        }
        let is_in_phase = reader.offset_and_period().zip(writer.offset_and_period()).is_some_and(
            |([read_at, often], [written_at, period])| {
                let lag = (read_at - written_at) % period;
                (often % period).is_zero() && lag > Time::zero() && lag <= limit
            },
        );
        is_in_phase || self.graph.lineage(reader).any(|leader| leader.span == writer.span)
    }
}
