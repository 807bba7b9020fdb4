//! Expressions that make structs, unions, arrays and buffers, or look into them.

use utran_source::{Diagnostic, Span};

use super::term::{Context, Term};
use super::{Expander, wrong};
use crate::pn::Parsed;
use crate::pn::ast::{Expression, Name};
use crate::types::{Member, Shape, Type};
use crate::value::{Buffer, Value};

impl Expander<'_> {
    pub(super) fn braces(
        &mut self,
        parts: &[(Option<Name>, Expression)],
        ty: &Type,
        span: Span,
        context: &Context,
    ) -> Parsed<Value> {
        // The constraint is checked when the value is given to a place, since one outside it may still be compared.
        let ty = &Type::whole(&ty.shape);
        let buffer = Buffer::of(&Value::new(ty, 0), span);
        let types = match (&buffer, &ty.shape) {
            (Some(buffer), _) => vec![&buffer.item; parts.len().min(buffer.capacity as usize)],
            (None, Shape::Struct(_) | Shape::Array { .. }) => ty.part_types(),
            (None, shape) => {
                return Err(wrong(
                    span,
                    format!("{} is needed here", shape.describe()),
                    "braces make a struct, an array or a buffer",
                ));
            }
        };
        if types.len() != parts.len() {
            let message = format!("this has {} parts, and its type has {}", parts.len(), types.len());
            return Err(wrong(span, message, "give one value for each"));
        }
        let mut ordered = vec![None; parts.len()];
        for (position, (name, part)) in parts.iter().enumerate() {
            let position = name.as_ref().map_or(Ok(position), |name| field(ty, name))?;
            if ordered[position].replace(self.value_of(part, types[position], context)?).is_some() {
                return Err(wrong(part.span, "this member already has a value", "name all members, or none"));
            }
        }
        let values = ordered.into_iter().flatten();
        Ok(match &buffer {
            Some(buffer) => buffer.filled(values.collect()),
            None => Value::compose(ty, values, span),
        })
    }

    pub(super) fn member(&mut self, whole: &Expression, name: &Name, context: &Context) -> Parsed<Value> {
        let whole = self.value(whole, None, context)?;
        Ok(match whole.ty.shape {
            Shape::Union(_) => whole.member(alternative(&whole.ty, name)?, name.span),
            _ => field(&whole.ty, name).map(|position| whole.parts().swap_remove(position))?,
        })
    }

    pub(super) fn with_member(
        &mut self,
        [whole, new]: [&Expression; 2],
        name: &Name,
        expected: Option<&Type>,
        context: &Context,
    ) -> Parsed<Value> {
        let whole = self.value(whole, expected, context)?;
        let position = field(&whole.ty, name)?;
        let mut parts = whole.parts();
        parts[position] = self.value_of(new, &parts[position].ty, context)?;
        Ok(Value::compose(&whole.ty, parts, new.span))
    }

    pub(super) fn item(&mut self, written: &Expression, index: &Expression, context: &Context) -> Parsed<Term> {
        let whole = self.value(written, None, context)?;
        match &whole.ty.shape {
            Shape::Array { item, index: ty } => Ok(Term::Value(whole.item(item, &self.value_of(index, ty, context)?))),
            Shape::Buffer { .. } => Ok(Term::Position(whole, self.number(index, context)?)),
            shape => Err(no_array(shape, written.span)),
        }
    }

    pub(super) fn with_item(
        &mut self,
        [written, index, new]: [&Expression; 3],
        expected: Option<&Type>,
        context: &Context,
    ) -> Parsed<Value> {
        let whole = self.value(written, expected, context)?;
        let Shape::Array { item, index: ty } = &whole.ty.shape else {
            return Err(no_array(&whole.ty.shape, written.span));
        };
        Ok(whole.with_item(&self.value_of(index, ty, context)?, &self.value_of(new, item, context)?, new.span))
    }

    pub(super) fn tagged(
        &mut self,
        name: &Name,
        value: &Expression,
        expected: Option<&Type>,
        context: &Context,
    ) -> Parsed<Value> {
        let union = expected.filter(|ty| matches!(ty.shape, Shape::Union(_)));
        let hint = "compare with `==`, or put `is TYPE` before it";
        let union = union.ok_or_else(|| wrong(name.span, "`=` makes a union, and none is expected here", hint))?;
        let (member, offset) = alternative(union, name)?;
        Ok(Value::tagged(&Type::whole(&union.shape), offset, &self.value_of(value, &member.ty, context)?, value.span))
    }

    pub(super) fn holds(&mut self, whole: &Expression, name: &Name, context: &Context) -> Parsed<Value> {
        let whole = self.value(whole, None, context)?;
        Ok(Value::truth(whole.holds(alternative(&whole.ty, name)?)))
    }
}

fn field(ty: &Type, name: &Name) -> Parsed<usize> {
    let Shape::Struct(members) = &ty.shape else {
        return Err(wrong(name.span, format!("{} has no such members", ty.shape.describe()), "a `struct` has"));
    };
    members.iter().position(|member| member.name == name.text).ok_or_else(|| unknown(members, name))
}

fn alternative<'a>(ty: &'a Type, name: &Name) -> Parsed<(&'a Member, i64)> {
    let Shape::Union(members) = &ty.shape else {
        return Err(wrong(name.span, format!("{} has no such members", ty.shape.describe()), "a `union` has"));
    };
    ty.alternatives().find(|(member, _)| member.name == name.text).ok_or_else(|| unknown(members, name))
}

fn unknown(members: &[Member], name: &Name) -> Diagnostic {
    let known = || members.iter().map(|member| &*member.name);
    Diagnostic::unknown("member", &name.text, name.span, known(), format!("there is {}", utran_source::one_of(known())))
}

fn no_array(shape: &Shape, span: Span) -> Diagnostic {
    wrong(span, format!("this is {}, and no array", shape.describe()), "only an array has items to pick")
}
