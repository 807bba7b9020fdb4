//! Names what must come together in a run that the worst-case search has found and cut down.

use std::collections::{BTreeSet, HashMap};

use indexmap::{IndexMap, IndexSet};
use utran_automata::Name;
use utran_methods::worst_case::SteeredModel;
use utran_methods::worst_case::labels::word;
use utran_patterns::SpentOn;
use utran_sim::Occasion;
use utran_sim::steering::{Draw, Kind, Script, TOGETHER};

use crate::explanation::listed;

/// At most this many meetings are named.
const MAX_MEETINGS: usize = 3;

struct Namer<'a> {
    model: &'a SteeredModel<'a>,
    copies: HashMap<&'a Name, &'a str>,
    script: &'a Script,
    draws: &'a [Draw],
}

/// Something that happens to one job at one time.
struct Moment<'a> {
    time: f64,
    who: &'a str,
    what: Happening,
}

#[derive(Clone, Copy)]
enum Happening {
    /// The job comes, and the script has or has not chosen that time.
    Release {
        is_steered: bool,
    },
    Start(SpentOn),
    End(SpentOn),
}

/// Returns a clause for each kind of thing that the script asks for. `draws` are those of its run up to the violation.
pub fn coincidences(model: &SteeredModel, script: &Script, draws: &[Draw], until: f64) -> Vec<String> {
    let namer = Namer { model, copies: model.copy_names(), script, draws };
    [namer.meetings(until), namer.habits()].concat()
}

/// Lists those that pick a row in this run, each with the site of the pick.
pub fn picks<'a>(model: &'a SteeredModel, draws: &[Draw]) -> IndexMap<usize, &'a str> {
    let copies = model.copy_names();
    let sites = draws.iter().filter_map(|draw| Some((draw.site, model.legend.sites.get(draw.site)?)));
    let picks = sites.filter(|(_, site)| site.time().is_none());
    picks.filter_map(|(number, site)| Some((number, *copies.get(&site.automaton)?))).collect()
}

impl<'a> Namer<'a> {
    /// Names the fullest moment at which each actor is released, if the script has moved its releases.
    fn meetings(&self, until: f64) -> Vec<String> {
        let near = TOGETHER * self.model.course.instant;
        let mut moments = Vec::from_iter(self.draws.iter().flat_map(|draw| self.moments(draw)).flatten());
        moments.retain(|moment| moment.time <= until);
        moments.sort_by(|a, b| a.time.total_cmp(&b.time));
        let meetings = Vec::from_iter(moments.chunk_by(|a, b| b.time - a.time <= near));
        let size = |meeting: &[Moment]| BTreeSet::from_iter(meeting.iter().map(|moment| moment.who)).len();
        let mut fullest = HashMap::<&str, (usize, usize)>::new();
        for (position, meeting) in meetings.iter().enumerate() {
            let rank = (size(meeting), position);
            for moment in meeting.iter().filter(|it| matches!(it.what, Happening::Release { is_steered: true })) {
                fullest.entry(moment.who).and_modify(|known| *known = rank.max(*known)).or_insert(rank);
            }
        }
        let ranked = BTreeSet::from_iter(fullest.into_values());
        let named = BTreeSet::from_iter(ranked.iter().rev().take(MAX_MEETINGS).map(|(_, position)| *position));
        let more = (ranked.len() > named.len()).then(|| "other releases come at just the right times".into());
        named.into_iter().filter_map(|position| self.meeting(meetings[position])).chain(more).collect()
    }

    fn moments(&self, draw: &Draw) -> [Option<Moment<'a>>; 2] {
        let Some(spent_on) = self.spent_on(draw.site) else { return [None, None] };
        let moment = |time: Option<f64>, what| time.map(|time| Moment { time, who: self.who(draw.site), what });
        let course = &self.model.course;
        let Some(train) = course.sites()[draw.site].train.map(|train| &course.trains[train]) else {
            return [None, moment(draw.end, Happening::End(spent_on))];
        };
        let of_release = [Some(train.offset), train.gap, train.jitter];
        if !of_release.contains(&Some(draw.site)) {
            return [moment(Some(draw.at), Happening::Start(spent_on)), moment(draw.end, Happening::End(spent_on))];
        }
        let is_steered = of_release.into_iter().flatten().any(|site| self.values(site).next().is_some());
        let brings_work = train.jitter.is_none_or(|jitter| jitter == draw.site);
        [moment(brings_work.then_some(draw.at + draw.value), Happening::Release { is_steered }), None]
    }

    fn meeting(&self, meeting: &[Moment]) -> Option<String> {
        let releases = meeting.iter().filter(|moment| matches!(moment.what, Happening::Release { .. }));
        let time = releases.clone().next()?.time;
        let released = IndexSet::<_>::from_iter(releases.map(|moment| moment.who));
        let graph = &self.model.design.graph;
        let mut others = meeting.iter().rev().filter(|moment| !released.contains(moment.who));
        let other = others.clone().find(|moment| moment.time <= time).or_else(|| others.next_back());
        let other = other.and_then(|other| {
            let order = ["before", "as", "after"][(time.total_cmp(&other.time) as isize + 1) as usize];
            match other.what {
                Happening::Start(step) => {
                    Some(format!(", just {order} {} starts its `{}`", other.who, word(graph, step)))
                }
                Happening::End(step) => Some(format!(", just {order} {} ends its `{}`", other.who, word(graph, step))),
                Happening::Release { .. } => None,
            }
        });
        let verb = if released.len() > 1 { "are released together" } else { "is released" };
        let at = self.model.design.show_time(self.model.course.on_ticks(time) / self.model.horizon.clock_rate);
        Some(format!("{} {verb} at {at}{}", names(&released), other.unwrap_or_default()))
    }

