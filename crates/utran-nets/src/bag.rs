//! Symbolic multisets (bags), whose tokens and counts are expressions over variables and the marking.

use std::collections::BTreeMap;

use utran_automata::Operator;

use crate::expr::{Each, Expr, Kind, Var, balanced};

/// A multiset holds at most this many tokens of one value.
pub const MAX_COUNT: i64 = u32::MAX as i64;

/// A multiset of ordinals, as a sum of parts. A token whose count is 0 is never evaluated, and so cannot fail.
#[derive(Debug, Clone, Default)]
pub struct Bag {
    /// This maps each constant token to its count.
    fixed: BTreeMap<i64, Expr>,
    /// These parts have loops, or tokens that are not constants.
    loose: Vec<Part>,
}

/// A term of a multiset. It adds `count` copies of `token` in each iteration of its loops, of which the first is the
/// outermost.
#[derive(Debug, Clone)]
pub struct Part {
    pub loops: Vec<Loop>,
    pub count: Expr,
    pub token: Expr,
}

/// A loop over the different tokens that a place holds.
#[derive(Debug, Clone, Copy)]
pub struct Loop {
    each: Each,
    /// The type of the place has this many values.
    values: i64,
}

impl Loop {
    fn new(place: usize, values: i64) -> Self {
        Self { each: Each { place, token: Var::fresh(), count: Var::fresh() }, values }
    }

    fn token(self) -> Expr {
        Expr::variable(self.each.token, 0, self.values - 1)
    }

    fn count(self) -> Expr {
        Expr::variable(self.each.count, 1, MAX_COUNT)
    }
}

impl Part {
    /// Returns the part's one loop, if the part is exactly what that loop's place holds.
    fn whole_place(&self) -> Option<Loop> {
        let [only] = self.loops[..] else { return None };
        (self.count == only.count() && self.token == only.token()).then_some(only)
    }

    /// Returns a copy with fresh loop variables, which can be used inside the loops of the original.
    fn renamed(&self) -> Self {
        let loops = Vec::from_iter(self.loops.iter().map(|old| Loop::new(old.each.place, old.values)));
        let value_of = |var| {
            self.loops.iter().zip(&loops).find_map(|(old, new)| {
                (var == old.each.token).then(|| new.token()).or_else(|| (var == old.each.count).then(|| new.count()))
            })
        };
        match loops.is_empty() {
            true => self.clone(),
            false => Self { count: self.count.substitute(&value_of), token: self.token.substitute(&value_of), loops },
        }
    }

    /// Returns `body` combined by `op` over all iterations. `neutral` is the identity of `op`.
    fn fold(&self, op: Operator, neutral: i64, body: Expr) -> Expr {
        self.loops.iter().rfold(body, |body, iteration| Expr::fold(op, iteration.each, neutral.into(), body))
    }

    /// Returns an expression that is `value` if the part's count is positive, and else `otherwise`.
    fn if_present(&self, value: Expr, otherwise: i64) -> Expr {
        self.count.is_positive().choose(value, otherwise)
    }

    /// Returns how many copies of `token` the part adds in one iteration.
    fn count_if_it_is(&self, token: &Expr) -> Expr {
        let count = self.token.equals(token).choose(&self.count, 0);
        if self.token.may_fail { self.if_present(count, 0) } else { count }
    }

    fn count_of(&self, token: &Expr) -> Expr {
        if let Some(Loop { each, values }) = self.whole_place() {
            // The bag may have been given a wider type than the place has.
            return token.below(values).choose(Expr::new(Kind::Count(each.place), [token.clone()], (0, MAX_COUNT)), 0);
        }
        let other = self.renamed();
        other.fold(Operator::Add, 0, other.count_if_it_is(token))
    }

    /// Returns how many copies of the present iteration's token the earlier iterations have added.
    fn count_so_far(&self) -> Expr {
        if self.loops.is_empty() || matches!(self.loops[..], [only] if self.token == only.token()) {
            return 0.into();
        }
        let other = self.renamed();
        let is_earlier = other.loops.iter().zip(&self.loops).rfold(Expr::from(0), |inner, (theirs, ours)| {
            theirs.token().below(ours.token()).or(theirs.token().equals(ours.token()).and(inner))
        });
        other.fold(Operator::Add, 0, is_earlier.choose(other.count_if_it_is(&self.token), 0))
    }
}

impl Bag {
    pub fn single(token: Expr) -> Self {
        Self::from_iter([Part { loops: Vec::new(), count: 1.into(), token }])
    }

    pub fn constant(tokens: &[(i64, i64)]) -> Self {
        Self { fixed: tokens.iter().map(|&(token, count)| (token, count.into())).collect(), loose: Vec::new() }
    }

    /// Returns the tokens of a place in the present marking. The place's type has `values` values.
    pub fn place(place: usize, values: i64) -> Self {
        let iteration = Loop::new(place, values);
        Self {
            fixed: BTreeMap::new(),
            loose: vec![Part { loops: vec![iteration], count: iteration.count(), token: iteration.token() }],
        }
    }

