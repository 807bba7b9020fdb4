//! Parses definitions, by recursive descent.

mod expression;
mod operators;

use std::sync::Arc;

use utran_source::{Code, Diagnostic, Span, normalized};

use super::Parsed;
use super::ast::{Base, Binder, Clause, Component, Constraint, Form, Formula, Function, Name, Place, Range, Suffix};
use super::ast::{Expression, Prefix, TypeDefinition};
use super::lex::{Kind, Token, syntax};
use crate::net::ClassKind;
use crate::spelling::is_keyword;

/// Brackets, and operators in a row, may nest this deeply.
const MAX_DEPTH: usize = 250;

struct Parser {
    tokens: Vec<Token>,
    next: usize,
    depth: usize,
    /// This is true after `trans t:`, where the next `trans` ends the condition.
    is_in_bindings: bool,
}

pub fn components(tokens: Vec<Token>) -> Parsed<Vec<Component>> {
    Parser::whole(tokens, Parser::components)
}

/// Parses a query. `A[]`, `A<>` and `E<>` are read as UPPAAL reads them: they come first, and apply to all that
/// follows.
pub fn formula(tokens: Vec<Token>) -> Parsed<Formula> {
    Parser::whole(tokens, |parser| {
        let start = parser.span();
        let prefix = match (parser.peek(0), parser.peek(1)) {
            (Kind::Name(path), &Kind::Symbol(time @ ("<>" | "[]"))) if path == "A" || path == "E" => {
                Some((path == "E", if time == "<>" { Prefix::Eventually } else { Prefix::Always }))
            }
            _ => None,
        };
        parser.next += if prefix.is_some() { 2 } else { 0 };
        let body = parser.expression()?;
        parser.eat(";");
        match prefix {
            Some((true, Prefix::Always)) => {
                Err(syntax(start, "`E[]` is not supported", "ask for the opposite, with `<> !(…)`"))
            }
            Some((false, time)) => {
                Ok(Formula { is_possibility: false, body: parser.node(start, Form::Prefix(time, body)) })
            }
            _ => Ok(Formula { is_possibility: prefix.is_some(), body }),
        }
    })
}

impl Parser {
    fn whole<T>(tokens: Vec<Token>, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let mut parser = Self { tokens, next: 0, depth: 0, is_in_bindings: false };
        let parsed = parse(&mut parser)?;
        if *parser.peek(0) == Kind::End { Ok(parsed) } else { Err(parser.expected("the end")) }
    }

    fn components(&mut self) -> Parsed<Vec<Component>> {
        let mut components = Vec::new();
        while *self.peek(0) != Kind::End && !self.is_at("}") {
            if !self.is_at(";") {
                components.push(self.nested(Self::component)?);
            }
            if !self.eat(";") {
                return Err(Diagnostic { hint: "each definition ends with one".into(), ..self.expected("`;`") });
            }
        }
        Ok(components)
    }

    fn component(&mut self) -> Parsed<Component> {
        Ok(if self.eat("typedef") {
            let definition = self.type_definition()?;
            Component::Type(self.name()?, definition)
        } else if self.eat("place") {
            Component::Place(self.place()?)
        } else if self.eat("trans") {
            let is_callee = self.eat(":");
            let name = self.name()?;
            let mut clauses = Vec::new();
            while self.clauses(&mut clauses)? {}
            Component::Transition { name, is_callee, clauses }
        } else if self.eat("reject") {
            Component::Reject(self.expression()?)
        } else if self.eat("deadlock") {
            Component::Deadlock(self.expression()?)
        } else if self.eat("prop") {
            Component::Proposition(self.name()?, self.expect(":").and_then(|()| self.expression())?)
        } else if self.eat("subnet") {
            let name = self.name().ok();
            Component::Subnet(name, self.between("{", "}", Self::components)?)
        } else if let Some(kind) = self.class_kind() {
            Component::Classes(kind, self.expressions()?)
        } else if matches!((self.peek(0), self.peek(1)), (Kind::Name(_), Kind::Name(_))) {
            let ty = self.name()?;
            let name = self.name()?;
            Component::Function(self.function(ty, name)?)
        } else {
            return Err(self.expected("a definition, such as `typedef`, `place` or `trans`"));
        })
    }

