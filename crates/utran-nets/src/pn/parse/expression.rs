//! Parses expressions, multisets and formulas, by precedence climbing.

use utran_source::Span;

use super::Parser;
use crate::pn::Parsed;
use crate::pn::ast::{Binder, Comprehension, Expression, Form, Index, Name};
use crate::pn::lex::Kind;

/// Each level has its infix and its prefix operators. The loosest level comes first.
const LEVELS: [(&[&str], &[&str]); 23] = [
    (&["?"], &[]),
    (&["until", "release"], &[]),
    (&["=>", "<=>"], &[]),
    (&["||"], &[]),
    (&["^^"], &[]),
    (&["&&"], &[]),
    (&[], &["<>", "[]", "()"]),
    (&["|"], &[]),
    (&["^"], &[]),
    (&["&"], &[]),
    (&["==", "!="], &[]),
    (&["<", "<=", ">=", ">"], &[]),
    (&["<<", ">>"], &[]),
    (&["+", "-"], &[]),
    (&["*", "/", "%"], &[]),
    (&["#", "is"], &[]),
    (&[], &["~", "-", "!", "|", "||", "+", "*", "/", "%"]),
    (&[], &["cardinality", "max", "min", "subset", "map"]),
    (&["equals"], &[]),
    (&["subset"], &[]),
    (&["minus", "union"], &[]),
    (&["intersect"], &[]),
    (&[], &["atom", "is"]),
];

const GROUP_TO_THE_RIGHT: [&str; 4] = ["until", "release", "=>", "#"];

fn infix_level(op: &str) -> Option<usize> {
    LEVELS.iter().position(|(infixes, _)| infixes.contains(&op))
}

impl Parser {
    pub(super) fn expression(&mut self) -> Parsed<Expression> {
        self.at_level(0)
    }

    pub(super) fn expressions(&mut self) -> Parsed<Vec<Expression>> {
        let mut all = vec![self.expression()?];
        while self.eat(",") {
            all.push(self.expression()?);
        }
        Ok(all)
    }

    pub(super) fn marking(&mut self) -> Parsed<Expression> {
        let start = self.span();
        let mut items = self.expressions()?;
        Ok(if items.len() == 1 { items.remove(0) } else { self.node(start, Form::List(items)) })
    }

    pub(super) fn node(&self, start: Span, form: Form) -> Expression {
        Expression { form: form.into(), span: self.since(start) }
    }

    /// Parses an expression up to the first operator whose level is below `least`.
    fn at_level(&mut self, least: usize) -> Parsed<Expression> {
        self.nested(|this| {
            let start = this.span();
            let mut left = this.operand()?;
            while let Kind::Symbol(op) = *this.peek(0)
                && let Some(level) = infix_level(op).filter(|level| *level >= least)
                && !(this.is_in_bindings && this.leads_to_bindings())
            {
                this.next += 1;
                this.deepen()?;
                let form = match op {
                    "?" => Form::Select(left, this.branches()?),
                    "is" => Form::Holds(left, this.name()?),
                    _ => Form::Infix(op, left, this.at_level(level + usize::from(!GROUP_TO_THE_RIGHT.contains(&op)))?),
                };
                left = this.node(start, form);
            }
            Ok(left)
        })
    }

    fn leads_to_bindings(&self) -> bool {
        let after = (1..).map(|ahead| self.peek(ahead)).find(|kind| !matches!(kind, Kind::Symbol("(" | "!")));
        after == Some(&Kind::Symbol("trans"))
    }

    fn branches(&mut self) -> Parsed<Vec<Expression>> {
        let mut branches = vec![self.expression()?];
        while *self.peek(1) != Kind::Symbol("trans") && self.eat(":") {
            branches.push(self.expression()?);
        }
        Ok(branches)
    }

    fn operand(&mut self) -> Parsed<Expression> {
        let start = self.span();
        let Some((level, op)) = (0..LEVELS.len()).find_map(|level| Some((level, self.eat_any(LEVELS[level].1)?)))
        else {
            return self.primary().and_then(|form| self.postfixes(start, form));
        };
        let form = match op {
            "is" => Form::Cast(self.name()?, self.at_level(level)?),
            "atom" => return self.at_level(level),
            "||" => Form::Prefix("|", self.at_level(level).map(|inner| self.node(start, Form::Prefix("|", inner)))?),
            "subset" | "map" => {
                let first = self.name()?;
                let (count, token) =
                    if op == "map" && self.eat("#") { (Some(first), self.name()?) } else { (None, first) };
                let bag = self.between("{", "}", Self::marking)?;
                let body = self.at_level(if count.is_some() { infix_level("#").unwrap_or(level) } else { level })?;
                let how = if op == "map" { Comprehension::Map } else { Comprehension::Subset };
                Form::Each { how, count, token, bag, body }
            }
            _ => Form::Prefix(op, self.at_level(level)?),
        };
        Ok(self.node(start, form))
    }

