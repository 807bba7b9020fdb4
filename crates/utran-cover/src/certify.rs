//! Checks the inductive certificate behind a "holds". It shares no search code with the algorithms that have found it.
//!
//! A vector is *excluded* if it covers a member of the basis or exceeds an invariant. If every target is excluded, no
//! initial vector is, and no rule leads from one that is not to one that is, then no run gets to a target.

use foldhash::{HashMap, HashSet};

use crate::system::{Broadcast, Goal, Rule, System, Transfer};
use crate::vector::{State, Vector};

/// A place invariant, as an inequality: the weighted sum of every reachable vector is at most the bound.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invariant {
    pub weights: Vector,
    pub bound: u64,
}

impl Invariant {
    /// Returns the invariant with the least bound that all initial vectors satisfy, if there is such a bound.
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

    /// Returns whether no rule increases the sum, in any vector that satisfies this invariant and the `given` ones.
    pub fn is_preserved(&self, system: &System, given: &[Self]) -> bool {
        let is_possible = |vector: &[(State, u32)]| !given.iter().chain([self]).any(|it| it.excludes(vector));
        let gains = |(state, transfer): &(State, &Transfer)| match transfer {
            Transfer::Becomes(ends) => self.sum(&Vector::of(ends.iter().copied())) > self.weights.count(*state).into(),
            Transfer::Blocks => false,
        };
        let gainers =
            |broadcast: &Broadcast| Vec::from_iter(broadcast.transfers().filter(gains).map(|(state, _)| state));
        let gainers = Vec::from_iter(system.broadcasts.iter().map(gainers));
        system.rules.iter().all(|Rule { needs, gives, broadcast, name: _ }| {
            let mut receivers = broadcast.iter().flat_map(|broadcast| &gainers[*broadcast]);
            let grows =
                self.sum(gives) > self.sum(needs) || receivers.any(|it| is_possible(&needs.plus(&Vector::of([*it]))));
            !grows || !is_possible(needs)
        })
    }
}

/// Returns whether a basis and invariants prove that no target can be covered, or `None` if `stop` ends the check
/// first. Each invariant may rely on those before it.
pub fn is_inductive(
    system: &System,
    goal: &Goal,
    (basis, invariants): (&[Vector], &[Invariant]),
    stop: &dyn Fn() -> bool,
) -> Option<bool> {
    let members = BasisTrie::new(basis);
    let is_excluded =
        |vector: Vector| members.has_member_below(0, &vector) || invariants.iter().any(|it| it.excludes(&vector));
    let is_valid = |(nth, it): (usize, &Invariant)| {
        Invariant::new(system, it.weights.clone()).is_some_and(|least| least.bound <= it.bound)
            && it.is_preserved(system, &invariants[..nth])
    };
    if !invariants.iter().enumerate().all(is_valid)
        || basis.iter().any(|member| system.can_start_with(member))
        || !goal.targets.iter().flat_map(|target| target.vectors()).all(is_excluded)
    {
        return Some(false);
    }

    let no_broadcast = Broadcast::default();
    let mut by_broadcast = HashMap::<_, Vec<&Rule>>::default();
    let mut by_output = HashMap::<State, Vec<&Rule>>::default();
    let received =
        |broadcast: Option<usize>| broadcast.map_or(&no_broadcast, |broadcast| &system.broadcasts[broadcast]);
    for rule @ Rule { needs, gives, broadcast, name: _ } in &system.rules {
        by_broadcast.entry(*broadcast).or_default().push(rule);
        let is_put_back = |state: &State| {
            gives.count(*state) <= needs.count(*state) && received(*broadcast).sources(state) == [*state]
        };
        gives
            .states()
            .filter(|state| !is_put_back(state))
            .for_each(|state| by_output.entry(state).or_default().push(rule));
    }
    for member in basis {
        let is_safe = |rule: &&Rule| {
            let ways = preimage(received(rule.broadcast), &member.minus(&rule.gives)).into_iter();
            ways.map(|others| others.plus(&rule.needs)).all(|it| it.covers(member) || is_excluded(it))
        };
        // A rule that gives the member nothing new is safe if its broadcast is so by itself.
        let mut producers = member.states().flat_map(|state| by_output.get(&state)).flatten();
        let are_safe = |(broadcast, rules): (&Option<usize>, &Vec<&Rule>)| {
            received(*broadcast).leaves_alone(member)
                || preimage(received(*broadcast), member).into_iter().all(is_excluded)
                || rules.iter().all(is_safe)
        };
        if stop() {
            return None;
        } else if !producers.all(is_safe) || !by_broadcast.iter().all(are_safe) {
            return Some(false);
        }
    }
    Some(true)
}

/// A trie of the members of a basis. Its nodes are their prefixes, and the empty prefix has the number 0.
struct BasisTrie {
    longer: HashMap<(u32, State), Vec<(u32, u32)>>,
    is_whole: Vec<bool>,
}

impl BasisTrie {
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

    /// Returns whether some member has the prefix `start`, and goes on with entries that `rest` covers.
    fn has_member_below(&self, start: u32, rest: &[(State, u32)]) -> bool {
        self.is_whole[start as usize]
            || rest.iter().enumerate().any(|(position, &(state, most))| {
                let mut longer = self.longer.get(&(start, state)).into_iter().flatten();
                longer.any(|&(count, longer)| count <= most && self.has_member_below(longer, &rest[position + 1..]))
            })
    }
}

/// Returns vectors of which one must be covered before the broadcast, if `after` is to be covered after it.
fn preimage(broadcast: &Broadcast, after: &Vector) -> HashSet<Vector> {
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
