//! The warning that the horizon is too short to show what an actor does.

use utran_source::{Code, Diagnostic};

use super::exceeds;
use crate::{Actor, Graph, Tolerance, as_f64};

/// An actor is hardly released in a run that is shorter than this many of its gaps.
const FEW_GAPS: f64 = 3.0;

impl Graph {
    pub(super) fn short_horizon(
        &self,
        actor @ Actor { name, span, deadline, .. }: &Actor,
        horizon: f64,
    ) -> Option<Diagnostic> {
        let head = self.lineage(actor).last()?;
        let first = as_f64(head.offset()?.shortest());
        let judged = horizon - first.max(as_f64(self.warmup()));
        let gaps = head.gap().map(|gap| judged / gap.mean(as_f64) * self.most_releases_for_one(actor));
        let part = if self.checks.warmup.is_some() { "a run after its warm-up" } else { "a run" };
        let needed = match actor.tolerance {
            Some(Tolerance::Window { jobs, .. }) => jobs as f64,
            Some(Tolerance::Share(share)) if !share.is_integer() => (1.0 / as_f64(-share + 1)).round(),
            Some(Tolerance::Share(_)) | None => 0.0,
        };
        let message = if exceeds(first, horizon) {
            format!("the horizon ends before `{name}` is first released, so nothing about it is checked")
        } else if deadline.is_some_and(|deadline| exceeds(first + as_f64(deadline), horizon)) {
            format!("the horizon ends before the first deadline of `{name}`, so no late job is seen")
        } else if exceeds(needed, gaps?) {
            format!("the deadline of `{name}` is about {needed} jobs or more, and {part} has fewer")
        } else if exceeds(FEW_GAPS, gaps?) {
            format!("`{name}` is hardly released: {part} is shorter than {FEW_GAPS} of its gaps between releases")
        } else {
            return None;
        };
        Some(Diagnostic::warning(Code::Horizon, *span, message, "set a longer one with `check { horizon … }`"))
    }
}
