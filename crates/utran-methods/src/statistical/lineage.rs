//! Which designs mean something else than they did in release 0.1.0. Runs that it has stored of them are made anew.

use utran_design::Design;
use utran_graph::{Duration, Isolation};
use utran_patterns::Inheritance;
use utran_sim::Lineage;

/// Says how the runs of the design stand to those in a checkpoint of release 0.1.0.
pub fn lineage(design: &Design) -> Lineage {
    let graph = &design.graph;
    let protocol = design.library.protocol(graph);
    // The library's ranking by first start and its two protocols with inheritance have been corrected.
    let is_corrected =
        protocol.uses("seniority") || !protocol.is_own && protocol.summary.inheritance == Inheritance::Always;
    let was_rounded = |duration: &Duration| matches!(duration, Duration::Measured { values, .. } if values.parts() > 1);
    let has_other_runs = is_corrected
        || graph.database.isolation == Isolation::Snapshot
        || !graph.controllers.inputs.is_empty()
        || graph.durations().iter().any(|(duration, _)| was_rounded(duration));
    // More is now read of a UML model, and names are now normalised.
    let is_drawn = (1..=design.text().lines().count()).any(|line| design.xmi_id_at(line).is_some());
    let has_other_inputs = is_drawn || design.recipe.as_ref().is_some_and(|recipe| !recipe.text.is_ascii());
    Lineage { has_other_runs, has_other_inputs }
}
