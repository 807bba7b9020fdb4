//! Converts values from one type to another.

use utran_source::Span;

use super::{Buffer, Value};
use crate::expr::{Expr, balanced};
use crate::fault::Problem;
use crate::types::{Shape, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conversion {
    Implicit,
    /// The text asks for the conversion with `is`.
    Cast,
}

impl Value {
    /// Returns the value in another type, or `None` if the types do not go together. Evaluating the result fails if
    /// that type lacks the value.
    pub fn convert(&self, to: &Type, how: Conversion, span: Span) -> Option<Self> {
        let convert = |value: &Self, to: &Type| value.convert(to, how, span);
        let is_cast = how == Conversion::Cast;
        Some(match (&self.ty.shape, &to.shape) {
            _ if self.ty == *to || self.ordinal.always_fails() => Self::new(to, &self.ordinal),
            (from, shape) if from == shape || leaves_match(from, shape, how) => {
                match to.domain.intersect(&self.ty.domain) == self.ty.domain {
                    true => Self::from_valid_code(to, self.code()),
                    false => Self::from_code(to, self.code(), span),
                }
            }
            (Shape::Struct(_), Shape::Struct(_)) | (Shape::Array { .. }, Shape::Array { .. }) => {
                let parts = self.parts();
                let types = to.part_types();
                let converted =
                    parts.iter().zip(&types).map(|(part, ty)| convert(part, ty)).collect::<Option<Vec<_>>>();
                Self::compose(to, converted.filter(|_| parts.len() == types.len())?, span)
            }
            (Shape::Buffer { .. }, Shape::Buffer { .. }) => {
                let from = Buffer::of(self, span)?;
                let target = Buffer::of(&Self::new(to, 0), span)?;
                let most = from.capacity.min(target.capacity);
                let items =
                    (0..most).map(|nth| convert(&from.peek(&nth.into()), &target.item)).collect::<Option<Vec<_>>>()?;
                let case =
                    |length| (from.length().equals(length), target.filled(items[..length as usize].into()).ordinal);
                Self::new(to, first_of((0..=most).map(case), Problem::Full, span)?)
            }
            (Shape::Union(_), Shape::Union(_))
                if let Some(by_name) = self.by_members(to, span, |name, value| {
                    let (member, offset) = to.alternatives().find(|(member, _)| member.name == name)?;
                    Some(Self::tagged(to, offset, &convert(value, &member.ty)?, span))
                }) =>
            {
                by_name
            }
            (_, Shape::Union(_)) if is_cast && let Some(tagged) = self.as_member(to, span) => tagged,
            (Shape::Union(_), _) if is_cast => {
                let of = |how| self.by_members(to, span, |_, value| value.convert(to, how, span));
                of(Conversion::Implicit).or_else(|| of(how))?
            }
            _ => return None,
        })
    }

    /// Returns the value as a union, in the first of the members that suit it best.
    fn as_member(&self, union: &Type, span: Span) -> Option<Self> {
        let of = |how, must_be_equal: bool| {
            let mut members = union.alternatives().filter(|(member, _)| !must_be_equal || member.ty == self.ty);
            members.find_map(|(it, offset)| Some(Self::tagged(union, offset, &self.convert(&it.ty, how, span)?, span)))
        };
        of(Conversion::Implicit, true)
            .or_else(|| of(Conversion::Implicit, false))
            .or_else(|| of(Conversion::Cast, false))
    }

    fn by_members(&self, to: &Type, span: Span, convert: impl Fn(&str, &Self) -> Option<Self>) -> Option<Self> {
        let case = |it| Some((self.holds(it), convert(&it.0.name, &self.member(it, span))?.ordinal));
        Some(Self::new(to, first_of(self.ty.alternatives().filter_map(case), Problem::NoCounterpart, span)?))
    }
}

fn leaves_match(from: &Shape, to: &Shape, how: Conversion) -> bool {
    let is_numeric = |shape: &Shape| shape.is_integer() || matches!(shape, Shape::Enum(_));
    let has_integer = from.is_integer() || to.is_integer();
    match how {
        Conversion::Implicit => has_integer && is_numeric(from) && is_numeric(to),
        Conversion::Cast => !from.is_compound() && !to.is_compound(),
    }
}

/// Returns the value of the first case whose condition holds, or `None` if there are no cases.
fn first_of(cases: impl Iterator<Item = (Expr, Expr)>, otherwise: Problem, span: Span) -> Option<Expr> {
    let (any, value) = balanced(cases, |(a, first), (b, second)| (a.or(b), a.choose(first, second)))?;
    Some(any.choose(value, Expr::fail(otherwise.at(span))))
}
