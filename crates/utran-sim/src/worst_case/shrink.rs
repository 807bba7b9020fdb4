//! Cuts a script down to the draws that its run cannot do without. All others then have their usual values.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Series;
use crate::steering::{Base, Course, Draw, Kind, Limit, Runner, Script};

/// What a run must keep while its script is cut down.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Essence {
    /// This goal comes true.
    Goal(usize),
    /// A sample of this series is at least this large.
    Time(Series, f64),
}

/// Some of what a script says. It is all about the draws of one site, or about one draw.
#[derive(Clone, Copy)]
enum Part {
    Site(usize),
    Draw(usize, usize),
}

struct Shrinker<'a> {
    runner: Runner<'a>,
    essence: Essence,
    script: Arc<Script>,
    until: f64,
    work_left: u64,
}

/// Returns a script with these draws, whose base is [`Base::Usual`]. A value that most draws of a site have is its rule.
fn spell_out(course: &Course, draws: &[Draw]) -> Script {
    let mut by_site = BTreeMap::<_, Vec<_>>::new();
    draws.iter().for_each(|draw| by_site.entry(draw.site).or_default().push(draw));
    let mut script = Script { base: Base::Usual, ..Script::default() };
    for (number, draws) in by_site {
        let site = &course.sites()[number];
        let count = |value: &f64| draws.iter().filter(|draw| draw.value == site.legal(*value, draw.count)).count();
        let candidates = [draws[0].value, site.mild, site.harsh, site.usual];
        // A rule goes on after the last of these draws, and a train whose gaps were all 0 would stop time.
        let is_gap_of_train = site.train.is_some_and(|train| course.trains[train].gap == Some(number));
        let candidates = candidates.into_iter().filter(|value| !is_gap_of_train || *value > 0.0);
        let rule = candidates.max_by_key(count).unwrap_or(site.usual);
        script.rules.extend((rule != site.usual).then_some((number, rule)));
        let others = draws.iter().filter(|draw| draw.value != site.legal(rule, draw.count));
        script.values.extend(others.map(|draw| ((number, draw.nth), draw.value)));
    }
    script
}

/// Returns a script that is spelt out and says as little as about this much work can find, and the time by which its
/// run has its essence. There is none if the run of the given script does not have that by the time `until`.
///
/// This is delta debugging (Zeller and Hildebrandt, IEEE Trans. Softw. Eng. 28, 2002): first on whole trains, then on
/// sites, and then on single draws.
pub fn shrink(
    course: &Course,
    (script, until): (&Arc<Script>, f64),
    essence: Essence,
    work: u64,
) -> Option<(Arc<Script>, f64)> {
    let mut shrinker =
        Shrinker { runner: Runner::new(course), essence, script: script.clone(), until, work_left: u64::MAX };
    let draws = shrinker.attempt(Script::clone(script))?;
    shrinker.script = spell_out(course, &draws).into();
    shrinker.work_left = work;

    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for number in shrinker.named_sites() {
        let site = &course.sites()[number];
        groups.entry((site.train, site.kind == Kind::Work)).or_default().push(Part::Site(number));
    }
    shrinker.reduce(&Vec::from_iter(groups.into_values()));
    shrinker.reduce(&Vec::from_iter(shrinker.named_sites().into_iter().map(|site| vec![Part::Site(site)])));
    shrinker.reduce(&Vec::from_iter(shrinker.script.values.keys().map(|&(site, nth)| vec![Part::Draw(site, nth)])));
    Some((shrinker.script, shrinker.until))
}

impl Shrinker<'_> {
    fn named_sites(&self) -> Vec<usize> {
        let of_values = self.script.values.keys().map(|(site, _)| site);
        let mut sites = Vec::from_iter(self.script.rules.keys().chain(of_values).copied());
        sites.sort_unstable();
        sites.dedup();
        sites
    }

    /// Leaves out as many of the groups as it can, in ever smaller lots.
    fn reduce(&mut self, groups: &[Vec<Part>]) {
        let mut lots = vec![groups];
        while !lots.is_empty() {
            let mut halves = Vec::new();
            for lot in lots.into_iter().filter(|lot| !lot.is_empty()) {
                if self.work_left == 0 {
                    return;
                }
                let mut script = Script::clone(&self.script);
                for part in lot.iter().flatten() {
                    match *part {
                        Part::Site(site) => drop((script.rules.remove(&site), script.take_values(site))),
                        Part::Draw(site, nth) => drop(script.values.remove(&(site, nth))),
                    }
                }
                if self.attempt(script).is_none() && lot.len() > 1 {
                    halves.extend(<[_; 2]>::from(lot.split_at(lot.len() / 2)));
                }
            }
            lots = halves;
        }
    }

    /// Keeps the script if its run has the essence, and then returns the draws up to there.
    fn attempt(&mut self, script: Script) -> Option<Vec<Draw>> {
        let script = Arc::new(script);
        let mut reached = None;
        let limit = Limit { time: self.until, work: self.work_left };
        let draws = self.runner.run(&script, limit, &|| false, |sample| {
            if let Essence::Time(series, least) = self.essence
                && (sample.series, sample.index) == series
                && sample.time >= least
            {
                reached.get_or_insert(sample.at);
            }
        });
        self.work_left = self.work_left.saturating_sub(self.runner.work() + 1);
        let mut draws = draws.ok()?;
        self.until = match self.essence {
            Essence::Goal(goal) => self.runner.sightings()[goal]?.time,
            Essence::Time(..) => reached?,
        };
        self.script = script;
        draws.retain(|draw| draw.at <= self.until);
        Some(draws)
    }
}
