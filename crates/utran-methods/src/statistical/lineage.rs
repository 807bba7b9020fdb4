//! Which designs mean something else than they did in release 0.1.0. Runs that it has stored of them are made anew.

use utran_design::Design;
use utran_graph::{Duration, Isolation};
use utran_sim::Lineage;

/// The rules of these have been corrected.
const CORRECTED_PROTOCOLS: [&str; 3] = ["priority_ceiling", "wait_die", "wound_wait"];
/// So has this pattern, on which a user's own protocol may rest.
const CORRECTED_PATTERN: &str = "seniority";

/// Says how the runs of the design stand to those in a checkpoint of release 0.1.0.
pub fn lineage(design: &Design) -> Lineage {
    let graph = &design.graph;
    let protocol = graph.database.concurrency.as_ref().map(|protocol| protocol.value.as_str());
    let mut own_patterns = design.recipe.iter().flat_map(|recipe| &recipe.patterns);
    let was_rounded = |duration: &Duration| matches!(duration, Duration::Measured { values, .. } if values.parts() > 1);
    let has_other_runs = protocol.is_some_and(|name| CORRECTED_PROTOCOLS.contains(&name))
        || own_patterns.any(|(_, text)| String::from_utf8_lossy(text).contains(CORRECTED_PATTERN))
        || graph.database.isolation == Isolation::Snapshot
        || !graph.controllers.inputs.is_empty()
        || graph.durations().iter().any(|(duration, _)| was_rounded(duration));
    // More is now read of a UML model, and names are now normalised.
    let is_drawn = (1..=design.text().lines().count()).any(|line| design.xmi_id_at(line).is_some());
    let has_other_inputs = is_drawn || design.recipe.as_ref().is_some_and(|recipe| !recipe.text.is_ascii());
    Lineage { has_other_runs, has_other_inputs }
}
