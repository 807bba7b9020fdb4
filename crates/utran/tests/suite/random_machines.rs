//! Random nested machines, against a plain recursive reading of the rules that shares no code with the patterns.

use std::collections::{BTreeMap, BTreeSet};

use utran::{Check, Method, Spec, Verdict};

const SIGNALS: usize = 3;
/// Entries, exits and effects are folded into a number below this, so that their order shows in the state.
const TRAILS: usize = 31;

struct State {
    region: usize,
    regions: Vec<usize>,
    defers: Option<usize>,
    /// If the state is a history, this says whether it is a deep one.
    history: Option<bool>,
    /// A choice has a branch for each parity of the trail.
    is_choice: bool,
}

impl State {
    fn is_plain(&self) -> bool {
        self.history.is_none() && !self.is_choice
    }
}

struct Transition {
    source: usize,
    signal: Option<usize>,
    /// The trail must have this parity for the transition to fire.
    guard: Option<usize>,
    target: Option<usize>,
}

#[derive(Default)]
struct Machine {
    is_eager: bool,
    /// This has the state that owns each region.
    owners: Vec<Option<usize>>,
    states: Vec<State>,
    transitions: Vec<Transition>,
    script: Vec<usize>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Moment {
    /// This has the active state of each region.
    active: BTreeMap<usize, usize>,
    /// This has the state that was last active in each region.
    last: BTreeMap<usize, usize>,
    trail: usize,
    mailbox: Vec<usize>,
    sent: usize,
    /// The transition under way has left these states.
    left: Vec<usize>,
}

impl Moment {
    fn mark(&mut self, mark: usize) {
        self.trail = (self.trail * 3 + mark) % TRAILS;
    }
}

fn mark(mark: usize) -> String {
    format!("{{ trail = (trail * 3 + {mark}) % {TRAILS} }}")
}

impl Machine {
    fn random(rng: &mut fastrand::Rng) -> Self {
        let mut machine = Self { is_eager: rng.bool(), ..Self::default() };
        machine.add_region(None, 2, rng);
        let plain = Vec::from_iter((0..machine.states.len()).filter(|it| machine.states[*it].is_plain()));
        for _ in 0..2 * plain.len() {
            let source = plain[rng.usize(..plain.len())];
            let signal = (rng.u8(..8) > 0).then(|| rng.usize(..SIGNALS));
            let target = (signal.is_none() || rng.u8(..6) > 0).then(|| rng.usize(..machine.states.len()));
            machine.transitions.push(Transition {
                source,
                signal,
                guard: (rng.u8(..3) == 0).then(|| rng.usize(..2)),
                target,
            });
        }
        let choices = (0..machine.states.len()).filter(|it| machine.states[*it].is_choice);
        let branches = choices.flat_map(|source| [0, 1].map(|parity| (source, Some(parity))));
        let branch =
            |(source, guard)| Transition { source, signal: None, guard, target: Some(plain[rng.usize(..plain.len())]) };
        machine.transitions.extend(branches.map(branch));
        machine.script = (0..4).map(|_| rng.usize(..SIGNALS)).collect();
        machine
    }

    fn add_region(&mut self, owner: Option<usize>, depth: usize, rng: &mut fastrand::Rng) -> usize {
        let region = self.owners.len();
        self.owners.push(owner);
        for nth in 0..rng.usize(2..=3) {
            let state = self.states.len();
            let history = (nth == 2 && rng.bool()).then(|| rng.bool());
            let is_choice = nth == 2 && history.is_none();
            let defers = (nth < 2 && rng.u8(..4) == 0).then(|| rng.usize(..SIGNALS));
            self.states.push(State { region, regions: Vec::new(), defers, history, is_choice });
            let count = if depth > 0 && nth < 2 { rng.usize(..5).saturating_sub(2) } else { 0 };
            self.states[state].regions = (0..count).map(|_| self.add_region(Some(state), depth - 1, rng)).collect();
        }
        region
    }