    fn postfixes(&mut self, start: Span, form: Form) -> Parsed<Expression> {
        let index = |this: &mut Self| this.between("[", "]", Self::expression);
        let mut whole = self.node(start, form);
        loop {
            let form = if self.is_at("[") {
                Form::Item(whole, index(self)?)
            } else if !self.eat(".") {
                return Ok(whole);
            } else if self.is_at("{") {
                self.between("{", "}", |this| match this.is_at("[") {
                    true => Ok(Form::WithItem(whole, index(this)?, this.expression()?)),
                    false => Ok(Form::WithMember(whole, this.name()?, this.expression()?)),
                })?
            } else {
                Form::Member(whole, self.name()?)
            };
            self.deepen()?;
            whole = self.node(start, form);
        }
    }

    fn primary(&mut self) -> Parsed<Form> {
        let form = match *self.peek(0) {
            Kind::Name(_) => return self.name().and_then(|name| self.after_name(name)),
            Kind::Symbol("(") => return self.between("(", ")", Self::marking).map(|inner| *inner.form),
            Kind::Symbol("{") => return self.list("{", "}", Self::part).map(Form::Braces),
            Kind::Symbol(symbol @ ("#" | "<" | ">" | "." | ":" | "place" | "enabled" | "trans")) => {
                self.next += 1;
                return self.name().and_then(|name| self.named_by(symbol, name));
            }
            Kind::Number(number) => Form::Number(number),
            Kind::Character(byte) => Form::Character(byte),
            Kind::Symbol(word @ ("true" | "false")) => Form::Truth(word == "true"),
            Kind::Symbol(word @ ("undefined" | "fatal" | "empty" | "deadlock")) => Form::Word(word),
            _ => return Err(self.expected("a value")),
        };
        self.next += 1;
        Ok(form)
    }

    fn part(&mut self) -> Parsed<(Option<Name>, Expression)> {
        let name = if *self.peek(1) == Kind::Symbol(":") { self.name().ok().filter(|_| self.eat(":")) } else { None };
        Ok((name, self.expression()?))
    }

    fn named_by(&mut self, symbol: &'static str, name: Name) -> Parsed<Form> {
        Ok(match symbol {
            "." => Form::Indexed(Index::Current, name, self.name().ok()),
            ":" => Form::Indexed(Index::Previous, name, self.name().ok()),
            "place" => Form::Place(name),
            "enabled" => Form::Enabled(name),
            "trans" => {
                let outer = std::mem::replace(&mut self.is_in_bindings, true);
                let condition = self.eat(":").then(|| self.expression()).transpose()?;
                self.is_in_bindings = outer;
                Form::Bindings(name, condition)
            }
            _ => Form::OfType(symbol, name),
        })
    }

    fn after_name(&mut self, first: Name) -> Parsed<Form> {
        let second = if matches!(self.peek(0), Kind::Name(_)) { Some(self.name()?) } else { None };
        if self.eat("!") {
            let name = second.unwrap_or(Name { text: String::new(), span: first.span });
            return Ok(Form::Choice(Binder { ty: first, name, condition: self.condition()? }));
        }
        Ok(if let Some(name) = second {
            let binder = Binder { ty: first, name, condition: self.condition()? };
            let how = self
                .eat_any(&[":", "&&", "||"])
                .ok_or_else(|| self.expected("`:`, `&&` or `||` after a type and a name"))?;
            Form::Quantified(how, binder, self.at_level(infix_level(how).unwrap_or(0))?)
        } else if self.eat("=") {
            Form::Tagged(first, self.at_level(1)?)
        } else if self.eat("()") {
            Form::Call(first, Vec::new())
        } else if self.is_at("(") {
            Form::Call(first, self.list("(", ")", Self::expression)?)
        } else {
            Form::Name(first)
        })
    }
}
