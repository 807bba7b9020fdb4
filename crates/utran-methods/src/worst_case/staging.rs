//! Turns a schedule that the programs allow into a timed run of the design.
//!
//! The schedule says which jobs take part, and what they pick. What is left is to find times at which the others fit
//! between the first one's read and its commit. The plain ways come first: one after the other, and all about to commit
//! as that read ends. Then the jobs are shifted and stretched at random.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use utran_analysis::robustness::{Member, Schedule};
use utran_automata::Name;
use utran_graph::{Action, Activity, Duration, Step, Subscript, Transaction, as_f64};
use utran_sim::CancelToken;
use utran_sim::Occasion;
use utran_sim::steering::{Base, Dice, Limit, Runner, Script, Site, Train};
use utran_sim::worst_case::Essence;

use super::labels::FORK;
use super::{SteeredModel, SteeredRun};

/// One run takes at most this many steps of the model, and making it is taken to cost this many more.
const MAX_WORK_OF_RUN: u64 = 200_000;
const WORK_OF_TRY: u64 = 200;
/// A train whose gaps are bounded is led up to a release by at most this many of them.
const MAX_GAPS: usize = 64;

/// The sites of one work unit, for each step of its transaction.
#[derive(Default)]
struct StepSites {
    times: Vec<usize>,
    choices: Vec<usize>,
}

/// A member of a schedule, with the copy of its actor that is to run it.
struct Role<'s> {
    member: &'s Member<'s>,
    copy: usize,
    /// What releases that copy, if a timer does.
    train: Option<&'s Train>,
    /// The sites of its transaction in each worker of that copy.
    workers: Vec<Vec<StepSites>>,
    /// The time from the release of its job to the start of its transaction.
    lead: f64,
}

/// The times of one job, counted from the end of the first job's read.
struct Timing {
    release: f64,
    /// The times of the steps on its path, in their order.
    durations: Vec<f64>,
}

/// How long the steps take.
#[derive(Clone, Copy)]
enum Pace {
    Usual,
    Hurried,
    AtRandom,
}

/// Where the jobs after the first are put.
#[derive(Clone, Copy)]
enum Placing {
    InTurn,
    AboutToCommit,
    AtRandom,
}

