//! The kinds of result that an expression expands to, and the conversions between them.

use utran_explore::ltl::Ltl;
use utran_source::{Code, Diagnostic, Span};

use super::{Expander, too_large, wrong};
use crate::bag::Bag;
use crate::expr::Expr;
use crate::fault::Problem;
use crate::pn::Parsed;
use crate::pn::ast::{Expression, Form, Infix, Name, OfType, Prefix, Quantifier, Word};
use crate::pn::scope::{Meaning, Scope};
use crate::types::{Shape, Type};
use crate::value::{Conversion, Value};

/// Expressions, with the functions that they call, may be nested this deep.
const MAX_NESTING: usize = 300;
const MAX_SIZE: u32 = 2_000_000;
const MAX_DEPTH: u32 = 1000;
/// A formula may have at most this many propositions, since each takes a bit of a word.
const MAX_PROPOSITIONS: usize = 62;

pub enum Term {
    Value(Value),
    /// `buffer[position]`, which only an operator can use.
    Position(Value, Expr),
    Bag(Type, Bag),
    Temporal(Ltl),
}

#[derive(Clone)]
pub struct Context {
    pub scope: Scope,
    pub subnet: usize,
    pub places: Places,
    /// How many of the transition's functions can be seen. It is `None` if its variables cannot be seen either.
    pub functions: Option<usize>,
    /// Whether an unknown name is a new variable.
    pub declares: bool,
}

/// What `place p` means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Places {
    Nothing,
    Initial,
    Current,
    /// It means the tokens that the input arcs take.
    Taken,
}

impl Context {
    pub fn new(scope: &Scope, subnet: usize) -> Self {
        Self { scope: scope.clone(), subnet, places: Places::Nothing, functions: None, declares: false }
    }

    pub fn with(&self, name: &Name, meaning: Meaning) -> Self {
        Self { scope: self.scope.with(&name.text, meaning), ..self.clone() }
    }

    pub fn ty(&self, name: &Name) -> Parsed<Type> {
        self.scope.ty(&name.text).cloned().ok_or_else(|| {
            let known = self.scope.entries().filter(|(_, meaning)| matches!(meaning, Meaning::Type(_))).map(|it| it.0);
            Diagnostic::unknown("type", &name.text, name.span, known, "define it above, with `typedef`")
        })
    }
}

