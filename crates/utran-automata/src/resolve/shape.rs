//! Types with their ranges and sizes worked out.

use std::rc::Rc;

use super::{Resolved, Resolver, Symbol, ensure};
use crate::model::Term;
use crate::{Expr, Name, Type};

/// The most words that a model's memory may have.
pub const MAX_WORDS: i64 = 1 << 25;

#[derive(Debug, Clone, PartialEq)]
pub enum Shape {
    Void,
    Bool,
    Int(Interval),
    Real,
    Clock,
    Channel { broadcast: bool },
    Array(Rc<Shape>, Interval),
    Struct(Rc<[(Name, Shape)]>),
}

/// The integers from `low` to `high`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Interval {
    pub low: i64,
    pub high: i64,
}

impl Interval {
    pub const TRUTH: Self = Self { low: 0, high: 1 };
    pub const DEFAULT: Self = Self { low: i16::MIN as i64, high: i16::MAX as i64 };
    pub const NATURAL: Self = Self { low: 0, high: i32::MAX as i64 };
    pub const WIDEST: Self = Self { low: i32::MIN as i64, high: i32::MAX as i64 };
    pub const UNKNOWN: Self = Self { low: i64::MIN, high: i64::MAX };

    pub fn count(self) -> i64 {
        self.high - self.low + 1
    }

    pub fn covers(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }
}

impl From<i64> for Interval {
    fn from(value: i64) -> Self {
        Self { low: value, high: value }
    }
}

impl Shape {
    pub fn words(&self) -> i64 {
        match self {
            Self::Void => 0,
            Self::Bool | Self::Int(_) | Self::Real | Self::Clock | Self::Channel { .. } => 1,
            Self::Array(element, indices) => element.words() * indices.count(),
            Self::Struct(fields) => fields.iter().map(|(_, field)| field.words()).sum(),
        }
    }

    pub fn is_compound(&self) -> bool {
        matches!(self, Self::Array(..) | Self::Struct(_))
    }

    /// Whether `test` holds for one of the single values that it is made of.
    pub fn has(&self, test: &impl Fn(&Self) -> bool) -> bool {
        match self {
            Self::Array(element, _) => element.has(test),
            Self::Struct(fields) => fields.iter().any(|(_, field)| field.has(test)),
            single => test(single),
        }
    }

    /// The elements or fields, each with its offset.
    pub fn parts(&self) -> Vec<(i64, &Self)> {
        let parts: Vec<&Self> = match self {
            Self::Array(element, indices) => vec![element; indices.count() as usize],
            Self::Struct(fields) => fields.iter().map(|(_, field)| field).collect(),
            _ => Vec::new(),
        };
        parts.into_iter().scan(0, |end, part| Some((std::mem::replace(end, *end + part.words()), part))).collect()
    }
}

impl Resolver {
    pub(super) fn shape(&mut self, ty: &Type) -> Resolved<Shape> {
        let shape = match ty {
            Type::Void => Shape::Void,
            Type::Bool => Shape::Bool,
            Type::Double => Shape::Real,
            Type::Clock => Shape::Clock,
            Type::Channel { broadcast } => Shape::Channel { broadcast: *broadcast },
            Type::Int(None) => Shape::Int(Interval::DEFAULT),
            Type::Int(Some(ends)) => Shape::Int(interval(self.constant(&ends[0])?, self.constant(&ends[1])?)?),
            Type::Named(name) => match self.lookup(name)? {
                Symbol::Type(shape) => shape.clone(),
                _ => return Err(format!("`{name}` is not a type")),
            },
            Type::Struct(fields) => {
                let fields = fields.iter().map(|field| Ok((field.name.clone(), self.shape(&field.ty)?)));
                Shape::Struct(fields.collect::<Resolved<_>>()?)
            }
            Type::Array(element, size) => Shape::Array(self.shape(element)?.into(), self.indices(size)?),
        };
        ensure(shape.words() <= MAX_WORDS, "this type is too large")?;
        Ok(shape)
    }

    fn indices(&mut self, size: &Expr) -> Resolved<Interval> {
        match size {
            Expr::Name(name) if let Symbol::Type(Shape::Int(range)) = self.lookup(name)? => Ok(*range),
            count => interval(0, self.constant(count)? - 1),
        }
    }

    fn constant(&mut self, expr: &Expr) -> Resolved<i64> {
        match self.integer(expr)?.term {
            Term::Int(value) => Ok(value),
            _ => Err(format!("`{expr}` is not a constant")),
        }
    }
}

fn interval(low: i64, high: i64) -> Resolved<Interval> {
    let interval = Interval { low, high };
    ensure(low <= high, "a range or an array is empty")?;
    ensure(Interval::WIDEST.covers(interval), "a range does not fit in 32 bits")?;
    Ok(interval)
}
