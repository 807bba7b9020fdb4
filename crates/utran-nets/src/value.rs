//! Typed values, and how the compound ones are put together and taken apart.

mod buffer;
mod convert;

use utran_source::Span;

pub use self::buffer::Buffer;
pub use self::convert::Conversion;
use crate::expr::Expr;
use crate::fault::Problem;
use crate::types::{Member, Shape, Type, with_offsets};

#[derive(Debug, Clone)]
pub struct Value {
    pub ty: Type,
    pub ordinal: Expr,
}

impl Value {
    pub fn new(ty: &Type, ordinal: impl Into<Expr>) -> Self {
        Self { ty: ty.clone(), ordinal: ordinal.into() }
    }

    pub fn truth(truth: impl Into<Expr>) -> Self {
        Self::new(&Type::truth(), truth)
    }

    /// Returns an integer, whose evaluation fails unless the number fits in 32 bits.
    pub fn integer(is_signed: bool, number: Expr, span: Span) -> Self {
        let ty = Type::integer(is_signed);
        Self::from_valid_code(&ty, number.checked(&ty.domain, Problem::Overflow.at(span)))
    }

    /// Returns the value with this code, whose evaluation fails unless the type has the code.
    pub fn from_code(ty: &Type, code: Expr, span: Span) -> Self {
        Self::from_valid_code(ty, code.checked(&ty.domain, Problem::Outside(ty.clone()).at(span)))
    }

    fn from_valid_code(ty: &Type, code: Expr) -> Self {
        Self::new(ty, shifted(&code, ty.domain.starts().map(|(first, before)| (first, before - first))))
    }

    /// Returns the value with a code that the type's shape is known to have.
    fn from_shaped_code(ty: &Type, code: Expr, span: Span) -> Self {
        if *ty == Type::whole(&ty.shape) { Self::new(ty, code) } else { Self::from_code(ty, code, span) }
    }

    pub fn code(&self) -> Expr {
        shifted(&self.ordinal, self.ty.domain.starts().map(|(first, before)| (before, first - before)))
    }

    /// Returns the next value of the type. After the last comes the first.
    pub fn successor(&self) -> Self {
        Self::new(&self.ty, self.ordinal.below(self.ty.count() - 1).choose(&self.ordinal + 1, 0))
    }

    pub fn predecessor(&self) -> Self {
        Self::new(&self.ty, self.ordinal.is_positive().choose(&self.ordinal - 1, self.ty.count() - 1))
    }

    /// Returns a struct or an array, from values that have the types of its parts.
    pub fn compose(ty: &Type, parts: impl IntoIterator<Item = Self>, span: Span) -> Self {
        Self::from_shaped_code(ty, digits(parts), span)
    }

    /// Returns the members of a struct or the items of an array. Any other value has no parts.
    pub fn parts(&self) -> Vec<Self> {
        let code = self.code();
        let mut stride = 1;
        let part = |ty: &Type| {
            let next = stride * ty.count();
            Self::new(ty, &code / std::mem::replace(&mut stride, next) % ty.count())
        };
        self.ty.part_types().into_iter().map(part).collect()
    }

    /// Returns an item of an array. The index must have the array's index type.
    pub fn item(&self, item: &Type, index: &Self) -> Self {
        Self::new(item, self.code() / stride(item, index) % item.count())
    }

    pub fn with_item(&self, index: &Self, item: &Self, span: Span) -> Self {
        let change = &item.ordinal - self.item(&item.ty, index).ordinal;
        Self::from_shaped_code(&self.ty, self.code() + change * stride(&item.ty, index), span)
    }

    /// Returns the array rotated so that the item at `amount` comes first, and those before it last.
    pub fn rotated(&self, item: &Type, length: i64, amount: Expr, span: Span) -> Self {
        let amount = (amount % length + length) % length;
        let powers = powers(item, length);
        let cut = amount.look_up(&powers);
        let rest = (Expr::from(length) - amount).look_up(&powers);
        Self::from_shaped_code(&self.ty, self.code() / &cut + self.code() % cut * rest, span)
    }

    /// Returns a union that holds a member, whose codes start at `offset`.
    pub fn tagged(ty: &Type, offset: i64, member: &Self, span: Span) -> Self {
        Self::from_shaped_code(ty, &member.ordinal + offset, span)
    }

    pub fn holds(&self, (member, offset): (&Member, i64)) -> Expr {
        let code = self.code();
        (!code.below(offset)).and(code.below(offset + member.ty.count()))
    }

    pub fn member(&self, (member, offset): (&Member, i64), span: Span) -> Self {
        let fault = Problem::OtherMember(member.name.clone()).at(span);
        Self::new(&member.ty, self.code().within(offset, offset + member.ty.count() - 1, fault) - offset)
    }
}

impl Type {
    /// Returns the types of the members of a struct or the items of an array. Any other type has none.
    pub fn part_types(&self) -> Vec<&Type> {
        match &self.shape {
            Shape::Struct(members) => members.iter().map(|member| &member.ty).collect(),
            Shape::Array { item, index } => vec![item; index.count() as usize],
            Shape::Truth
            | Shape::Signed
            | Shape::Unsigned
            | Shape::Character
            | Shape::Enum(_)
            | Shape::Id(..)
            | Shape::Union(_)
            | Shape::Buffer { .. } => Vec::new(),
        }
    }

    /// Returns the members of a union, each with the code of its first value. Any other type has none.
    pub fn alternatives(&self) -> impl Iterator<Item = (&Member, i64)> {
        with_offsets(if let Shape::Union(members) = &self.shape { members } else { &[] })
    }
}

fn shifted(value: &Expr, offsets: impl Iterator<Item = (i64, i64)>) -> Expr {
    match Vec::from_iter(offsets) {
        offsets if let [(_, offset)] = offsets[..] => value + offset,
        offsets => value + value.steps(offsets),
    }
}

fn digits(parts: impl IntoIterator<Item = Value>) -> Expr {
    Expr::pack(parts.into_iter().map(|part| (part.ordinal, part.ty.count())))
}

/// Returns the powers of the number of the type's values, with the exponents from 0 to `most`.
fn powers(item: &Type, most: i64) -> Vec<i64> {
    (0..=most).map(|exponent| item.count().pow(exponent as u32)).collect()
}

fn stride(item: &Type, index: &Value) -> Expr {
    index.ordinal.look_up(&powers(item, index.ty.count() - 1))
}