    fn class_kind(&mut self) -> Option<ClassKind> {
        use ClassKind::{Enabled, StronglyFair, WeaklyFair};
        let kinds = [("weakly_fair", WeaklyFair), ("strongly_fair", StronglyFair), ("enabled", Enabled)];
        kinds.into_iter().find_map(|(word, kind)| self.eat(word).then_some(kind))
    }

    fn type_definition(&mut self) -> Parsed<TypeDefinition> {
        let start = self.span();
        let members =
            |this: &mut Self| this.list("{", "}", |this| Ok((this.nested(Self::type_definition)?, this.name()?)));
        let base = if self.eat("enum") {
            Base::Enum(self.list("{", "}", |this| {
                let name = this.name()?;
                let has_value = this.eat("=") || ![",", ";", "}"].iter().any(|end| this.is_at(end));
                Ok((name, has_value.then(|| this.expression()).transpose()?))
            })?)
        } else if self.eat("struct") {
            Base::Struct(members(self)?)
        } else if self.eat("union") {
            Base::Union(members(self)?)
        } else if self.eat("id") {
            Base::Id(self.between("[", "]", Self::expression)?)
        } else {
            Base::Named(self.name().map_err(|_| self.expected("a type"))?)
        };
        let mut suffixes = Vec::new();
        while self.is_at("(") || self.is_at("[") {
            suffixes.push(match self.is_at("(") {
                true => Suffix::Constraint(self.constraint()?),
                false => self.between("[", "]", |this| match this.eat_any(&["queue", "stack"]) {
                    Some(word) => Ok(Suffix::Buffer { is_stack: word == "stack", capacity: this.expression()? }),
                    None => this.nested(Self::type_definition).map(Suffix::Array),
                })?,
            });
        }
        Ok(TypeDefinition { base, suffixes, span: self.since(start) })
    }

    fn constraint(&mut self) -> Parsed<Constraint> {
        let start = self.span();
        let ranges = self.list("(", ")", |this| {
            let low = match this.eat("..") {
                true => None,
                false => match (this.expression()?, this.eat("..")) {
                    (only, false) => return Ok(Range::Only(only)),
                    (low, true) => Some(low),
                },
            };
            let is_open = [",", ";", ")"].iter().any(|end| this.is_at(end));
            Ok(Range::Between(low, (!is_open).then(|| this.expression()).transpose()?))
        })?;
        Ok(Constraint { ranges, span: self.since(start) })
    }

    fn function(&mut self, ty: Name, name: Name) -> Parsed<Arc<Function>> {
        let parameters = match self.eat_any(&["=", "()"]) {
            Some(_) => Vec::new(),
            None if self.is_at("(") => self.list("(", ")", |this| Ok((this.name()?, this.name()?)))?,
            None => return Err(self.expected("`=` or parameters")),
        };
        Ok(Function { ty, name, parameters, body: self.expression()? }.into())
    }

    fn place(&mut self) -> Parsed<Place> {
        let name = self.name()?;
        let mut capacity = Vec::new();
        while self.is_at("(") {
            capacity.push(self.constraint()?);
        }
        let ty = self.type_definition()?;
        let is_constant = self.eat("const");
        Ok(Place { name, capacity, ty, is_constant, marking: self.eat(":").then(|| self.marking()).transpose()? })
    }

