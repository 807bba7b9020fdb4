//! Proofs by a search of only the actors that bear on a property.

use std::collections::BTreeMap;

use utran_analysis::cone::{Cone, Influence};
use utran_design::Design;
use utran_sim::{Check, Method};
use utran_source::public::Error;
use utran_zones::Finding;

use super::SearchedModel;
use crate::evidence::{Evidence, Findings};

/// Each search of a cone gets this fraction of the budget of a search of the whole.
const CONES_IN_BUDGET: u64 = 20;
/// No more cones are tried after this many, or after two that were too large.
const MAX_CONES: usize = 32;

/// Gives the proofs that it finds for the properties at these positions. The smallest cones go first.
pub fn search_cones(design: &Design, positions: &[usize], check: &mut Check, budget: u64) -> Result<Findings, Error> {
    let Some(influence) = Influence::new(&design.graph, design.library.protocol(&design.graph)) else {
        return Ok(Vec::new());
    };
    let properties = design.graph.properties();
    let mut cones = BTreeMap::<(usize, Cone), Vec<(usize, &str)>>::new();
    for (position, (event, property)) in positions.iter().filter_map(|it| Some((*it, properties.get_index(*it)?))) {
        if let Some(cone) = influence.cone(event) {
            cones.entry((cone.size(), cone)).or_default().push((position, &property.id));
        }
    }
    let mut proofs = Vec::new();
    let mut patience = 2;
    for ((_, cone), wanted) in cones.into_iter().take(MAX_CONES) {
        let smaller = design.with_graph(influence.design(&cone));
        if patience == 0 || check.settings.cancel.is_cancelled() || !smaller.assumed_copies().is_empty() {
            continue;
        }
        // A failure may be the stand-in's doing. If it is the design's own, the search of the whole tells of it.
        let Ok(model) = SearchedModel::new(&smaller) else { continue };
        let within = |id: &str| model.parts.properties.values().position(|property| property.id == id);
        let wanted = Vec::from_iter(wanted.into_iter().filter_map(|(position, id)| Some((position, within(id)?))));
        let sought = Vec::from_iter(wanted.iter().map(|(_, within)| *within));
        let Ok(result) = model.find(&sought, check, budget / CONES_IN_BUDGET) else { continue };
        let is_absent = |(_, within): &&(usize, usize)| result.findings[*within] == Finding::Absent;
        proofs.extend(
            wanted.iter().filter(is_absent).map(|(position, _)| (*position, Evidence::Proof(Method::Exhaustive))),
        );
        patience -= usize::from(sought.iter().any(|it| matches!(result.findings[*it], Finding::Inconclusive(_))));
    }
    Ok(proofs)
}
