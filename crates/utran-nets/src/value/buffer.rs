//! Queues and stacks.
//!
//! The code of a buffer has its items as digits, each plus one, with the next to be taken as the least significant.
//! So the empty one is 0, shorter ones come first, and no length has to be kept.

use utran_source::Span;

use super::{Value, digits, powers};
use crate::expr::Expr;
use crate::fault::Problem;
use crate::types::{Shape, Type};

pub struct Buffer {
    pub item: Type,
    pub capacity: i64,
    ty: Type,
    is_stack: bool,
    code: Expr,
    powers: Vec<i64>,
    /// This holds the least code of each length.
    firsts: Vec<i64>,
    span: Span,
}

impl Buffer {
    /// Returns the value as a buffer, if it is one. Faults of its operations point at `span`.
    pub fn of(value: &Value, span: Span) -> Option<Self> {
        let Shape::Buffer { item, capacity, is_stack } = value.ty.shape.clone() else { return None };
        let powers = powers(&item, capacity);
        let firsts = powers.iter().scan(0, |next, power| Some(std::mem::replace(next, *next + power))).collect();
        Some(Self { item, capacity, ty: value.ty.clone(), is_stack, code: value.code(), powers, firsts, span })
    }

    /// Returns a buffer of the same type with these items, which must fit.
    pub fn filled(&self, items: Vec<Value>) -> Value {
        let first = self.firsts[items.len()];
        self.with_code(digits(items) + first)
    }

    pub fn length(&self) -> Expr {
        self.code.steps(self.firsts.iter().copied().zip(0..))
    }

    pub fn peek(&self, position: &Expr) -> Value {
        Value::new(&self.item, (self.after(position, 1) - 1) % self.item.count())
    }

    pub fn without(&self, position: &Expr, count: &Expr) -> Value {
        let end = position + count.within(0, self.capacity, Problem::NoSuchItem.at(self.span));
        self.with_code(self.joined(position, self.after(&end, 0)))
    }

    /// Returns the buffer with one more item. In a queue the position counts from the end, and in a stack from the top.
    pub fn with(&self, position: Option<&Expr>, item: &Value) -> Value {
        let length = self.length().within(0, self.capacity - 1, Problem::Full.at(self.span));
        let position = match (self.is_stack, position) {
            (false, None) => return self.with_code(&self.code + (&item.ordinal + 1) * length.look_up(&self.powers)),
            (false, Some(position)) => length - position.within(0, self.capacity, Problem::NoSuchItem.at(self.span)),
            // The length is evaluated only for its check.
            (true, position) => length.below(0).choose(0, position.cloned().unwrap_or_else(|| 0.into())),
        };
        let rest = self.after(&position, 0);
        self.with_code(self.joined(&position, rest * self.item.count() + &item.ordinal + 1))
    }

    /// Returns the code of the items from a position on. It fails unless there are at least `needed` of them, which is
    /// 0 or 1.
    fn after(&self, position: &Expr, needed: i64) -> Expr {
        let missing = || Problem::NoSuchItem.at(self.span);
        let position = position.within(0, self.capacity, missing());
        let surplus = (&self.code - position.look_up(&self.firsts)).within(0, i64::MAX, missing());
        (surplus / position.look_up(&self.powers)).within(needed, i64::MAX, missing())
    }

    /// Returns the code of the items before a position, followed by those of `rest`. The buffer must have that
    /// position.
    fn joined(&self, position: &Expr, rest: Expr) -> Expr {
        let position = position.within(0, self.capacity, Problem::NoSuchItem.at(self.span));
        let first = position.look_up(&self.firsts);
        let power = position.look_up(&self.powers);
        rest * &power + (&self.code - &first) % power + first
    }

    fn with_code(&self, code: Expr) -> Value {
        Value::from_shaped_code(&self.ty, code, self.span)
    }
}
