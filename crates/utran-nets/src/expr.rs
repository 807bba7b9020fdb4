//! Arithmetic on 64-bit integers, to which all the types and multisets of a net come down.
//!
//! An expression knows the range of its values, and whether it can fail. The constructors use that to fold constants
//! and to leave out checks, so one without variables is always a constant or a failure.

mod range;

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::{Add, Deref, Div, Mul, Not, Rem, Sub};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::fast::FixedState;
use utran_automata::Operator;

use crate::domain::Domain;
use crate::fault::Fault;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Var(u64);

#[derive(Debug, Clone)]
pub struct Expr(Arc<Node>);

#[derive(Debug)]
pub struct Node {
    pub kind: Kind,
    pub operands: Box<[Expr]>,
    pub low: i64,
    pub high: i64,
    pub may_fail: bool,
    /// This counts the nodes of the expression as a tree, in which a shared operand counts each time that it occurs.
    pub size: u32,
    pub depth: u32,
    hash: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Kind {
    Constant(i64),
    Variable(Var),
    /// The operator wraps on overflow. The builder of the node ensures that it never divides by zero.
    Binary(Operator),
    /// The first operand chooses the second or the third, and only the chosen one is evaluated.
    If,
    /// The node always fails. It carries the value that was refused.
    Fail(Fault, i64),
    /// The node has the value of its operand, and fails if that is outside the domain.
    Check(Domain, Fault),
    /// A step function: the node has the value beside the last threshold that its operand reaches, or else the first
    /// value.
    Steps(Arc<[(i64, i64)]>),
    /// The operands are the digits of a mixed-radix number with these radices, the least significant first.
    Pack(Arc<[i64]>),
    /// The node counts how often this place holds the token that is its operand.
    Count(usize),
    /// The node counts all tokens in this place.
    Total(usize),
    /// The node starts from its first operand, and combines that with the second for each different token of a place.
    Fold(Operator, Each),
    /// The node is 1 if this transition is enabled.
    Enabled(usize),
    /// The node is 1 if no transition is enabled.
    Stuck,
}

/// A loop over the different tokens of a place.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Each {
    pub place: usize,
    pub token: Var,
    pub count: Var,
}

impl Kind {
    /// Returns whether a node of this kind can fail even if its operands do not.
    fn can_fail(&self) -> bool {
        match self {
            Self::Fail(..) | Self::Check(..) => true,
            Self::Constant(_)
            | Self::Variable(_)
            | Self::Binary(_)
            | Self::If
            | Self::Steps(_)
            | Self::Pack(_)
            | Self::Count(_)
            | Self::Total(_)
            | Self::Fold(..)
            | Self::Enabled(_)
            | Self::Stuck => false,
        }
    }
}

