//! The types of tokens. Each is finite and ordered.
//!
//! The *code* of a number is the number, and that of a compound value is its position among all of its shape. A
//! constraint picks some codes, and the *ordinal* of a value is its position among those.

use std::ops::Deref;
use std::sync::Arc;

use utran_source::Span;

use crate::domain::Domain;
use crate::spelling::spelt;

/// A type has at most this many values, so that the arithmetic on codes never wraps.
pub const MAX_VALUES: i64 = 1 << 62;
/// An array or a buffer has at most this many items.
pub const MAX_ITEMS: i64 = 4096;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Type(Arc<Definition>);

#[derive(Debug, PartialEq, Eq)]
pub struct Definition {
    pub shape: Shape,
    /// The domain holds the codes that belong to the type.
    pub domain: Domain,
    /// This counts the types that the type is made of, each as often as it occurs.
    pub parts: usize,
    pub depth: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Shape {
    Truth,
    Signed,
    Unsigned,
    Character,
    Enum(Arc<[(String, i64)]>),
    /// An `id` type has this many values. No two such types are equal, so it carries the place of its definition.
    Id(i64, Span),
    Struct(Arc<[Member]>),
    Union(Arc<[Member]>),
    Array {
        item: Type,
        index: Type,
    },
    Buffer {
        item: Type,
        capacity: i64,
        is_stack: bool,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    pub name: String,
    pub ty: Type,
}

impl Shape {
    /// Returns all codes of the shape, or `None` if it has too many.
    fn codes(&self) -> Option<Domain> {
        let items = |count: i64| (count <= MAX_ITEMS).then_some(count as u32);
        let count = match self {
            Self::Signed => return Some(Domain::range(i32::MIN.into(), i32::MAX.into())),
            Self::Enum(constants) => {
                let values = || constants.iter().map(|(_, value)| *value);
                return Some(Domain::range(values().min()?, values().max()?));
            }
            Self::Truth => 2,
            Self::Unsigned => 1 << 32,
            Self::Character => 256,
            Self::Id(count, _) => *count,
            Self::Struct(members) => members.iter().try_fold(1_i64, |count, it| count.checked_mul(it.ty.count()))?,
            Self::Union(members) => members.iter().try_fold(0_i64, |count, it| count.checked_add(it.ty.count()))?,
            Self::Array { item, index } => item.count().checked_pow(items(index.count())?)?,
            Self::Buffer { item, capacity, .. } => {
                (0..items(*capacity)?).try_fold(1_i64, |count, _| count.checked_mul(item.count())?.checked_add(1))?
            }
        };
        (count <= MAX_VALUES).then(|| Domain::range(0, count - 1))
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Signed | Self::Unsigned)
    }

    pub fn is_compound(&self) -> bool {
        match self {
            Self::Struct(_) | Self::Union(_) | Self::Array { .. } | Self::Buffer { .. } => true,
            Self::Truth | Self::Signed | Self::Unsigned | Self::Character | Self::Enum(_) | Self::Id(..) => false,
        }
    }

    pub fn describe(&self) -> &'static str {
        match self {
            Self::Truth => "a `bool`",
            Self::Signed | Self::Unsigned => "a number",
            Self::Character => "a `char`",
            Self::Enum(_) => "an `enum`",
            Self::Id(..) => "an `id`",
            Self::Struct(_) => "a `struct`",
            Self::Union(_) => "a `union`",
            Self::Array { .. } => "an array",
            Self::Buffer { is_stack: true, .. } => "a stack",
            Self::Buffer { .. } => "a queue",
        }
    }
}

impl Type {
    /// Returns the type with all values of a shape, or `None` if those are too many.
    pub fn new(shape: Shape) -> Option<Self> {
        shape.codes().map(|codes| Self::constrained(shape, codes))
    }

    pub fn constrained(shape: Shape, domain: Domain) -> Self {
        let inner = match &shape {
            Shape::Struct(members) | Shape::Union(members) => members.iter().map(|member| (&member.ty, 1)).collect(),
            Shape::Array { item, index } => vec![(item, index.count()), (index, 1)],
            Shape::Buffer { item, capacity, .. } => vec![(item, *capacity + 1)],
            Shape::Truth | Shape::Signed | Shape::Unsigned | Shape::Character | Shape::Enum(_) | Shape::Id(..) => {
                Vec::new()
            }
        };
        let parts = 1 + inner.iter().map(|(ty, times)| ty.parts * *times as usize).sum::<usize>();
        let depth = 1 + inner.iter().map(|(ty, _)| ty.depth).max().unwrap_or(0);
        Self(Arc::new(Definition { shape, domain, parts, depth }))
    }

    /// Returns the type with all values of a shape that is known to be small enough.
    pub fn whole(shape: &Shape) -> Self {
        Self::constrained(shape.clone(), shape.codes().unwrap_or_else(|| Domain::of([])))
    }

    pub fn truth() -> Self {
        Self::whole(&Shape::Truth)
    }

    pub fn integer(is_signed: bool) -> Self {
        Self::whole(if is_signed { &Shape::Signed } else { &Shape::Unsigned })
    }

    pub fn count(&self) -> i64 {
        self.domain.count()
    }

    /// Returns the value with this ordinal as it would be written in a net.
    pub fn show(&self, ordinal: i64) -> String {
        self.show_code(self.domain.nth(ordinal))
    }

    pub fn show_code(&self, mut code: i64) -> String {
        let digit = |ty: &Self, code: &mut i64| ty.show(std::mem::replace(code, *code / ty.count()) % ty.count());
        let items = match &self.shape {
            Shape::Truth if matches!(code, 0 | 1) => return (code == 1).to_string(),
            Shape::Character if let Ok(byte) = u8::try_from(code) => return format!("'{}'", byte.escape_ascii()),
            Shape::Enum(constants) if let Some((name, _)) = constants.iter().find(|it| it.1 == code) => {
                return spelt(name);
            }
            Shape::Union(members) => {
                let (member, first) =
                    with_offsets(members).take_while(|it| it.1 <= code).last().unwrap_or((&members[0], 0));
                return format!("{} = {}", spelt(&member.name), member.ty.show(code - first));
            }
            Shape::Struct(members) => Vec::from_iter(members.iter().map(|member| digit(&member.ty, &mut code))),
            Shape::Array { item, index } => Vec::from_iter((0..index.count()).map(|_| digit(item, &mut code))),
            Shape::Buffer { item, .. } => Vec::from_iter(std::iter::from_fn(|| {
                code -= 1;
                (code >= 0).then(|| digit(item, &mut code))
            })),
            Shape::Truth | Shape::Signed | Shape::Unsigned | Shape::Character | Shape::Enum(_) | Shape::Id(..) => {
                return code.to_string();
            }
        };
        format!("{{{}}}", items.join(", "))
    }
}

/// Returns each member of a union, with the code of its first value.
pub fn with_offsets(members: &[Member]) -> impl Iterator<Item = (&Member, i64)> {
    members.iter().scan(0, |next, member| Some((member, std::mem::replace(next, *next + member.ty.count()))))
}

impl Deref for Type {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        &self.0
    }
}