    pub fn parts(&self) -> impl Iterator<Item = Part> {
        let fixed =
            |(token, count): (&i64, &Expr)| Part { loops: Vec::new(), count: count.clone(), token: (*token).into() };
        self.fixed.iter().map(fixed).chain(self.loose.iter().cloned())
    }

    pub fn len(&self) -> usize {
        self.fixed.len() + self.loose.len()
    }

    /// Estimates the operations that it takes to look each token of either multiset up in the other.
    pub fn cost_beside(&self, other: &Self) -> usize {
        self.len() * (other.loose.len() + 1) + self.loose.len() * other.len()
    }

    pub fn add(&mut self, other: &Self) {
        self.extend(other.parts());
    }

    /// Returns the multiset in which each part has the count that `count` gives for it.
    pub fn recounted(&self, mut count: impl FnMut(&Part) -> Expr) -> Self {
        self.parts().map(|part| Part { count: count(&part), ..part }).collect()
    }

    pub fn only_if(&self, condition: &Expr) -> Self {
        self.recounted(|part| condition.choose(&part.count, 0))
    }

    /// Returns the sum of the images of the parts whose counts are positive.
    pub fn flat_map<E>(&self, mut image: impl FnMut(&Part) -> Result<Self, E>) -> Result<Self, E> {
        let mut all = Self::default();
        for part in self.parts() {
            let inside = |inner: Part| {
                let count = if inner.count == part.count { inner.count } else { part.if_present(inner.count, 0) };
                Part { loops: [&part.loops[..], &inner.loops].concat(), count, token: inner.token }
            };
            all.extend(image(&part)?.parts().map(inside));
        }
        Ok(all)
    }

    fn count_of(&self, token: &Expr) -> Expr {
        let fixed = match token.known() {
            Some(token) => self.fixed.get(&token).cloned().unwrap_or_else(|| 0.into()),
            None => Expr::sum(self.fixed.iter().map(|(known, count)| token.equals(*known).choose(count, 0))),
        };
        fixed + Expr::sum(self.loose.iter().map(|part| part.count_of(token)))
    }

    /// Returns an equal multiset in which no two parts with positive counts have the same token.
    pub fn distinct(&self) -> Self {
        if self.loose.is_empty() || self.len() == 1 && self.loose[0].count_so_far().known() == Some(0) {
            return self.clone();
        }
        let mut earlier = Self::default();
        self.recounted(|part| {
            let is_first = (earlier.count_of(&part.token) + part.count_so_far()).equals(0);
            earlier.extend([part.clone()]);
            part.if_present(is_first.choose(self.count_of(&part.token), 0), 0)
        })
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.pointwise(other, |ours, theirs| (ours - theirs).binary(Operator::Maximum, 0))
    }

    pub fn intersect(&self, other: &Self) -> Self {
        self.pointwise(other, |ours, theirs| ours.binary(Operator::Minimum, theirs))
    }

    fn pointwise(&self, other: &Self, combine: impl Fn(&Expr, Expr) -> Expr) -> Self {
        self.distinct().recounted(|part| part.if_present(combine(&part.count, other.count_of(&part.token)), 0))
    }

    pub fn is_subset(&self, other: &Self) -> Expr {
        Expr::all(self.parts().map(|part| {
            let fits = self.count_of(&part.token).at_most(other.count_of(&part.token));
            part.fold(Operator::Minimum, 1, part.if_present(fits, 1))
        }))
    }

    pub fn equals(&self, other: &Self) -> Expr {
        let (simpler, rest) = if self.loose.len() < other.loose.len() { (self, other) } else { (other, self) };
        self.cardinality().equals(other.cardinality()).and(simpler.is_subset(rest))
    }

    pub fn cardinality(&self) -> Expr {
        Expr::sum(self.parts().map(|part| match part.whole_place() {
            Some(all) => Expr::new(Kind::Total(all.each.place), [], (0, 1 << 52)),
            None => part.fold(Operator::Add, 0, part.count.clone()),
        }))
    }

    /// Returns the least or the greatest multiplicity among the tokens, for the operator `Minimum` or `Maximum`.
    pub fn extreme(&self, op: Operator) -> Expr {
        let neutral = if op == Operator::Minimum { MAX_COUNT } else { 0 };
        let extreme = |part: Part| part.fold(op, neutral, part.if_present(self.count_of(&part.token), neutral));
        balanced(self.parts().map(extreme), |a, b| a.binary(op, b)).unwrap_or_else(|| neutral.into())
    }
}

impl Extend<Part> for Bag {
    fn extend<I: IntoIterator<Item = Part>>(&mut self, parts: I) {
        for part in parts.into_iter().filter(|part| part.count.known() != Some(0)) {
            match part.token.known() {
                Some(token) if part.loops.is_empty() => {
                    let sum = self.fixed.get(&token).map_or_else(|| part.count.clone(), |known| known + &part.count);
                    self.fixed.insert(token, sum);
                }
                _ => self.loose.push(part),
            }
        }
    }
}

impl FromIterator<Part> for Bag {
    fn from_iter<I: IntoIterator<Item = Part>>(parts: I) -> Self {
        let mut bag = Self::default();
        bag.extend(parts);
        bag
    }
}