impl Expander<'_> {
    /// Expands an expression. `expected` is the type for one that cannot tell its own, and the result may have another.
    pub(super) fn term(&mut self, expression: &Expression, expected: Option<&Type>, context: &Context) -> Parsed<Term> {
        self.spend(1, expression.span)?;
        self.depth += 1;
        let term = if self.depth > MAX_NESTING {
            Err(too_large(expression.span))
        } else {
            self.form(expression, expected, context)
        };
        self.depth -= 1;
        let is_too_large = |expr: &Expr| expr.size > MAX_SIZE || expr.depth > MAX_DEPTH;
        match term? {
            Term::Value(value) if is_too_large(&value.ordinal) => Err(too_large(expression.span)),
            Term::Bag(_, bag) if bag.parts().any(|it| is_too_large(&it.count) || is_too_large(&it.token)) => {
                Err(too_large(expression.span))
            }
            Term::Bag(ty, bag) => self.spend(bag.len(), expression.span).map(|()| Term::Bag(ty, bag)),
            term => Ok(term),
        }
    }

    fn form(&mut self, expression: &Expression, expected: Option<&Type>, context: &Context) -> Parsed<Term> {
        let span = expression.span;
        let value = match &*expression.form {
            Form::Name(name) => return self.named(name, expected, context),
            Form::Call(name, arguments) => return self.call(name, arguments, context),
            Form::Prefix(op, operand) => return self.prefix(*op, operand, span, expected, context),
            Form::Infix(op, left, right) => return self.infix(*op, [left, right], span, expected, context),
            Form::Select(selector, branches) => return self.select(selector, branches, span, expected, context),
            Form::Cast(ty, operand) => {
                let ty = context.ty(ty)?;
                return self.term(operand, Some(&ty), context)?.convert(&ty, Conversion::Cast, span);
            }
            Form::Item(whole, index) => return self.item(whole, index, context),
            Form::Quantified(how, binder, body) => return self.quantified(*how, binder, body, expected, context),
            Form::List(items) => return self.list(items, expected, context),
            Form::Place(name) => return self.place(name, context),
            Form::Each { how, count, token, bag, body } => {
                return self.each(how, (count.as_ref(), token), [bag, body], expected, context);
            }
            Form::Word(Word::Empty) => return Ok(Term::Bag(needed(expected, span)?.clone(), Bag::default())),

            Form::Word(Word::Deadlock) => context.require_marking(span).map(|()| Value::truth(Expr::stuck()))?,
            Form::Word(Word::Fatal) => Value::truth(Expr::fail(Problem::Fatal.at(span))),
            Form::Word(Word::Undefined) => Value::truth(Expr::fail(Problem::Undefined.at(span))),
            Form::Truth(truth) => Value::truth(i64::from(*truth)),
            Form::Character(byte) => Value::new(&Type::whole(&Shape::Character), i64::from(*byte)),
            Form::Number(number) => {
                let is_signed = expected.is_some_and(|ty| ty.shape == Shape::Signed) && i32::try_from(*number).is_ok();
                Value::integer(is_signed, (*number).into(), span)
            }
            Form::OfType(op, ty) => match (*op, context.ty(ty)?) {
                (OfType::Count, ty) => Value::integer(false, ty.count().into(), span),
                (OfType::Least, ty) => Value::new(&ty, 0),
                (OfType::Greatest, ty) => Value::new(&ty, ty.count() - 1),
            },
            Form::Braces(parts) => self.braces(parts, needed(expected, span)?, span, context)?,
            Form::Member(whole, name) => self.member(whole, name, context)?,
            Form::WithMember(whole, name, new) => self.with_member([whole, new], name, expected, context)?,
            Form::WithItem(whole, index, new) => self.with_item([whole, index, new], expected, context)?,
            Form::Tagged(name, member) => self.tagged(name, member, expected, context)?,
            Form::Holds(whole, name) => self.holds(whole, name, context)?,
            Form::Choice(binder) => self.choice(binder, false, context)?,
            Form::Indexed(how, name, iterator) => self.indexed(how, name, iterator.as_ref(), expected, context)?,
            Form::Enabled(name) => self.enabled(name, context)?,
            Form::Bindings(name, condition) => self.bindings(name, condition.as_ref(), context)?,
        };
        Ok(Term::Value(value))
    }

    pub(super) fn value(
        &mut self,
        expression: &Expression,
        expected: Option<&Type>,
        context: &Context,
    ) -> Parsed<Value> {
        self.term(expression, expected, context)?.value(expression.span)
    }

    pub(super) fn value_of(&mut self, expression: &Expression, ty: &Type, context: &Context) -> Parsed<Value> {
        convert(&self.value(expression, Some(ty), context)?, ty, Conversion::Implicit, expression.span)
    }

    pub(super) fn truth(&mut self, expression: &Expression, context: &Context) -> Parsed<Expr> {
        self.value_of(expression, &Type::truth(), context).map(|value| value.ordinal)
    }

    pub(super) fn number(&mut self, expression: &Expression, context: &Context) -> Parsed<Expr> {
        number(&self.value(expression, Some(&Type::integer(false)), context)?, expression.span)
    }

    pub(super) fn bag(&mut self, expression: &Expression, ty: &Type, context: &Context) -> Parsed<Bag> {
        self.term(expression, Some(ty), context)?.bag_of(ty, expression.span)
    }

    /// Expands two expressions that are to have one type. One that cannot tell its type gets that of the other.
    pub(super) fn pair(
        &mut self,
        [a, b]: [&Expression; 2],
        expected: Option<&Type>,
        context: &Context,
    ) -> Parsed<[Term; 2]> {
        if expected.is_none() && self.needs_type(a, context) && !self.needs_type(b, context) {
            return self.pair([b, a], None, context).map(|[b, a]| [a, b]);
        }
        let first = self.term(a, expected, context)?;
        let second = self.term(b, expected.or(first.ty()), context)?;
        Ok([first, second])
    }

    pub(super) fn needs_type(&self, expression: &Expression, context: &Context) -> bool {
        let needs_type = |expression| self.needs_type(expression, context);
        match &*expression.form {
            Form::Braces(_) | Form::Tagged(..) | Form::Word(Word::Empty) | Form::Number(_) => true,
            Form::Name(name) => !self.is_known(name, context),
            Form::Prefix(Prefix::Successor | Prefix::Predecessor, inner) | Form::Infix(Infix::Multiple, _, inner) => {
                needs_type(inner)
            }
            Form::Quantified(Quantifier::Sum, binder, body) => {
                self.needs_type(body, &context.with(&binder.name, Meaning::Iterator(Type::truth(), 0)))
            }
            Form::List(all) | Form::Select(_, all) => all.iter().all(needs_type),
            Form::Word(Word::Undefined | Word::Fatal | Word::Deadlock)
            | Form::Prefix(Prefix::Not | Prefix::Eventually | Prefix::Always | Prefix::Next | Prefix::Measure(_), _)
            | Form::Prefix(Prefix::Minus | Prefix::Complement | Prefix::Peek | Prefix::Length | Prefix::Room, _)
            | Form::Infix(Infix::Bags(_) | Infix::Logic(_) | Infix::Comparison(_) | Infix::Arithmetic(_), ..)
            | Form::Quantified(Quantifier::ForAll | Quantifier::Exists, ..)
            | Form::Truth(_)
            | Form::Character(_)
            | Form::Call(..)
            | Form::OfType(..)
            | Form::Cast(..)
            | Form::Member(..)
            | Form::WithMember(..)
            | Form::Item(..)
            | Form::WithItem(..)
            | Form::Holds(..)
            | Form::Choice(_)
            | Form::Indexed(..)
            | Form::Place(_)
            | Form::Each { .. }
            | Form::Enabled(_)
            | Form::Bindings(..) => false,
        }
    }

    pub(super) fn temporal(&mut self, term: Term, span: Span) -> Parsed<Ltl> {
        let truth = match term {
            Term::Temporal(formula) => return Ok(formula),
            term => term.truth(span)?,
        };
        match truth.known() {
            Some(truth) => Ok(Ltl::Constant(truth == 1)),
            None => match self.propositions.insert_full(truth).0 {
                MAX_PROPOSITIONS.. => {
                    let message = format!("the formula has more than {MAX_PROPOSITIONS} different conditions");
                    Err(Diagnostic::error(Code::Limit, span, message, "ask about its parts one by one"))
                }
                proposition => Ok(Ltl::atom(proposition as u32)),
            },
        }
    }
}

