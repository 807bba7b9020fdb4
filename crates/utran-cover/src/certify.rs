//! Checks the evidence for a "holds", and shares no code with the searches that have found it.
//!
//! A vector is *ruled out* if it covers a member of the basis or exceeds an invariant. If every target is ruled out,
//! no initial vector is, and no rule leads from one that is not to one that is, then no run gets to a target.

use foldhash::{HashMap, HashSet};

use crate::system::{Broadcast, Fate, Goal, Rule, System};
use crate::vector::{State, Vector};

/// The weighted sum of every reachable vector is at most the bound.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invariant {
    pub weights: Vector,
    pub bound: u64,
}

impl Invariant {
    /// With the bound that the initial vectors give it, if there is one.
    pub fn new(system: &System, weights: Vector) -> Option<Self> {
        let most = weights.states().map(|state| Some((state, system.states[state as usize].most?)));
        let most = most.collect::<Option<Vector>>()?;
        let unbounded = Self { weights, bound: u64::MAX };
        Some(Self { bound: u64::try_from(unbounded.sum(&most)).ok()?, ..unbounded })
    }

    pub fn sum(&self, vector: &[(State, u32)]) -> u128 {
        vector.iter().map(|&(state, count)| u128::from(count) * u128::from(self.weights.count(state))).sum()
    }

    pub fn excludes(&self, vector: &[(State, u32)]) -> bool {
        self.sum(vector) > self.bound.into()
    }

    /// Whether no rule makes its sum greater, in a vector that keeps to it and to the `given` ones.
    pub fn is_kept(&self, system: &System, given: &[Self]) -> bool {
        let is_possible = |vector: &[(State, u32)]| !given.iter().chain([self]).any(|it| it.excludes(vector));
        let gains = |(state, fate): &(State, &Fate)| match fate {
            Fate::Becomes(ends) => self.sum(&Vector::of(ends.iter().copied())) > self.weights.count(*state).into(),
            Fate::Blocks => false,
        };
        let gainers = |broadcast: &Broadcast| Vec::from_iter(broadcast.fates().filter(gains).map(|(state, _)| state));
        let gainers = Vec::from_iter(system.broadcasts.iter().map(gainers));
        system.rules.iter().all(|Rule { needs, gives, broadcast, .. }| {
            let mut hearers = broadcast.iter().flat_map(|broadcast| &gainers[*broadcast]);
            let grows =
                self.sum(gives) > self.sum(needs) || hearers.any(|it| is_possible(&needs.plus(&Vector::of([*it]))));
            !grows || !is_possible(needs)
        })
    }
}

/// Each invariant may rely on those before it. `None` if `stop` says so first.
pub fn is_inductive(
    system: &System,
    goal: &Goal,
    (basis, invariants): (&[Vector], &[Invariant]),
    stop: &dyn Fn() -> bool,
) -> Option<bool> {
    let members = Members::new(basis);
    let is_ruled_out =
        |vector: Vector| members.has_one_in(0, &vector) || invariants.iter().any(|it| it.excludes(&vector));
    let is_valid = |(nth, it): (usize, &Invariant)| {
        Invariant::new(system, it.weights.clone()).is_some_and(|least| least.bound <= it.bound)
            && it.is_kept(system, &invariants[..nth])
    };
    if !invariants.iter().enumerate().all(is_valid)
        || basis.iter().any(|member| system.can_start_with(member))
        || !goal.targets.iter().flat_map(|target| target.vectors()).all(is_ruled_out)
    {
        return Some(false);
    }

    let (silence, mut by_broadcast) = (Broadcast::default(), HashMap::<_, Vec<&Rule>>::default());
    let mut by_gift = HashMap::<State, Vec<&Rule>>::default();
    let heard = |broadcast: Option<usize>| broadcast.map_or(&silence, |broadcast| &system.broadcasts[broadcast]);
    for rule @ Rule { needs, gives, broadcast, .. } in &system.rules {
        by_broadcast.entry(*broadcast).or_default().push(rule);
        let is_put_back =
            |state: &State| gives.count(*state) <= needs.count(*state) && heard(*broadcast).sources(state) == [*state];
        gives
            .states()
            .filter(|state| !is_put_back(state))
            .for_each(|state| by_gift.entry(state).or_default().push(rule));
    }
    for member in basis {
        let is_safe = |rule: &&Rule| {
            let ways = before(heard(rule.broadcast), &member.minus(&rule.gives)).into_iter();
            ways.map(|others| others.plus(&rule.needs)).all(|it| it.covers(member) || is_ruled_out(it))
        };
        // A rule that gives the member nothing new is safe if its broadcast is so by itself.
        let mut givers = member.states().flat_map(|state| by_gift.get(&state)).flatten();
        let are_safe = |(broadcast, rules): (&Option<usize>, &Vec<&Rule>)| {
            heard(*broadcast).leaves_alone(member)
                || before(heard(*broadcast), member).into_iter().all(is_ruled_out)
                || rules.iter().all(is_safe)
        };
        if stop() {
            return None;
        } else if !givers.all(is_safe) || !by_broadcast.iter().all(are_safe) {
            return Some(false);
        }
    }
    Some(true)
}

/// The beginnings of the members of a basis, by number. The empty one is 0.
struct Members {
    longer: HashMap<(u32, State), Vec<(u32, u32)>>,
    is_whole: Vec<bool>,
}

impl Members {
    fn new(basis: &[Vector]) -> Self {
        let mut this = Self { longer: HashMap::default(), is_whole: vec![false] };
        for member in basis {
            let end = member.iter().fold(0, |start, &(state, count)| {
                let known = this.longer.entry((start, state)).or_default();
                known.iter().find(|it| it.0 == count).map(|it| it.1).unwrap_or_else(|| {
                    known.push((count, this.is_whole.len() as u32));
                    this.is_whole.push(false);
                    this.is_whole.len() as u32 - 1
                })
            });
            this.is_whole[end as usize] = true;
        }
        this
    }

    /// Whether some member has this beginning, and goes on with a part of `rest`.
    fn has_one_in(&self, start: u32, rest: &[(State, u32)]) -> bool {
        self.is_whole[start as usize]
            || rest.iter().enumerate().any(|(position, &(state, most))| {
                let mut longer = self.longer.get(&(start, state)).into_iter().flatten();
                longer.any(|&(count, longer)| count <= most && self.has_one_in(longer, &rest[position + 1..]))
            })
    }
}

/// Whatever covers `after` once it has heard the broadcast has covered one of these before.
fn before(broadcast: &Broadcast, after: &Vector) -> HashSet<Vector> {
    let (kept, moved): (Vec<_>, Vec<_>) = after.iter().partition(|(state, _)| broadcast.sources(state) == [*state]);
    moved.iter().fold(HashSet::from_iter([Vector::from_iter(kept)]), |so_far, (state, count): &(State, u32)| {
        let ways = match broadcast.sources(state) {
            [only] => HashSet::from_iter([Vector::from_iter([(*only, *count)])]),
            sources => (0..*count).fold(HashSet::from_iter([Vector::default()]), |ways, _| {
                let with_one_more = |way: &Vector| {
                    let sent = way
                        .iter()
                        .map(|&(from, count)| count as usize * sources.iter().filter(|it| **it == from).count());
                    match sent.sum::<usize>() >= *count as usize {
                        true => vec![way.clone()],
                        false => sources.iter().map(|source| way.plus(&Vector::of([*source]))).collect(),
                    }
                };
                ways.iter().flat_map(with_one_more).collect()
            }),
        };
        so_far.iter().flat_map(|vector| ways.iter().map(|way| vector.join(way))).collect()
    })
}
