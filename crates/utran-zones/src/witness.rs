//! From a path in the zone graph to the steps and times of a run.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::constraint::{Case, Clock, Constraint, ZERO, is_strict, value_of};
use crate::graph::{Mover, Probe, Standstill};
use crate::machine::Move;
use crate::node::{Maker, Node, Sight, Target, Transition};
use crate::schedule::{self, Leg};
use crate::space::Space;
use crate::zone::Zone;

/// Of the steps that a run is carried on for.
const MAX_SEQUEL: usize = 20_000;

/// Each step with its time. A step without moves only marks a time.
pub type Script = Vec<(f64, Vec<Move>)>;

/// A path that has been followed again.
pub struct Trail<'a> {
    space: &'a Space,
    interrupted: &'a AtomicBool,
    maker: Maker<'a>,
    legs: Vec<Leg>,
    at: Target,
    zone: Zone,
    node: Arc<Node>,
}

impl<'a> Trail<'a> {
    /// There is none if it is interrupted.
    pub fn follow(space: &'a Space, path: &[u32], interrupted: &'a AtomicBool) -> Option<Self> {
        let maker = Maker::new(space, true, interrupted);
        let node = Node { transitions: vec![space.start.clone()], ..Node::default() }.into();
        let mut trail = Self {
            space,
            interrupted,
            maker,
            legs: Vec::new(),
            at: Target::default(),
            zone: Zone::unbounded(std::iter::empty()),
            node,
        };
        path.iter()
            .filter(|number| **number != utran_explore::Step::STAY)
            .try_for_each(|number| trail.step(*number))?;
        Some(trail)
    }

    /// Those of the watch at its end, each with its reading.
    pub fn sights(&self, watch: usize) -> impl Iterator<Item = (&Sight, i64)> {
        let sights = self.node.sights.iter().filter(move |sight| sight.watch == watch);
        sights.filter_map(|sight| Some((sight, Mover::default().reading(self.space, &self.zone, sight)?)))
    }

    /// Where time stands still from its end on, if it may.
    pub fn standstill(&mut self) -> Option<Standstill> {
        let Self { space, maker, at, node, zone, .. } = self;
        let mut probe = (node.is_instant && space.brief.needs_progress).then(|| Probe::new(&at.key, node, zone))?;
        probe.run(|key, is_wanted| maker.node(key, is_wanted).into())
    }

    /// Whether the run has ended, and then whether time can still pass.
    pub fn end(&self) -> Option<bool> {
        let last = self.legs.last().filter(|_| self.node.transitions.is_empty() && self.space.brief.runs.is_some())?;
        Some(last.at.lets_time_pass && !last.at.invariant.iter().any(|it| it.is_upper()))
    }

    /// The steps of the model in the first transitions of the path.
    pub fn steps_within(&self, transitions: usize) -> usize {
        self.legs.iter().take(transitions).map(|leg| leg.transition.steps.len()).sum()
    }

    /// As early as can be, up to a last mark at which the case holds. With it, what the clocks then read.
    pub fn script(&self, case: &Case) -> Option<(Script, Vec<f64>)> {
        let last = Leg {
            at: self.at.timing.clone(),
            transition: Transition { guard: case.clone(), steps: vec![Vec::new()], ..Transition::default() },
        };
        let legs = Vec::from_iter(self.legs.iter().chain([&last]));
        let (times, clocks) = schedule::solve(&legs, self.space.network.spare_clock(), self.interrupted)?;
        let steps = legs
            .iter()
            .zip(times)
            .flat_map(|(leg, time)| leg.transition.steps.iter().map(move |moves| (time, moves.clone())));
        Some((steps.collect(), clocks))
    }

    /// How the run may go on from the end of a script, with everything as late as can be.
    pub fn sequel(&self, (mut now, until): (f64, f64), mut clocks: Vec<f64>) -> Script {
        let mut maker = Maker::new(self.space, true, self.interrupted);
        let mut at = self.at.clone();
        let mut script = Script::new();
        while script.len() < MAX_SEQUEL {
            let runs = |clock: Clock| clock != ZERO && !at.timing.stopped.contains(&clock);
            let left = |it: &Constraint| f64::from(value_of(it.bound)) - clocks[it.plus as usize];
            let ends = at.timing.invariant.iter().filter(|it| it.is_upper() && runs(it.plus)).map(left);
            let delay = if at.timing.lets_time_pass { ends.fold(until - now, f64::min) } else { 0.0 };
            now += delay;
            (0..).zip(&mut clocks).filter(|(clock, _)| runs(*clock)).for_each(|(_, value)| *value += delay);
            let mut transitions = maker.node(&at.key, |_| true).transitions.into_iter();
            let Some(next) =
                transitions.find(|it| it.guard.iter().all(|it| holds(*it, &clocks))).filter(|_| now < until)
            else {
                break;
            };
            next.resets.iter().for_each(|(clock, value)| clocks[*clock as usize] = (*value).into());
            script.extend(next.steps.into_iter().map(|moves| (now, moves)));
            at = next.target;
        }
        script.push((now, Vec::new()));
        script
    }

    fn step(&mut self, number: u32) -> Option<()> {
        let position = (number % (1 << Mover::BITS_OF_TRANSITION)) as usize;
        let mut transition = self.node.transitions.iter().find(|it| it.number == position)?.clone();
        let mut reached = None;
        Mover::default()
            .apply(self.space, &self.zone, &transition, |piece, zone, _| {
                reached = reached.take().or((piece == number).then(|| zone.clone()));
            })
            .ok()?;
        self.zone = reached?;
        self.node = self.maker.node(&transition.target.key, |_| true).into();
        let at = std::mem::replace(&mut self.at, std::mem::take(&mut transition.target));
        self.legs.push(Leg { at: at.timing, transition });
        self.zone.keep(&self.node.invariant).then_some(())
    }
}

fn holds(Constraint { plus, minus, bound }: Constraint, clocks: &[f64]) -> bool {
    let difference = clocks[plus as usize] - clocks[minus as usize];
    let limit = f64::from(value_of(bound));
    difference < limit || difference == limit && !is_strict(bound)
}
