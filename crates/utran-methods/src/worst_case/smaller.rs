//! Searches a design with fewer copies and workers, whose runs cost less and have fewer draws to get right.
//!
//! What is found there is only a suggestion. It counts if the real design has the event in the same run, or in one that
//! its own search reaches from there.

use utran_design::Design;
use utran_graph::Graph;
use utran_sim::Check;
use utran_source::public::Error;

use super::{KeptRun, Stage, SteeredModel, WorstCase};
use crate::analytic;

/// Two of a kind are enough for most races.
const FEW: usize = 2;

/// Returns the runs of the smaller design, if there is one, that have the events of the properties with these ids.
pub(super) fn runs(design: &Design, ids: &[&str], stage: Stage, check: &mut Check) -> Result<Vec<KeptRun>, Error> {
    if design.graph.actors.iter().all(|actor| actor.copies.max(actor.workers) <= FEW) {
        return Ok(Vec::new());
    }
    let mut graph = Graph::clone(&design.graph);
    for actor in &mut graph.actors {
        [actor.copies, actor.workers] = [actor.copies, actor.workers].map(|count| count.min(FEW));
    }
    let smaller = design.with_graph(graph);
    let (findings, analysed) = analytic::analyse(&smaller, analytic::Effort::Brief, check)?;
    let is_open = |position: usize| !findings.iter().any(|(it, evidence)| *it == position && evidence.rules_out());
    let properties = smaller.graph.properties().into_values().enumerate();
    let wanted = Vec::from_iter(properties.filter(|(position, it)| ids.contains(&&*it.id) && is_open(*position)));
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let mut search = WorstCase::new(SteeredModel::new(&smaller)?, &analysed.leads, check.settings.seed);
    search.pursue(&Vec::from_iter(wanted.iter().map(|(position, _)| *position)), false, stage, check)?;
    let kept = wanted.iter().filter_map(|(position, property)| {
        let run = search.model.shorten(&search.run_for(*position)?, stage.work / wanted.len() as u64 / 4)?;
        Some(search.model.keep(&property.id, &run))
    });
    Ok(kept.collect())
}