    fn text(&self, region: usize) -> String {
        let own = self.states.iter().enumerate().filter(|(_, state)| state.region == region);
        let written = own.map(|(nth, State { regions, defers, history, is_choice, .. })| {
            if let Some(is_deep) = history {
                return format!("{} history S{nth}\n", if *is_deep { "deep" } else { "" });
            }
            let leaving = self.transitions.iter().enumerate().filter(|(_, it)| it.source == nth).map(|(number, it)| {
                let signal = it.signal.map(|signal| format!("on m{signal}")).unwrap_or_default();
                let guard = it.guard.map_or("true".into(), |parity| format!("trail % 2 == {parity}"));
                let target = it.target.map(|target| format!("-> S{target}")).unwrap_or_default();
                format!("{signal} when {guard} {target} {}\n", mark(number))
            });
            if *is_choice {
                return format!("choice S{nth} {{ {} }}\n", String::from_iter(leaving));
            }
            let regions = regions.iter().map(|region| format!("region {{ {} }}\n", self.text(*region)));
            let inside =
                String::from_iter(defers.map(|it| format!("defer m{it}\n")).into_iter().chain(leaving).chain(regions));
            format!("state S{nth} {{ entry {} exit {} {inside} }}\n", mark(2 * nth), mark(2 * nth + 1))
        });
        written.collect()
    }

    /// Returns the state, and then those around it.
    fn path(&self, state: usize) -> Vec<usize> {
        std::iter::successors(Some(state), |inner| self.owners[self.states[*inner].region]).collect()
    }

    fn is_inside(&self, inner: usize, outer: usize) -> bool {
        self.path(inner)[1..].contains(&outer)
    }

    fn scope(&self, transition: &Transition) -> Option<usize> {
        let regions = |state| self.path(state).into_iter().map(|it| self.states[it].region);
        let target = transition.target?;
        regions(transition.source).find(|region| regions(target).any(|other| other == *region))
    }

    fn leave(&self, moment: &mut Moment, region: usize) {
        let state = moment.active.remove(&region).unwrap();
        self.states[state].regions.iter().rev().for_each(|inner| self.leave(moment, *inner));
        moment.left.push(state);
        if self.states[state].is_plain() {
            moment.mark(2 * state + 1);
        }
    }

    fn enter(&self, moment: &mut Moment, region: usize, path: &[usize], mut recalls: bool) {
        let first = self.states.iter().position(|state| state.region == region).unwrap();
        let last = moment.last.get(&region).copied();
        let state = match path.iter().find(|state| self.states[**state].region == region) {
            Some(&wanted) if let Some(is_deep) = self.states[wanted].history => {
                recalls = is_deep && last.is_some();
                last.unwrap_or(first)
            }
            Some(&wanted) => wanted,
            None => last.filter(|_| recalls).unwrap_or(first),
        };
        moment.active.insert(region, state);
        if self.states[state].is_plain() {
            moment.last.insert(region, state);
            moment.mark(2 * state);
        }
        self.states[state].regions.iter().for_each(|inner| self.enter(moment, *inner, path, recalls));
    }

    fn take(&self, moment: &mut Moment, nth: usize) {
        let transition = &self.transitions[nth];
        self.scope(transition).inspect(|scope| self.leave(moment, *scope));
        moment.mark(nth);
        self.scope(transition).inspect(|it| self.enter(moment, *it, &self.path(transition.target.unwrap()), false));
        let is_branch = |it: &Transition| Some(it.source) == transition.target && self.states[it.source].is_choice;
        let branch = self.transitions.iter().position(|it| is_branch(it) && it.guard == Some(moment.trail % 2));
        branch.inspect(|branch| self.take(moment, *branch));
    }

    /// Fires the transitions one after another, in every order, and skips each that conflicts with an earlier one.
    fn fire(&self, moment: &Moment, transitions: &[usize]) -> Vec<Moment> {
        let leaves = |one: usize, other: usize| {
            let transition = &self.transitions[one];
            let source = self.transitions[other].source;
            let is_within = |scope| self.path(source).iter().any(|state| self.states[*state].region == scope);
            self.scope(transition).map_or(transition.source == source, is_within)
        };
        let outcomes = transitions.iter().flat_map(|&nth| {
            let mut next = moment.clone();
            self.take(&mut next, nth);
            let left = std::mem::take(&mut next.left);
            let is_open =
                |it: &usize| !leaves(nth, *it) && !leaves(*it, nth) && !left.contains(&self.transitions[*it].source);
            self.fire(&next, &Vec::from_iter(transitions.iter().copied().filter(is_open)))
        });
        if transitions.is_empty() { vec![moment.clone()] } else { outcomes.collect() }
    }

