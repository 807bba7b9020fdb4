//! Parses expressions, multisets and formulas, by precedence climbing.

use utran_source::Span;

use super::Parser;
use super::operators::{After, Before, Level, after, before, groups_to_the_right};
use crate::pn::Parsed;
use crate::pn::ast::{Binder, Comprehension, Expression, Form, Index, Name, OfType, Prefix, Quantifier, Word};
use crate::pn::lex::Kind;

impl Parser {
    pub(super) fn expression(&mut self) -> Parsed<Expression> {
        self.at_level(Level::Select as usize)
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
            while let Kind::Symbol(symbol) = *this.peek(0)
                && let Some((level, op)) = after(symbol)
                && level as usize >= least
                && !(this.is_in_bindings && this.leads_to_bindings())
            {
                this.next += 1;
                this.deepen()?;
                let form = match op {
                    After::Select => Form::Select(left, this.branches()?),
                    After::Holds => Form::Holds(left, this.name()?),
                    After::Infix(op) => {
                        Form::Infix(op, left, this.at_level(level as usize + usize::from(!groups_to_the_right(op)))?)
                    }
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
        let operator = if let Kind::Symbol(symbol) = *self.peek(0) { before(symbol) } else { None };
        let Some((level, op)) = operator else {
            return self.primary().and_then(|form| self.postfixes(start, form));
        };
        self.next += 1;
        let level = level as usize;
        let form = match op {
            Before::Cast => Form::Cast(self.name()?, self.at_level(level)?),
            Before::Atom => return self.at_level(level),
            Before::TwoPredecessors => {
                let inner = Form::Prefix(Prefix::Predecessor, self.at_level(level)?);
                Form::Prefix(Prefix::Predecessor, self.node(start, inner))
            }
            Before::Each(how) => {
                let first = self.name()?;
                let has_count = matches!(how, Comprehension::Map) && self.eat("#");
                let (count, token) = if has_count { (Some(first), self.name()?) } else { (None, first) };
                let bag = self.between("{", "}", Self::marking)?;
                let body = self.at_level(if has_count { Level::Multiple as usize } else { level })?;
                Form::Each { how, count, token, bag, body }
            }
            Before::Prefix(op) => Form::Prefix(op, self.at_level(level)?),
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
            Kind::Symbol("#") => return self.operand_name().map(|ty| Form::OfType(OfType::Count, ty)),
            Kind::Symbol("<") => return self.operand_name().map(|ty| Form::OfType(OfType::Least, ty)),
            Kind::Symbol(">") => return self.operand_name().map(|ty| Form::OfType(OfType::Greatest, ty)),
            Kind::Symbol(".") => return self.indexed(Index::Current),
            Kind::Symbol(":") => return self.indexed(Index::Previous),
            Kind::Symbol("place") => return self.operand_name().map(Form::Place),
            Kind::Symbol("enabled") => return self.operand_name().map(Form::Enabled),
            Kind::Symbol("trans") => return self.bindings(),
            Kind::Number(number) => Form::Number(number),
            Kind::Character(byte) => Form::Character(byte),
            Kind::Symbol(word @ ("true" | "false")) => Form::Truth(word == "true"),
            Kind::Symbol("undefined") => Form::Word(Word::Undefined),
            Kind::Symbol("fatal") => Form::Word(Word::Fatal),
            Kind::Symbol("empty") => Form::Word(Word::Empty),
            Kind::Symbol("deadlock") => Form::Word(Word::Deadlock),
            _ => return Err(self.expected("a value")),
        };
        self.next += 1;
        Ok(form)
    }

    fn part(&mut self) -> Parsed<(Option<Name>, Expression)> {
        let name = if *self.peek(1) == Kind::Symbol(":") { self.name().ok().filter(|_| self.eat(":")) } else { None };
        Ok((name, self.expression()?))
    }

    /// Passes over a symbol, and parses the name after it.
    fn operand_name(&mut self) -> Parsed<Name> {
        self.next += 1;
        self.name()
    }

    fn indexed(&mut self, index: Index) -> Parsed<Form> {
        Ok(Form::Indexed(index, self.operand_name()?, self.name().ok()))
    }

    fn bindings(&mut self) -> Parsed<Form> {
        let name = self.operand_name()?;
        let outer = std::mem::replace(&mut self.is_in_bindings, true);
        let condition = self.eat(":").then(|| self.expression()).transpose()?;
        self.is_in_bindings = outer;
        Ok(Form::Bindings(name, condition))
    }

    fn after_name(&mut self, first: Name) -> Parsed<Form> {
        let second = if matches!(self.peek(0), Kind::Name(_)) { Some(self.name()?) } else { None };
        if self.eat("!") {
            let name = second.unwrap_or(Name { text: String::new(), span: first.span });
            return Ok(Form::Choice(Binder { ty: first, name, condition: self.condition()? }));
        }
        Ok(if let Some(name) = second {
            let binder = Binder { ty: first, name, condition: self.condition()? };
            let (how, level) = match self.peek(0) {
                Kind::Symbol(":") => (Quantifier::Sum, Level::Select),
                Kind::Symbol("&&") => (Quantifier::ForAll, Level::And),
                Kind::Symbol("||") => (Quantifier::Exists, Level::Or),
                _ => return Err(self.expected("`:`, `&&` or `||` after a type and a name")),
            };
            self.next += 1;
            Form::Quantified(how, binder, self.at_level(level as usize)?)
        } else if self.eat("=") {
            Form::Tagged(first, self.at_level(Level::Until as usize)?)
        } else if self.eat("()") {
            Form::Call(first, Vec::new())
        } else if self.is_at("(") {
            Form::Call(first, self.list("(", ")", Self::expression)?)
        } else {
            Form::Name(first)
        })
    }
}
