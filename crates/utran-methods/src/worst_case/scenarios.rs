//! Makes a script of the times with which analysis expects a deadline to be missed.

use std::collections::HashMap;
use std::sync::Arc;

use utran_patterns::SpentOn;
use utran_sim::Occasion;
use utran_sim::steering::{Limit, Runner, Script};

use super::SteeredModel;
use crate::analytic::leads::Scenario;

/// The run that numbers the draws takes at most this many steps.
const MAX_WORK: u64 = 50_000_000;

impl SteeredModel<'_> {
    /// Returns the script, and the time until which to run it. The actors of a scenario have no branches, so any run
    /// shows in which order each of them draws.
    pub(super) fn script_for(&self, Scenario { until, times }: &Scenario) -> Option<(Arc<Script>, f64)> {
        let until = self.end_of_aftermath(self.on_clocks(*until));
        let limit = Limit { time: until, work: MAX_WORK };
        let draws = Runner::new(&self.course).run(&Arc::default(), limit, &|| false, |_| ()).ok()?;
        let automata = self.legend.copies.iter().flat_map(|copy| copy.automata.iter().map(|it| (it, copy.actor)));
        let actors = HashMap::<_, _>::from_iter(automata);
        let mut counts = vec![0; self.design.graph.actors.len()];
        let values = draws.iter().filter_map(|draw| {
            let Occasion::Call(site) = self.course.occasion(draw.site) else { return None };
            let (described, site) = (&self.legend.sites[site], &self.course.sites()[draw.site]);
            let is_of_a_job = ![SpentOn::Offset, SpentOn::Gap].contains(&described.time()?.spent_on);
            let actor = *actors.get(&described.automaton).filter(|_| is_of_a_job && site.low() < site.high())?;
            counts[actor.index()] += 1;
            let time = times.get(&(actor, counts[actor.index()] - 1))?;
            Some(((draw.site, draw.nth), site.nearest(self.on_clocks(*time))))
        });
        Some((Arc::new(Script { values: values.collect(), ..Script::default() }), until))
    }
}