impl SteeredModel<'_> {
    /// Looks for a run with the event of the property at this position, with about this many steps of the model.
    pub(super) fn stage(
        &self,
        position: usize,
        schedules: &[Schedule],
        work: u64,
        seed: u64,
        cancel: &CancelToken,
    ) -> Option<SteeredRun> {
        const PLAIN: [(Pace, Placing); 4] = [
            (Pace::Usual, Placing::InTurn),
            (Pace::Usual, Placing::AboutToCommit),
            (Pace::Hurried, Placing::InTurn),
            (Pace::Hurried, Placing::AboutToCommit),
        ];
        let casts = Vec::from_iter(schedules.iter().map(|schedule| self.cast(schedule)));
        let mut runner = Runner::new(&self.course);
        let mut spent = 0;
        for number in 0.. {
            if spent > work || cancel.is_cancelled() {
                break;
            }
            let (round, cast) = (number / casts.len(), &casts[number % casts.len()]);
            let dice = &mut Dice::new(seed, number as u64);
            let style = PLAIN.get(round).copied().unwrap_or_else(|| {
                let pace = dice.one_of([Pace::Hurried, Pace::AtRandom, Pace::AtRandom]);
                (pace, dice.one_of([Placing::InTurn, Placing::AboutToCommit, Placing::AtRandom, Placing::AtRandom]))
            });
            let (mut script, mut until) =
                self.script(cast, &self.timings(cast, style, dice), round >= PLAIN.len(), dice);
            // Jobs that no timer releases can only be waited for.
            if round >= PLAIN.len() && round % 16 == 0 {
                script.rules.retain(|site, _| !self.course.sites()[*site].is_time());
                script.values.retain(|(site, _), _| !self.course.sites()[*site].is_time());
                script.base = Base::Harsh { from: 0.0, disorder: 1.0, seed: number as u64 };
                until = until.max(self.course.rounded(self.horizon.on_clocks));
            }
            let script = Arc::new(script);
            let outcome = runner.run(&script, Limit { time: until, work: MAX_WORK_OF_RUN }, &|| false, |_| ());
            if let (Ok(_), Some(sighting)) = (outcome, runner.sightings()[position]) {
                return Some(SteeredRun { script, until: sighting.time, essence: Essence::Goal(position) });
            }
            spent += runner.work() + WORK_OF_TRY;
        }
        None
    }

    /// Spreads the members of a schedule over the copies of their actors.
    fn cast<'s>(&'s self, Schedule { members }: &'s Schedule) -> Vec<Role<'s>> {
        let role = |(position, member): (usize, &'s Member)| {
            let actor = &self.design.graph.actors[member.actor];
            let earlier = members[..position].iter().filter(|other| other.actor == member.actor).count();
            let copy = self.legend.copies.partition_point(|it| it.actor < member.actor) + earlier % actor.copies;
            let is_it = |unit: &Transaction| std::ptr::eq(unit, member.transaction);
            let units = self.legend.units.iter().filter(|it| self.legend.copies[copy].automata.contains(&it.automaton));
            let of_workers =
                units.zip(actor.work_units().collect::<Vec<_>>().into_iter().cycle()).filter(|(_, it)| is_it(it));
            let workers = of_workers.map(|(unit, it)| self.sites_of(&unit.automaton, it)).collect();
            let before = actor.activities.iter().map_while(|activity| match &activity.value {
                Activity::Run(run) if is_it(&actor.transactions[*run]) => None,
                Activity::Run(run) => {
                    Some(actor.transactions[*run].steps.iter().flat_map(|it| it.value.durations()).map(mean).sum())
                }
                Activity::Delay(time) => Some(mean(time)),
            });
            Role { member, copy, train: self.train_of_copy(copy), workers, lead: self.on_clocks(before.sum()) }
        };
        members.iter().enumerate().map(role).collect()
    }

    /// Finds the sites of each step. The rounds of a loop have one place in the spec, and their sites are in order.
    fn sites_of(&self, automaton: &Name, transaction: &Transaction) -> Vec<StepSites> {
        let mut by_place = HashMap::<_, VecDeque<_>>::new();
        for (number, site) in self.legend.sites.iter().enumerate().filter(|(_, site)| site.automaton == *automaton) {
            by_place.entry((site.origin, site.time().is_some())).or_default().push_back(number);
        }
        let processes = self.model.processes.iter().enumerate().filter(|(_, process)| process.name == *automaton);
        let mut forks = processes.flat_map(|(process, it)| {
            let forks = it.locations.iter().enumerate().filter(|(_, location)| location.name.starts_with(FORK));
            forks.map(move |(location, _)| self.course.site_of(Occasion::Edges { process, location }))
        });
        let of_step = |Step { value: action, span }: &Step| {
            let mut take = |is_time, count| {
                let sites = by_place.entry((Some(*span), is_time)).or_default();
                Vec::from_iter(std::iter::from_fn(|| sites.pop_front()).take(count))
            };
            let drawn =
                action.access().iter().flat_map(|it| &it.key).filter(|it| matches!(it, Subscript::Any(_))).count();
            let mut choices = take(false, drawn + usize::from(action.pick().is_some()));
            if matches!(action, Action::Choose(branches) if branches[0].condition.is_none()) {
                choices.extend(forks.next());
            }
            StepSites { times: take(true, action.durations().count()), choices }
        };
        transaction.all_steps().map(of_step).collect()
    }

    fn timings(&self, cast: &[Role], (pace, placing): (Pace, Placing), dice: &mut Dice) -> Vec<Timing> {
        let sites = |role: &Role| Vec::from_iter(role.times(0).map(|(_, site)| &self.course.sites()[site]));
        let all = Vec::from_iter(cast.iter().flat_map(sites));
        let typical = (all.iter().map(|site| site.usual).sum::<f64>() / all.len().max(1) as f64).max(self.course.tick);
        let long = self.course.on_ticks(typical * (all.len() + 1) as f64);
        let moment = self.course.rounded(typical / 64.0).max(self.course.instant);
        let mut timings = Vec::<Timing>::new();
        let mut last_commit = 0.0;
        for role in cast {
            let until_exit = role.times(0).filter(|(step, _)| *step <= role.member.exit).count();
            let duration = |(nth, site): (usize, &Site)| {
                let is_held_up = timings.is_empty() && nth >= until_exit;
                let wish = match pace {
                    Pace::Usual | Pace::Hurried if is_held_up => long,
                    Pace::Usual => site.usual,
                    Pace::Hurried => 0.0,
                    Pace::AtRandom if is_held_up && dice.chance(0.5) => long,
                    Pace::AtRandom => {
                        dice.one_of([0.0, 0.1, 1.0, 2.0, long / typical]) * typical * (0.5 + dice.share())
                    }
                };
                site.nearest(self.course.rounded(wish))
            };
            let durations = Vec::from_iter(sites(role).into_iter().enumerate().map(duration));
            let up_to = |steps: usize| role.lead + durations[..steps].iter().sum::<f64>();
            let length = up_to(durations.len());
            let release = match placing {
                _ if timings.is_empty() => -up_to(until_exit),
                Placing::InTurn => last_commit + moment - role.lead,
                Placing::AboutToCommit => last_commit + moment - length,
                Placing::AtRandom => {
                    let shift = dice.one_of([moment, -moment, typical, -typical]) * 2.0 * dice.share();
                    dice.one_of([0.0, last_commit]) + self.course.rounded(shift)
                        - up_to(dice.below(durations.len() + 1))
                }
            };
            last_commit = if timings.is_empty() { 0.0 } else { release + length };
            timings.push(Timing { release, durations });
        }
        timings
    }

    /// Returns the script for these times, and how long its run must last. With `is_later` it may wait for a later
    /// release of some job that cannot come just when it is wanted.
    fn script(&self, cast: &[Role], timings: &[Timing], is_later: bool, dice: &mut Dice) -> (Script, f64) {
        let sites = self.course.sites();
        let starts = cast.iter().zip(timings).filter_map(|(role, timing)| Some((role.train?, timing.release)));
        let starts = Vec::from_iter(starts);
        let soonest = starts.iter().map(|(train, release)| sites[train.offset].low() - release).fold(0.0, f64::max);
        let bounded = Vec::from_iter(starts.iter().filter(|(train, _)| sites[train.offset].high().is_finite()));
        let origin = dice.among(&bounded).filter(|_| is_later).map_or(soonest, |(train, release)| {
            let offset = &sites[train.offset];
            let gaps = train.gap.map_or(0.0, |gap| sites[gap].usual * dice.below(MAX_GAPS / 4) as f64);
            offset.nearest(offset.any(dice, 0)) + gaps - release
        });
        let all_work: f64 = timings.iter().flat_map(|timing| &timing.durations).sum();
        let last_start = cast.iter().zip(timings).map(|(role, timing)| timing.release + role.lead).fold(0.0, f64::max);
        let until = origin.max(soonest) + last_start + 2.0 * all_work + self.course.tick;

        let mut script = Script::default();
        let mut order = Vec::from_iter(cast.iter().zip(timings));
        order.sort_by(|(_, one), (_, other)| one.release.total_cmp(&other.release));
        for train in &self.course.trains {
            let own = order.iter().filter(|(role, _)| role.train.is_some_and(|it| it.offset == train.offset));
            self.release_at(train, own.map(|(_, timing)| origin + timing.release), until, &mut script);
        }
        let mut busy_until = BTreeMap::new();
        for (role, Timing { release, durations }) in order {
            let is_idle = |worker: &usize| busy_until.get(&(role.copy, *worker)).is_none_or(|end| end < release);
            let worker = (0..role.workers.len()).find(is_idle).unwrap_or(0);
            busy_until.insert((role.copy, worker), release + role.lead + durations.iter().sum::<f64>());
            let draws = role.member.draws.iter().flat_map(|(step, draws)| {
                role.workers[worker][*step].choices.iter().zip(draws).map(|(site, draw)| (*site, *draw as f64))
            });
            for (site, value) in role.times(worker).map(|(_, site)| site).zip(durations.iter().copied()).chain(draws) {
                // The first job of a worker sets the rule, so that it does not matter how many come before it.
                let nth = script.values.range((site, 0)..(site + 1, 0)).count() + 1;
                match script.rules.contains_key(&site) {
                    true => script.values.insert((site, nth), value),
                    false => script.rules.insert(site, value),
                };
            }
        }
        (script, until)
    }

    fn train_of_copy(&self, copy: usize) -> Option<&Train> {
        let automata = &self.legend.copies[copy].automata;
        self.course.trains.iter().find(|train| automata.contains(&self.legend.sites[train.offset].automaton))
    }

    /// Lets a train come as near to these times as it can, and otherwise stay away until the end.
    fn release_at(&self, train: &Train, times: impl Iterator<Item = f64>, until: f64, script: &mut Script) {
        let sites = self.course.sites();
        let mut times = times.chain([until + self.course.tick]).peekable();
        let mut now = 0.0;
        let gaps = (0..MAX_GAPS).filter_map(|nth| Some((train.gap?, nth)));
        for (site, nth) in [(train.offset, 0)].into_iter().chain(gaps) {
            let Some(&time) = times.peek() else { break };
            let wait = sites[site].nearest(self.course.rounded(time - now));
            script.values.insert((site, nth), wait);
            now += wait;
            times.next_if(|time| *time < now + self.course.instant);
        }
    }
}

impl Role<'_> {
    /// Lists the sites of the times on its path in one worker, each with the number of its step.
    fn times(&self, worker: usize) -> impl Iterator<Item = (usize, usize)> {
        let of_step =
            move |step: &usize| Vec::from_iter(self.workers[worker][*step].times.iter().map(|site| (*step, *site)));
        self.member.path.iter().flat_map(of_step)
    }
}

fn mean(time: &Duration) -> f64 {
    time.mean(as_f64)
}