impl Term {
    pub fn ty(&self) -> Option<&Type> {
        match self {
            Self::Value(Value { ty, .. }) | Self::Bag(ty, _) => Some(ty),
            Self::Position(..) | Self::Temporal(_) => None,
        }
    }

    pub fn value(self, span: Span) -> Parsed<Value> {
        match self {
            Self::Value(value) => Ok(value),
            Self::Position(..) => {
                Err(wrong(span, "this is a position in a buffer, and no value", "its item is `*q[i]`"))
            }
            Self::Bag(..) => Err(wrong(
                span,
                "this is a multiset, and no single value",
                "`equals`, `subset` and `cardinality` take one; put `2#x` in brackets there",
            )),
            Self::Temporal(_) => {
                Err(wrong(span, "this speaks of time, and one marking is meant here", "ask it as a query of its own"))
            }
        }
    }

    pub fn truth(self, span: Span) -> Parsed<Expr> {
        convert(&self.value(span)?, &Type::truth(), Conversion::Implicit, span).map(|value| value.ordinal)
    }

    /// Returns the term as a multiset. A single value becomes the multiset that has it once.
    pub fn bag(self, span: Span) -> Parsed<(Type, Bag)> {
        match self {
            Self::Bag(ty, bag) => Ok((ty, bag)),
            term => term.value(span).map(|value| (value.ty, Bag::single(value.ordinal))),
        }
    }

    pub fn bag_of(self, ty: &Type, span: Span) -> Parsed<Bag> {
        self.convert(ty, Conversion::Implicit, span)?.bag(span).map(|(_, bag)| bag)
    }

    pub fn convert(self, to: &Type, how: Conversion, span: Span) -> Parsed<Self> {
        match self {
            Self::Bag(ty, bag) if ty == *to => Ok(Self::Bag(ty, bag)),
            Self::Bag(ty, bag) => {
                let parts = bag.parts().map(|mut part| {
                    part.token = convert(&Value::new(&ty, part.token), to, how, span)?.ordinal;
                    Ok(part)
                });
                Ok(Self::Bag(to.clone(), parts.collect::<Parsed<_>>()?))
            }
            Self::Temporal(formula) if to.shape == Shape::Truth => Ok(Self::Temporal(formula)),
            term => convert(&term.value(span)?, to, how, span).map(Self::Value),
        }
    }
}

pub fn convert(value: &Value, to: &Type, how: Conversion, span: Span) -> Parsed<Value> {
    value.convert(to, how, span).ok_or_else(|| {
        let found = value.ty.shape.describe();
        let wanted = to.shape.describe();
        let message = match found == wanted {
            true => format!("this is {found} of another type than is needed"),
            false => format!("this is {found}, and {wanted} is needed"),
        };
        let could_cast = value.convert(to, Conversion::Cast, span).is_some();
        wrong(
            span,
            message,
            if could_cast {
                "convert it with `is TYPE value`, or put brackets around what belongs together"
            } else {
                "the two have nothing in common"
            },
        )
    })
}

pub fn number(value: &Value, span: Span) -> Parsed<Expr> {
    match &value.ty.shape {
        Shape::Signed | Shape::Unsigned | Shape::Enum(_) => Ok(value.code()),
        _ => convert(value, &Type::integer(true), Conversion::Implicit, span).map(|value| value.code()),
    }
}

pub fn needed(expected: Option<&Type>, span: Span) -> Parsed<&Type> {
    expected.ok_or_else(|| wrong(span, "the type of this cannot be told", "put `is TYPE` before it"))
}