impl Var {
    pub fn fresh() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl Expr {
    /// Returns a node whose values lie in this range, or a constant if it can have only one value and cannot fail.
    pub fn new(kind: Kind, operands: impl Into<Box<[Self]>>, (low, high): (i64, i64)) -> Self {
        let operands = operands.into();
        let may_fail = kind.can_fail() || operands.iter().any(|it| it.may_fail);
        if low == high && !may_fail && kind != Kind::Constant(low) {
            return low.into();
        }
        let size = operands.iter().fold(1_u32, |size, operand| size.saturating_add(operand.size));
        let depth = 1 + operands.iter().map(|operand| operand.depth).max().unwrap_or(0);
        let hash = FixedState::default().hash_one((&kind, &operands));
        Self(Arc::new(Node { kind, operands, low, high, may_fail, size, depth, hash }))
    }

    pub fn variable(var: Var, low: i64, high: i64) -> Self {
        Self::new(Kind::Variable(var), [], (low, high))
    }

    pub fn fail(fault: Fault) -> Self {
        Self::new(Kind::Fail(fault, 0), [], (0, 0))
    }

    pub fn stuck() -> Self {
        Self::new(Kind::Stuck, [], (0, 1))
    }

    pub fn known(&self) -> Option<i64> {
        if let Kind::Constant(value) = self.kind { Some(value) } else { None }
    }

    pub fn always_fails(&self) -> bool {
        matches!(self.kind, Kind::Fail(..))
    }

    pub fn binary(&self, op: Operator, other: impl Into<Self>) -> Self {
        let a = self.clone();
        let b = other.into();
        match (op, a.known(), b.known()) {
            _ if a.always_fails() => a,
            _ if b.always_fails() => b,
            (_, Some(a), Some(b)) => range::apply(op, a, b).into(),
            (Operator::Add | Operator::Multiply, Some(_), None) => b.binary(op, a),
            (Operator::Subtract, _, Some(amount)) => a + amount.wrapping_neg(),
            (Operator::Add, _, Some(0)) | (Operator::Multiply | Operator::Divide, _, Some(1)) => a,
            (Operator::Add, _, Some(amount)) if let Some((base, offset)) = a.offset() => {
                base + offset.wrapping_add(amount)
            }
            (Operator::Remainder, _, Some(radix)) if a.low >= 0 && a.high < radix => a,
            (Operator::NotEqual, _, Some(0)) if a.is_truth() => a,
            (_, _, Some(bound))
                if op.is_comparison()
                    && let Some((base, offset)) = a.offset() =>
            {
                base.binary(op, bound.saturating_sub(offset))
            }
            _ => {
                let range = range::of(op, (a.low, a.high), (b.low, b.high));
                Self::new(Kind::Binary(op), [a, b], range)
            }
        }
    }

    /// Returns the base and the constant, if the expression adds a constant to something.
    pub fn offset(&self) -> Option<(&Self, i64)> {
        match (&self.kind, &*self.operands) {
            (Kind::Binary(Operator::Add), [base, offset]) => Some((base, offset.known()?)),
            _ => None,
        }
    }

    fn is_truth(&self) -> bool {
        self.low >= 0 && self.high <= 1
    }

    pub fn equals(&self, other: impl Into<Self>) -> Self {
        self.binary(Operator::Equal, other)
    }

    pub fn below(&self, other: impl Into<Self>) -> Self {
        self.binary(Operator::Less, other)
    }

    pub fn at_most(&self, other: impl Into<Self>) -> Self {
        self.binary(Operator::AtMost, other)
    }

    pub fn is_positive(&self) -> Self {
        if self.is_truth() { self.clone() } else { self.binary(Operator::Greater, 0) }
    }

    pub fn is_in(&self, domain: &Domain) -> Self {
        let within = |&(low, high): &_| self.binary(Operator::AtLeast, low).and(self.at_most(high));
        Self::any(domain.ranges().iter().map(within))
    }

    /// Returns the conditional `self ? then : otherwise`. The value of `self` must be 0 or 1.
    pub fn choose(&self, then: impl Into<Self>, otherwise: impl Into<Self>) -> Self {
        let then = then.into();
        let otherwise = otherwise.into();
        match (self.known(), then.known(), otherwise.known()) {
            _ if self.always_fails() => self.clone(),
            (Some(0), ..) => otherwise,
            (Some(_), ..) => then,
            (None, Some(1), Some(0)) => self.clone(),
            _ => {
                let reached = || [&then, &otherwise].into_iter().filter(|branch| !branch.always_fails());
                let range = (reached().map(|it| it.low).min(), reached().map(|it| it.high).max());
                Self::new(Kind::If, [self.clone(), then, otherwise], (range.0.unwrap_or(0), range.1.unwrap_or(0)))
            }
        }
    }

    pub fn and(&self, other: impl Into<Self>) -> Self {
        self.choose(other, 0)
    }

    pub fn or(&self, other: impl Into<Self>) -> Self {
        self.choose(1, other)
    }

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        balanced(parts, |a, b| a.and(b)).unwrap_or_else(|| 1.into())
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        balanced(parts, |a, b| a.or(b)).unwrap_or_else(|| 0.into())
    }

    pub fn sum(parts: impl IntoIterator<Item = Self>) -> Self {
        balanced(parts, |a, b| a + b).unwrap_or_else(|| 0.into())
    }

    /// Returns the operands of a conjunction. Any other expression is its own one conjunct, and `true` has none.
    pub fn conjuncts(&self) -> Vec<Self> {
        match (&self.kind, &*self.operands) {
            (Kind::If, [a, b, no]) if no.known() == Some(0) => [a.conjuncts(), b.conjuncts()].concat(),
            (Kind::Constant(1), _) => Vec::new(),
            _ => vec![self.clone()],
        }
    }

    pub fn checked(&self, domain: &Domain, fault: Fault) -> Self {
        match self.known() {
            _ if self.always_fails() || domain.covers(self.low, self.high) => self.clone(),
            Some(value) => Self::new(Kind::Fail(fault, value), [], (0, 0)),
            None => {
                let [low, high] = [self.low, self.high].map(|end| end.max(domain.low()).min(domain.high()));
                Self::new(Kind::Check(domain.clone(), fault), [self.clone()], (low, high))
            }
        }
    }

    pub fn within(&self, low: i64, high: i64, fault: Fault) -> Self {
        self.checked(&Domain::range(low, high), fault)
    }

    /// Applies a step function, given as thresholds and values. There must be at least one step, and the thresholds
    /// must rise.
    pub fn steps(&self, steps: impl IntoIterator<Item = (i64, i64)>) -> Self {
        let steps = Vec::from_iter(steps);
        let position = |value: i64| steps.partition_point(|(threshold, _)| *threshold <= value).saturating_sub(1);
        let reached = &steps[position(self.low)..=position(self.high)];
        let range = reached.iter().fold((i64::MAX, i64::MIN), |(low, high), step| (low.min(step.1), high.max(step.1)));
        if self.always_fails() { self.clone() } else { Self::new(Kind::Steps(reached.into()), [self.clone()], range) }
    }