    /// Adds the clauses of the next block, and returns whether there was one.
    fn clauses(&mut self, clauses: &mut Vec<Clause>) -> Parsed<bool> {
        if self.is_at("{") {
            clauses.extend(self.list("{", "}", Self::declaration)?);
        } else if let Some(side) = self.eat_any(&["in", "out"]) {
            let arc = if side == "in" { Clause::Input } else { Clause::Output };
            clauses.extend(self.list("{", "}", |this| {
                this.eat("place");
                Ok(arc(this.name()?, this.expect(":").and_then(|()| this.marking())?))
            })?);
        } else if self.eat("gate") {
            clauses.extend(self.expressions()?.into_iter().map(Clause::Gate));
        } else if self.eat("hide") {
            clauses.push(Clause::Hide(self.expression()?));
        } else if let Some(kind) = self.class_kind() {
            clauses.push(Clause::Classes(kind, self.expression()?));
        } else if self.eat(":") {
            self.eat("trans");
            clauses.push(Clause::Call(self.name()?));
        } else if self.eat("!") {
            clauses.push(Clause::Priority(None));
        } else if let Kind::Number(class) = *self.peek(0) {
            self.next += 1;
            clauses.push(Clause::Priority(Some(class)));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn declaration(&mut self) -> Parsed<Clause> {
        let is_hidden = self.eat("hide");
        let ty = self.name()?;
        let name = self.name()?;
        if ["=", "()", "("].iter().any(|start| self.is_at(start)) {
            return self.function(ty, name).map(Clause::Function);
        }
        let condition = if self.eat("!") { self.condition()? } else { None };
        Ok(Clause::Variable { binder: Binder { ty, name, condition }, is_hidden })
    }

    fn condition(&mut self) -> Parsed<Option<Expression>> {
        self.is_at("(").then(|| self.between("(", ")", Self::expression)).transpose()
    }

    fn peek(&self, ahead: usize) -> &Kind {
        self.tokens.get(self.next + ahead).map_or(&Kind::End, |token| &token.kind)
    }

    fn span(&self) -> Span {
        self.tokens[self.next].span
    }

    /// Returns the span from `start` to the last token, or only `start` if that token is in another file.
    fn since(&self, start: Span) -> Span {
        let last = self.tokens[self.next - 1].span;
        if last.source() == start.source() { start.to(last) } else { start }
    }

    fn is_at(&self, symbol: &str) -> bool {
        matches!(self.peek(0), Kind::Symbol(next) if *next == symbol)
    }

    fn eat(&mut self, symbol: &'static str) -> bool {
        self.eat_any(&[symbol]).is_some()
    }

    fn eat_any(&mut self, symbols: &[&'static str]) -> Option<&'static str> {
        symbols.iter().copied().find(|symbol| self.is_at(symbol)).inspect(|_| self.next += 1)
    }

    fn expect(&mut self, symbol: &'static str) -> Parsed<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn name(&mut self) -> Parsed<Name> {
        let text = match self.peek(0) {
            Kind::Name(text) => text,
            Kind::Symbol(word) if is_keyword(word) => {
                let message = format!("expected a name, and found the keyword `{word}`");
                return Err(syntax(self.span(), message, format!("as a name, write it `\"{word}\"`")));
            }
            Kind::Symbol(_) | Kind::Number(_) | Kind::Character(_) | Kind::End => return Err(self.expected("a name")),
        };
        let name = Name { text: normalized(text), span: self.span() };
        self.next += 1;
        Ok(name)
    }

    fn between<T>(
        &mut self,
        open: &'static str,
        close: &'static str,
        inner: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        self.expect(open)?;
        let outer = std::mem::take(&mut self.is_in_bindings);
        let parsed = inner(self)?;
        self.is_in_bindings = outer;
        self.expect(close).map(|()| parsed)
    }

    /// Parses items in brackets, with `,` or `;` between them and perhaps after the last.
    fn list<T>(
        &mut self,
        open: &'static str,
        close: &'static str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.between(open, close, |this| {
            let mut items = Vec::new();
            while !this.is_at(close) {
                items.push(item(this)?);
                if this.eat_any(&[",", ";"]).is_none() {
                    break;
                }
            }
            Ok(items)
        })
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let outer = self.depth;
        self.deepen()?;
        parse(self).inspect(|_| self.depth = outer)
    }

    fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        let message = || format!("this is nested more than {MAX_DEPTH} deep, or has as many operators in a row");
        match self.depth > MAX_DEPTH {
            true => Err(Diagnostic::error(Code::Limit, self.span(), message(), "group it, or use a quantifier")),
            false => Ok(()),
        }
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let found = match self.peek(0) {
            Kind::Name(text) => format!("`{text}`"),
            Kind::Symbol(text) => format!("`{text}`"),
            Kind::Number(_) => "a number".into(),
            Kind::Character(_) => "a character".into(),
            Kind::End => "the end".into(),
        };
        syntax(self.span(), format!("expected {what}, and found {found}"), "see docs/reference/nets.md for the syntax")
    }
}
