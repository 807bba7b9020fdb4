//! Warnings about answers that are less exact than their intervals make them look.

use utran_automata::Model;
use utran_automata::model::Term;
use utran_automata::question::{Mitl, Observable};
use utran_source::{Code, Diagnostic, Span};

use utran_sim::Approximation;
use utran_sim::watch::Group;

/// A time is blurred if it has fewer instants than this.
const SHARP: f64 = 1024.0;

/// Warns of each edge that is never taken because its location has the rate 0, as a division of integers easily gives.
pub fn of_model(model: &Model) -> impl Iterator<Item = Diagnostic> {
    model.processes.iter().flat_map(|process| {
        let is_stalled = |location: usize| process.locations[location].rate == Some(Term::Real(0.0));
        let stalled = process.edges.iter().filter(move |edge| !edge.receives() && is_stalled(edge.source));
        stalled.filter(|edge| process.locations[edge.source].invariant.is_none()).map(|edge| {
            let message = format!("`{}.{}` has the rate 0", process.name, process.locations[edge.source].name);
            let hint = "this edge is then never taken: `1/10` is 0, and a tenth is `1:10` or `0.1`";
            Diagnostic::warning(Code::BadValue, edge.origin, message, hint)
        })
    })
}

/// Returns the warnings for the group's member at this position, whose query is at `span`.
pub fn of_query(group: &Group, member: usize, observable: &Observable, span: Span) -> Vec<Diagnostic> {
    let warning = |place, message: &str, hint| Diagnostic::warning(Code::Approximate, place, message, hint);
    let of_model = group.approximations.iter().map(|approximation| match *approximation {
        Approximation::SampledGuard(edge) => warning(
            edge,
            "this guard is looked at only after each step of integration, so a short while in which it holds can be missed",
            "bounds that are linear in the clocks and joined by `&&` are exact: give each side of `||` its own edge",
        ),
        Approximation::CurvedWindow(edge) => warning(
            edge,
            "the wait for this edge is not uniform, since its invariant's bound follows a differential equation",
            "bound the wait by a plain clock, or let the guard open just where the invariant ends",
        ),
    });
    let of_its_own = [
        (
            group.is_sampled(member),
            "this is not linear in the clocks, so it is sampled, and what it does between two samples is missed",
            "compare clocks with bounds, as in `t < 440 || t > 460`, and it is exact",
        ),
        (
            matches!(observable, Observable::Mitl(formula) if has_late_window(formula)),
            "a window of MITL sees only the states that are entered within it, and there may be none",
            "to see a whole stretch of time, test a clock, as in `Pr[<=30]([] t >= 20 imply p)`",
        ),
        (
            group.instants_in_shortest_time < SHARP,
            "the bound is so far that the model's shortest times are blurred",
            "a run tells about 10^14 instants apart: ask with a smaller bound",
        ),
    ];
    let of_its_own = of_its_own.into_iter().filter(|(applies, ..)| *applies);
    of_model.chain(of_its_own.map(|(_, message, hint)| warning(Some(span), message, hint))).collect()
}

fn has_late_window(formula: &Mitl) -> bool {
    let opens_late = match formula {
        Mitl::Constant(_) | Mitl::Literal(..) | Mitl::And(_) | Mitl::Or(_) | Mitl::Next(..) => false,
        Mitl::Until([from, _], _) | Mitl::Release([from, _], _) => *from > 0.0,
    };
    opens_late || formula.operands().iter().any(has_late_window)
}
