//! Definitions of types, and capacities.

use foldhash::HashSet;
use utran_source::{Code, Diagnostic, Span};

use super::term::Context;
use super::{Expander, duplicate, known};
use crate::domain::Domain;
use crate::pn::Parsed;
use crate::pn::ast::{Base, Constraint, Expression, Name, Range, Suffix, TypeDefinition};
use crate::types::{MAX_ITEMS, Member, Shape, Type};

/// One value has at most this many leaves and compounds.
const MAX_PARTS: usize = 20_000;
const MAX_DEPTH: usize = 100;

impl Expander<'_> {
    pub(super) fn define_type(&mut self, definition: &TypeDefinition, context: &Context) -> Parsed<Type> {
        let span = definition.span;
        let mut ty = match &definition.base {
            Base::Named(name) => context.ty(name)?,
            Base::Enum(constants) if constants.is_empty() => return Err(no_values(span)),
            Base::Union(members) if members.is_empty() => return Err(no_values(span)),
            Base::Enum(constants) => of_shape(self.enumeration(constants, context)?, span)?,
            Base::Struct(members) => of_shape(Shape::Struct(self.members(members, context)?.into()), span)?,
            Base::Union(members) => of_shape(Shape::Union(self.members(members, context)?.into()), span)?,
            Base::Id(count) => of_shape(Shape::Id(self.size(count, context)?, span), span)?,
        };
        for suffix in &definition.suffixes {
            ty = match suffix {
                Suffix::Constraint(constraint) => self.constrain(&ty, constraint, context)?,
                Suffix::Array(index) => {
                    of_shape(Shape::Array { item: ty, index: self.define_type(index, context)? }, span)?
                }
                Suffix::Buffer { is_stack, capacity } => {
                    let capacity = self.size(capacity, context)?;
                    of_shape(Shape::Buffer { item: ty, capacity, is_stack: *is_stack }, span)?
                }
            };
        }
        Ok(ty)
    }

    pub(super) fn capacity(&mut self, constraints: &[Constraint], context: &Context) -> Parsed<Option<Domain>> {
        let counts = constraints.iter().try_fold(Type::integer(false), |ty, it| self.constrain(&ty, it, context))?;
        Ok((!constraints.is_empty()).then(|| counts.domain.clone()))
    }

    /// Returns the ordinal of a constant expression in a type.
    pub(super) fn constant(&mut self, expression: &Expression, ty: &Type, context: &Context) -> Parsed<i64> {
        known(&self.value_of(expression, ty, context)?.ordinal, expression.span)
    }

    fn size(&mut self, expression: &Expression, context: &Context) -> Parsed<i64> {
        self.constant(expression, &Type::integer(false), context)
    }

    fn enumeration(&mut self, written: &[(Name, Option<Expression>)], context: &Context) -> Parsed<Shape> {
        ensure_differ("constant", written.iter().map(|(name, _)| name))?;
        let mut constants = Vec::<(String, i64)>::new();
        for (name, value) in written {
            let value = match value {
                Some(value) => known(&self.value_of(value, &Type::integer(true), context)?.code(), value.span)?,
                None => constants.last().map_or(0, |(_, last)| last + 1),
            };
            constants.push((name.text.clone(), value));
        }
        Ok(Shape::Enum(constants.into()))
    }

    fn members(&mut self, written: &[(TypeDefinition, Name)], context: &Context) -> Parsed<Vec<Member>> {
        ensure_differ("member", written.iter().map(|(_, name)| name))?;
        written
            .iter()
            .map(|(ty, name)| Ok(Member { name: name.text.clone(), ty: self.define_type(ty, context)? }))
            .collect()
    }

    fn constrain(&mut self, ty: &Type, constraint: &Constraint, context: &Context) -> Parsed<Type> {
        // The constants of an enumeration do not bound its first constraint.
        let whole = Type::whole(&ty.shape);
        let is_open = matches!(ty.shape, Shape::Enum(_)) && *ty == whole;
        let within =
            if is_open { Type::constrained(ty.shape.clone(), Type::integer(true).domain.clone()) } else { whole };
        let mut code = |end: &Expression| known(&self.value_of(end, &within, context)?.code(), end.span);
        let mut ranges = Vec::new();
        for range in &constraint.ranges {
            ranges.push(match range {
                Range::Only(value) => code(value).map(|code| (code, code))?,
                Range::Between(low, high) => (
                    low.as_ref().map_or(Ok(ty.domain.low()), &mut code)?,
                    high.as_ref().map_or(Ok(ty.domain.high()), &mut code)?,
                ),
            });
        }
        let domain = Domain::of(ranges).intersect(if is_open { &within.domain } else { &ty.domain });
        if domain.count() == 0 {
            Err(no_values(constraint.span))
        } else {
            Ok(Type::constrained(ty.shape.clone(), domain))
        }
    }
}

fn of_shape(shape: Shape, span: Span) -> Parsed<Type> {
    match Type::new(shape) {
        Some(ty) if ty.count() == 0 => Err(no_values(span)),
        Some(ty) if ty.parts <= MAX_PARTS && ty.depth <= MAX_DEPTH => Ok(ty),
        Some(_) => Err(Diagnostic::error(Code::Limit, span, "this type has too many parts", "nest fewer types")),
        None => {
            let message = format!("this type has more than 2^62 values, or more than {MAX_ITEMS} items");
            Err(Diagnostic::error(
                Code::Limit,
                span,
                message,
                "give its numbers ranges, like `int (0..9)`, or spread it over places",
            ))
        }
    }
}

fn no_values(span: Span) -> Diagnostic {
    Diagnostic::error(Code::BadValue, span, "this leaves no values", "a type needs at least one")
}

fn ensure_differ<'a>(what: &str, mut names: impl Iterator<Item = &'a Name>) -> Parsed<()> {
    let mut seen = HashSet::default();
    names.find(|name| !seen.insert(&name.text)).map_or(Ok(()), |name| Err(duplicate(what, name)))
}