    fn successors(&self, moment: &Moment) -> Vec<Moment> {
        let deferring =
            |signal| moment.active.values().copied().filter(move |it| self.states[*it].defers == Some(signal));
        let is_deferred = |signal: &usize| deferring(*signal).next().is_some();
        let enabled = |signal: Option<usize>| {
            Vec::from_iter((0..self.transitions.len()).filter(|nth| {
                let it = &self.transitions[*nth];
                let is_ready = match signal {
                    Some(signal) => !deferring(signal).any(|inner| self.is_inside(inner, it.source)),
                    None => self.states[it.source].regions.is_empty(),
                };
                let is_active = moment.active.values().any(|state| *state == it.source);
                it.signal == signal && is_active && is_ready && it.guard.is_none_or(|parity| moment.trail % 2 == parity)
            }))
        };
        let sifted = |until: usize, taken: Option<usize>| {
            let kept = moment
                .mailbox
                .iter()
                .enumerate()
                .filter(|(at, it)| Some(*at) != taken && (*at >= until || is_deferred(it)));
            Moment { mailbox: kept.map(|(_, signal)| *signal).collect(), ..moment.clone() }
        };
        let reach = |place: usize| if self.is_eager { usize::MAX } else { place };
        let mut next =
            Vec::from_iter(enabled(None).into_iter().flat_map(|nth| self.fire(&sifted(reach(0), None), &[nth])));
        if let Some(place) = moment.mailbox.iter().position(|signal| !enabled(Some(*signal)).is_empty()) {
            let all = enabled(Some(moment.mailbox[place]));
            let is_beaten = |nth: usize| {
                all.iter().any(|it| self.is_inside(self.transitions[*it].source, self.transitions[nth].source))
            };
            next.extend(self.fire(
                &sifted(reach(place), Some(place)),
                &Vec::from_iter(all.iter().copied().filter(|it| !is_beaten(*it))),
            ));
        }
        if next.is_empty() {
            next.push(sifted(usize::MAX, None));
        }
        let sending = |signal: &usize| Moment {
            mailbox: [&moment.mailbox[..], &[*signal]].concat(),
            sent: moment.sent + 1,
            ..moment.clone()
        };
        next.extend(self.script.get(moment.sent).map(sending));
        next
    }

    /// Returns each reachable pair of an active state and a trail.
    fn reachable(&self) -> BTreeSet<(usize, usize)> {
        let mut start = Moment::default();
        self.enter(&mut start, 0, &[], false);
        let mut seen = BTreeSet::from([start.clone()]);
        let mut pending = vec![start];
        while let Some(moment) = pending.pop() {
            pending.extend(self.successors(&moment).into_iter().filter(|next| seen.insert(next.clone())));
        }
        seen.iter().flat_map(|moment| moment.active.values().map(|state| (*state, moment.trail))).collect()
    }
}

#[test]
#[ignore = "it is in `cargo xtask slow`"]
fn a_search_reaches_just_what_the_rules_do() {
    let mut pairs = 0;
    for seed in 0..150 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let machine = Machine::random(&mut rng);
        let reachable = Vec::from_iter(machine.reachable());
        let condition = |(state, trail): &(usize, usize)| format!("(o in S{state} and o.trail == {trail})");
        let plain = (0..machine.states.len()).filter(|state| machine.states[*state].is_plain());
        let bounds = plain.map(|state| {
            let trails = Vec::from_iter(reachable.iter().filter(|it| it.0 == state).map(|it| it.1.to_string()));
            format!(
                "invariant within{state} {{ not o in S{state} or exists t in [{}]: o.trail == t }}\n",
                trails.join(", ")
            )
        });
        let samples = rng.choose_multiple(&reachable, 20).into_iter().enumerate();
        let text = format!(
            "signal m0, m1, m2
             class C {{ attribute trail: 0..{TRAILS}  machine {{ deferral {}\n{} }} }}
             object o: C
             environment {{ {} }}\n{}",
            if machine.is_eager { "eager" } else { "lazy" },
            machine.text(0),
            String::from_iter(machine.script.iter().map(|signal| format!("send m{signal} to o  "))),
            String::from_iter(
                bounds.chain(samples.map(|(nth, pair)| format!("reachable r{nth} {{ {} }}\n", condition(pair))))
            ),
        );
        let spec = Spec::parse(&text).unwrap_or_else(|error| panic!("{error}"));
        crate::uml_twins::assert_survives(&text);
        let report = spec.check(Check::new().method(Method::Exhaustive)).unwrap();
        assert_eq!(report.verdict(), Verdict::Holds, "seed {seed}:\n{text}");
        assert_ne!(spec.check(Check::new().runs(20)).unwrap().verdict(), Verdict::Violated, "seed {seed}:\n{text}");
        pairs += reachable.len();
    }
    assert!(pairs > 1_000, "only {pairs} pairs were compared");
}