    /// Names the other draws that the script has changed, with one clause for all who do the same.
    fn habits(&self) -> Vec<String> {
        let sites = BTreeSet::from_iter(self.draws.iter().map(|draw| draw.site));
        let habits_at = |site: usize| self.values(site).filter_map(move |value| Some((site, self.habit(site, value)?)));
        let all = Vec::from_iter(sites.into_iter().flat_map(habits_at));
        let is_work = |site: usize| self.model.course.sites()[site].kind == Kind::Work;
        let mut of_work = HashMap::<_, BTreeSet<_>>::new();
        for (site, habit) in all.iter().filter(|(site, _)| is_work(*site)) {
            of_work.entry(self.who(*site)).or_default().insert(habit);
        }
        let mut habits = IndexMap::<_, IndexSet<_>>::new();
        for &(site, habit) in &all {
            // If an actor hurries through one step and lingers in another, each is named.
            let step = self.spent_on(site).filter(|_| is_work(site) && of_work[self.who(site)].len() > 1);
            let step = step.map(|step| format!("'s `{}`", word(&self.model.design.graph, step)));
            habits.entry(habit).or_default().insert(format!("{}{}", self.who(site), step.unwrap_or_default()));
        }
        let clause = |([of_one, of_many], who): ([&str; 2], IndexSet<String>)| {
            format!("{} {}", names(&who), if who.len() > 1 { of_many } else { of_one })
        };
        habits.into_iter().map(clause).collect()
    }

    /// Returns what a value at a site comes to, as it is said of one and of many. A meeting says it for a release.
    fn habit(&self, number: usize, value: f64) -> Option<[&'static str; 2]> {
        let site = &self.model.course.sites()[number];
        let (is_longest, is_shortest) = (value >= site.harsh.max(site.mild), value <= site.harsh.min(site.mild));
        Some(match (site.kind, self.spent_on(number)) {
            (Kind::Offset, _) => return None,
            (Kind::Gap, Some(SpentOn::Gap)) if is_shortest => ["comes as often as it can", "come as often as they can"],
            (Kind::Gap, Some(SpentOn::Gap)) if is_longest => ["leaves its longest gap", "leave their longest gaps"],
            (Kind::Gap, Some(SpentOn::Jitter)) if is_longest => {
                ["has its longest jitter", "have their longest jitters"]
            }
            (Kind::Gap, Some(SpentOn::Gap | SpentOn::Jitter)) => return None,
            (Kind::Work | Kind::Gap | Kind::Pace, _) if is_longest => {
                ["takes as long as it can", "take as long as they can"]
            }
            (Kind::Work | Kind::Gap | Kind::Pace, _) if is_shortest => {
                ["is as quick as it can be", "are as quick as they can be"]
            }
            (Kind::Work | Kind::Gap | Kind::Pace, _) => ["takes just the right time", "take just the right times"],
            (Kind::Choice, _) if self.is_pick(number) => ["picks a certain row", "pick certain rows"],
            (Kind::Choice, _) => ["makes a certain choice", "make certain choices"],
            (Kind::Precedence, _) if value > 0.0 => ["wins a tie", "win ties"],
            (Kind::Precedence, _) => ["loses a tie", "lose ties"],
        })
    }

    /// Lists the values that the script has for a site.
    fn values(&self, site: usize) -> impl Iterator<Item = f64> {
        let single = self.script.values.range((site, 0)..=(site, usize::MAX)).map(|(_, value)| value);
        let usual = self.model.course.sites()[site].usual;
        self.script.rules.get(&site).into_iter().chain(single).copied().filter(move |value| *value != usual)
    }

    fn is_pick(&self, site: usize) -> bool {
        self.model.legend.sites.get(site).is_some_and(|site| self.copies.contains_key(&site.automaton))
    }

    fn spent_on(&self, site: usize) -> Option<SpentOn> {
        Some(self.model.legend.sites.get(site)?.time()?.spent_on)
    }

    /// Returns the name of the actor that draws at a site, or else the words for what does.
    fn who(&self, site: usize) -> &'a str {
        let processes = &self.model.model.processes;
        let automaton = match self.model.course.occasion(site) {
            Occasion::Call(site) => &self.model.legend.sites[site].automaton,
            Occasion::Edges { process, .. } | Occasion::Wait { process } | Occasion::Tie { process } => {
                &processes[process].name
            }
        };
        let role = || processes.iter().find(|process| process.name == *automaton).map(|process| process.role.as_str());
        self.copies.get(automaton).copied().or_else(role).unwrap_or(automaton)
    }
}

pub fn names(who: &IndexSet<impl ToString>) -> String {
    listed(who.iter().map(ToString::to_string))
}
