//! The analytic method: proofs about time for a design of any size, by response-time analysis.
//!
//! `utran-analysis` gives the bounds. One that is above its limit shows nothing, so this method never has an example.

pub mod bounds;
pub mod leads;
mod wording;

pub use utran_analysis::timing::Effort;
use utran_analysis::timing::{self, Conclusion, Overload, Refusal, Timing};
use utran_design::Design;
use utran_graph::{ActorId, Event, PropertyKind};
use utran_sim::{Check, Method};
use utran_source::public::Error;
use utran_source::{Code, Diagnostic};

use self::bounds::Bound;
use self::leads::Leads;
use crate::evidence::{Evidence, Findings, Obstacle};

/// What the analysis has shown besides evidence.
#[derive(Default)]
pub struct Analysed {
    pub bounds: Vec<Bound>,
    pub leads: Leads,
    /// There is one for each set of CPUs that is overloaded in the worst case.
    pub warnings: Vec<Diagnostic>,
}

/// Gives evidence on each property of the design, and after those on the recovery of each actor.
pub fn analyse(design: &Design, effort: Effort, check: &Check) -> Result<(Findings, Analysed), Error> {
    let graph = &*design.graph;
    let properties = graph.properties();
    let is_stopped = || check.settings.cancel.is_cancelled();
    let timing = match timing::analyse(graph, design.library.protocol(graph), effort, &is_stopped) {
        Ok(timing) => timing,
        Err(refusal) => {
            let doubt = refused(design, refusal)?;
            let is_trusted = design.library.protocol(graph).is_tested()
                && matches!(refusal, Refusal::RealDatabase | Refusal::LockingScan(_));
            let evidence = |position: usize| match properties.get_index(position) {
                Some((Event::Completion(actor), _)) if is_trusted && graph.actors[*actor].never_gives_up() => {
                    Evidence::Proof(Method::Analytic)
                }
                _ => doubt.clone(),
            };
            let all = (0..properties.len() + graph.actors.len()).map(|position| (position, evidence(position)));
            return Ok((all.collect(), Analysed::default()));
        }
    };
    let of_events = properties.keys().map(|event| timing.conclusion(event));
    let conclusions = of_events.chain(graph.actors.keys().map(|actor| timing.recovery(actor)));
    let evidence = conclusions.map(|conclusion| evidence(design, &timing, conclusion)).enumerate().collect();
    let warnings = timing.overloads.iter().map(|overload| warning(design, overload)).collect();
    let bounds = bounds::list(design, &properties, &timing);
    Ok((evidence, Analysed { bounds, leads: leads::list(&timing), warnings }))
}

/// Returns whether the method can prove that such an event never happens.
pub fn applies_to(event: &Event) -> bool {
    !event.is_of_controllers() && event.kind() != PropertyKind::Isolation
}

fn evidence(design: &Design, timing: &Timing, conclusion: Conclusion) -> Evidence {
    let reason = match conclusion {
        Conclusion::Impossible => return Evidence::Proof(Method::Analytic),
        Conclusion::TooWeak(quantity) => wording::weakness(design, timing, &quantity),
        Conclusion::MayOverflow(actor) => wording::backlog(design, timing, actor),
        Conclusion::MayExpire(actor) => wording::expiry(design, timing, actor),
        Conclusion::MayAbort => "analysis cannot rule out the aborts".into(),
        Conclusion::MayDeadlock => "locks are not always taken in one order".into(),
        Conclusion::OutOfScope => "analysis bounds only the times of transactions".into(),
    };
    Evidence::doubt(Obstacle::Analysis, reason)
}

fn refused(design: &Design, refusal: Refusal) -> Result<Evidence, Error> {
    let name = |actor: ActorId| &design.graph.actors[actor].name;
    let reason = match refusal {
        Refusal::OwnPatterns => "analysis knows only utran's own protocols and patterns",
        Refusal::RealDatabase => "analysis has no bounds under the protocols of real databases",
        Refusal::LockingScan(actor) => {
            &format!("analysis has no bounds where a scan takes locks, as in `{}`", name(actor))
        }
        Refusal::NoPriorities => "ceilings need priorities that are fixed",
        Refusal::NestedSpinning(actor) => {
            &format!("analysis has no bounds, since `{}` asks for a lock while it has a spin lock", name(actor))
        }
        Refusal::LockAcrossPartitions(actor) => {
            &format!("analysis has no bounds, since `{}` can wait for a lock that another partition has", name(actor))
        }
        Refusal::TooFine => "the design's times have too many digits for analysis",
        Refusal::TooLarge => "the design is too large for analysis",
        Refusal::MayStopTime(actor) => {
            let name = name(actor);
            &format!("analysis cannot rule out that `{name}` is retried for ever in no time, which `retry after` would")
        }
        Refusal::Stopped => return Ok(Evidence::doubt(Obstacle::Stopped, "the check was stopped")),
        Refusal::Fault => {
            return Err(Error::plain(Code::Model, "a bound has failed its own check", design.whose_fault()));
        }
    };
    Ok(Evidence::doubt(Obstacle::Analysis, reason))
}

fn warning(design: &Design, Overload { load, heaviest }: &Overload) -> Diagnostic {
    let actor = &design.graph.actors[*heaviest];
    let cpus = match (actor.cpu, design.graph.database.cpus) {
        (Some(number), _) => format!("CPU {number}"),
        (None, Some(cpus)) if cpus > 1 => format!("the {cpus} CPUs"),
        (None, _) => "the CPU".into(),
    };
    let percent = (load * 100.0 - 1e-9).ceil();
    let message = format!("in the worst case the actors need {percent}% of {cpus}; `{}` needs the most", actor.name);
    let hint = "the least urgent work can then pile up, though random runs may never show it: lower the load";
    Diagnostic::warning(Code::Overload, actor.span, message, hint)
}