    pub fn look_up(&self, table: &[i64]) -> Self {
        self.steps((0..).zip(table.iter().copied()))
    }

    /// Returns the mixed-radix number with these digits and radices. Each digit must be below its radix.
    pub fn pack(digits: impl IntoIterator<Item = (Self, i64)>) -> Self {
        let (digits, radices): (Vec<_>, Vec<_>) = digits.into_iter().unzip();
        if let Some(failure) = digits.iter().find(|digit| digit.always_fails()) {
            return failure.clone();
        }
        let number = |end: fn(&Self) -> i64| {
            digits
                .iter()
                .zip(&radices)
                .rfold(0, |number, (digit, radix)| number * radix + end(digit).clamp(0, radix - 1))
        };
        let range = (number(|digit| digit.low), number(|digit| digit.high));
        Self::new(Kind::Pack(radices.into()), digits, range)
    }

    /// Returns a fold over the tokens of a place. The operator must be a sum, a minimum or a maximum, and no operand
    /// may be negative.
    pub fn fold(op: Operator, each: Each, start: Self, body: Self) -> Self {
        let high = if op == Operator::Add && body.high > 0 { 1 << 60 } else { start.high.max(body.high) };
        Self::new(Kind::Fold(op, each), [start, body], (0, high))
    }

    pub fn substitute(&self, value_of: &impl Fn(Var) -> Option<Self>) -> Self {
        let operand = |nth: usize| self.operands[nth].substitute(value_of);
        match &self.kind {
            Kind::Variable(var) => value_of(*var).unwrap_or_else(|| self.clone()),
            Kind::Constant(_) | Kind::Fail(..) | Kind::Total(_) | Kind::Enabled(_) | Kind::Stuck => self.clone(),
            Kind::Binary(op) => operand(0).binary(*op, operand(1)),
            Kind::If => match operand(0) {
                condition if let Some(truth) = condition.known() => operand(if truth == 0 { 2 } else { 1 }),
                condition => condition.choose(operand(1), operand(2)),
            },
            Kind::Check(domain, fault) => operand(0).checked(domain, fault.clone()),
            Kind::Steps(steps) => operand(0).steps(steps.iter().copied()),
            Kind::Pack(radices) => Self::pack(radices.iter().enumerate().map(|(nth, radix)| (operand(nth), *radix))),
            kind @ (Kind::Count(_) | Kind::Fold(..)) => {
                Self::new(kind.clone(), Vec::from_iter((0..self.operands.len()).map(operand)), (self.low, self.high))
            }
        }
    }

    pub fn has_variable(&self, is_meant: &impl Fn(Var) -> bool) -> bool {
        match self.kind {
            Kind::Variable(var) => is_meant(var),
            Kind::Constant(_)
            | Kind::Binary(_)
            | Kind::If
            | Kind::Fail(..)
            | Kind::Check(..)
            | Kind::Steps(_)
            | Kind::Pack(_)
            | Kind::Count(_)
            | Kind::Total(_)
            | Kind::Fold(..)
            | Kind::Enabled(_)
            | Kind::Stuck => self.operands.iter().any(|operand| operand.has_variable(is_meant)),
        }
    }
}

/// Joins the items in their order, as a balanced tree.
pub fn balanced<T>(items: impl IntoIterator<Item = T>, mut join: impl FnMut(T, T) -> T) -> Option<T> {
    let mut level = Vec::from_iter(items);
    while level.len() > 1 {
        let mut items = std::mem::take(&mut level).into_iter();
        while let Some(first) = items.next() {
            level.push(match items.next() {
                Some(second) => join(first, second),
                None => first,
            });
        }
    }
    level.pop()
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<T: Into<Expr>> $trait<T> for &Expr {
            type Output = Expr;

            fn $method(self, other: T) -> Expr {
                self.binary(Operator::$op, other)
            }
        }

        impl<T: Into<Expr>> $trait<T> for Expr {
            type Output = Expr;

            fn $method(self, other: T) -> Expr {
                self.binary(Operator::$op, other)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide, Rem rem Remainder);

impl Not for Expr {
    type Output = Self;

    fn not(self) -> Self {
        match (&self.kind, &*self.operands) {
            (Kind::Binary(op), [a, b]) if op.is_comparison() => a.binary(op.negated(), b),
            _ => self.choose(0, 1),
        }
    }
}

impl From<i64> for Expr {
    fn from(value: i64) -> Self {
        Self::new(Kind::Constant(value), [], (value, value))
    }
}

impl From<&Expr> for Expr {
    fn from(expr: &Expr) -> Self {
        expr.clone()
    }
}

impl Deref for Expr {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || self.0.hash == other.0.hash && self.kind == other.kind && self.operands == other.operands
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}
