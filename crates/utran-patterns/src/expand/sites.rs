//! Numbers the sites at which a steered network draws, and hands what chance would decide to whoever steers it.

use foldhash::HashMap;
use utran_automata::{Expr, Location, LocationKind, STEERED_DRAW};
use utran_source::Span;

use super::{Expanded, Expansion};
use crate::instance::Delay;
use crate::steering::{DrawSite, Drawn};

/// The sites so far.
#[derive(Default)]
pub struct Sites {
    pub list: Vec<DrawSite>,
    /// The site of each duration, by the number that the planner has given that.
    of_times: HashMap<usize, usize>,
}

impl Expansion<'_> {
    /// Prepares a location for steering, and returns its delay with the number of its site. A branchpoint becomes a
    /// plain choice of an edge.
    pub(super) fn steer(&mut self, at: &mut Location, delay: Option<Delay>, span: Span) -> Expanded<Option<Delay>> {
        if self.purpose.is_steered() && at.kind == LocationKind::Branchpoint {
            at.kind = LocationKind::Committed;
        }
        let Some(Delay::Steered(mut time)) = delay else { return Ok(delay) };
        let site = match self.sites.of_times.get(&time.number) {
            Some(known) => *known,
            None => self.new_site(Drawn::Time(time.clone()), span)?,
        };
        self.sites.of_times.insert(std::mem::replace(&mut time.number, site), site);
        Ok(Some(Delay::Steered(time)))
    }

    /// Returns the call that gives a number below `count`.
    pub(super) fn steered_choice(&mut self, count: Expr, span: Span) -> Expanded<Expr> {
        let site = self.new_site(Drawn::Choice(self.frame().pattern.name.clone()), span)?;
        Ok(Expr::call(STEERED_DRAW, [site.into(), count]))
    }

    fn new_site(&mut self, drawn: Drawn, span: Span) -> Expanded<usize> {
        let automaton = self.draft(span)?.name().into();
        self.sites.list.push(DrawSite { automaton, origin: self.frame().origin, drawn });
        Ok(self.sites.list.len() - 1)
    }
}
