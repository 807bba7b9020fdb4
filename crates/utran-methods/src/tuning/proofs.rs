//! The proofs that come at once: those of analysis, and those of counting for isolation.

use std::collections::{HashMap, HashSet};

use utran_design::Design;
use utran_graph::{Event, Property};
use utran_sim::{Check, Verdict};
use utran_source::public::Error;

use super::{Judgement, Searched, ensure_not_stopped};
use crate::evidence::{Findings, Standard};
use crate::exhaustive::BUDGET;
use crate::{analytic, parameterized};

/// Some properties of one variant that have no proof.
pub type Unproved = Vec<Property>;

/// What analysis says of the properties about time, in one variant.
#[derive(Clone)]
pub struct InTime {
    pub unproved: Unproved,
    /// How far each bound is below its limit, by the id of the property.
    pub margins: HashMap<String, f64>,
}

/// Lists the properties that claim something, each with its position. The others are measures.
pub fn claims(design: &Design) -> impl Iterator<Item = (usize, Event, Property)> {
    let all = design.graph.properties().into_iter().enumerate();
    all.map(|(position, (event, property))| (position, event, property))
        .filter(|(_, event, property)| Standard::of(&design.graph, event, property, false) != Standard::Measure)
}

/// Returns what analysis says of the properties about time.
pub fn in_time(design: &Design, check: &Check) -> Result<InTime, Error> {
    let (findings, analysed) = analytic::analyse(design, analytic::Effort::Brief, check)?;
    ensure_not_stopped(check)?;
    let margins = analysed.bounds.into_iter().filter_map(|it| Some((it.property?, it.limit? - it.time?)));
    Ok(InTime { unproved: unproved(design, &findings, analytic::applies_to), margins: margins.collect() })
}

/// Lists the properties that are not about time, and that counting does not prove. No change of a time alters that.
pub fn unproved_beside_time(design: &Design, check: &mut Check) -> Result<Unproved, Error> {
    let findings = count_isolation(design, check)?;
    ensure_not_stopped(check)?;
    Ok(unproved(design, &findings, |event| !analytic::applies_to(event)))
}

/// Gives the proofs that counting has at once, for the properties that analysis cannot decide.
pub fn count_isolation(design: &Design, check: &mut Check) -> Result<Findings, Error> {
    let wanted =
        claims(design).filter(|(_, event, _)| !analytic::applies_to(event) && parameterized::applies_to(event));
    parameterized::prove_quickly(design, &Vec::from_iter(wanted.map(|(position, ..)| position)), check, BUDGET)
}

/// Says what is known of a variant that has had no runs and no search. It holds if nothing at all is unproved.
pub fn judgement(design: &Design, unproved: &[Property]) -> Judgement {
    let has_unrequired = claims(design).any(|(.., property)| property.tolerance.is_none());
    let is_any_open = unproved.iter().any(|property| property.tolerance.is_none());
    Judgement {
        verdict: if unproved.is_empty() { Verdict::Holds } else { Verdict::Undecided },
        is_proved: unproved.is_empty(),
        because: unproved.iter().map(|property| property.id.clone()).collect(),
        runs: 0,
        bound: has_unrequired.then_some(if is_any_open { 1.0 } else { 0.0 }),
        search: Searched::NotAtAll,
    }
}

fn unproved(design: &Design, findings: &Findings, is_wanted: fn(&Event) -> bool) -> Unproved {
    let proofs = findings.iter().filter(|(_, evidence)| evidence.rules_out());
    let proved = HashSet::<_>::from_iter(proofs.map(|(position, _)| *position));
    let open = claims(design).filter(|(position, event, _)| is_wanted(event) && !proved.contains(position));
    open.map(|(.., property)| property).collect()
}
