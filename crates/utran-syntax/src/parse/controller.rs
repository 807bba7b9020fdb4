//! Signals, classes, objects, environments and claims, and the actions in them.

use utran_graph::machines::Fairness;
use utran_source::Spanned;

use super::{ASSIGNMENT, Joint, Parsed, Parser, Vocabulary};
use crate::ast::machines::{Action, ActionKind, Attribute, Claim, ClaimKind, Class, Controllers, Object};

const CLASS: Vocabulary = Vocabulary { what: "a part of a class", keywords: &["attribute", "link", "machine"] };

const VALUES: Vocabulary = Vocabulary { what: "a value for an attribute, like `speed = 0`", keywords: &[ASSIGNMENT] };

pub const EFFECT: Vocabulary =
    Vocabulary { what: "an action", keywords: &["send", "run", "if", "for", "wait", "note", ASSIGNMENT] };

const SCRIPT: Vocabulary = Vocabulary {
    what: "a step of the environment",
    keywords: &["send", "wait", "settle", "for", "one", "any", "repeat"],
};

impl Parser<'_> {
    pub(super) fn controller(&mut self, keyword: Spanned<&'static str>, all: &mut Controllers) -> Parsed<()> {
        match keyword.value {
            "enum" => {
                let name = self.name()?;
                self.expect("{", "enum Status { closed, open }")?;
                let literal = |parser: &mut Self| {
                    parser.join(Joint::Element);
                    parser.name()
                };
                all.enumerations.push((name, self.list("}", literal)?));
            }
            "signal" => all.signals.extend(self.series(|parser| {
                let parameter = |parser: &mut Self| {
                    let name = parser.name()?;
                    parser.colon("signal set_speed(to: 0..120)")?;
                    Ok((name, parser.expression()?))
                };
                Ok((parser.name()?, if parser.open_bracket() { parser.list(")", parameter)? } else { Vec::new() }))
            })?),
            "class" => all.classes.push(self.class()?),
            "object" => all.objects.push(self.object()?),
            "environment" => all.environments.push(Spanned { value: self.actions(&SCRIPT)?, span: keyword.span }),
            kind => all.claims.push(self.claim(kind)?),
        }
        Ok(())
    }

    pub(super) fn colon(&mut self, example: &str) -> Parsed<()> {
        self.join(Joint::Tight);
        self.expect(":", example)
    }

    fn class(&mut self) -> Parsed<Class> {
        let mut class = Class { name: self.name()?, attributes: Vec::new(), machines: Vec::new() };
        self.block(&CLASS, |parser, keyword| match keyword.value {
            "machine" => parser.machine(&class.name).map(|machine| class.machines.push(machine)),
            _ => {
                let name = parser.name()?;
                let rows = parser.index()?;
                parser.colon(if keyword.value == "link" {
                    "link motor: Motor"
                } else {
                    "attribute speed: 0..5 = 0"
                })?;
                let sort = parser.expression()?;
                let initial = if parser.eat("=") { Some(parser.term()?) } else { None };
                class.attributes.push(Attribute { name, rows, sort, initial });
                Ok(())
            }
        })?;
        Ok(class)
    }

    fn object(&mut self) -> Parsed<Object> {
        const EXAMPLE: &str = "object door[i in 1..4]: Door { number = i }";
        let name = self.name()?;
        let indices = if self.at("[") && self.ahead(2).text == "in" {
            self.join(Joint::Tight);
            self.advance();
            let index = self.name()?;
            self.advance();
            let range = self.expression()?;
            self.expect("]", EXAMPLE).map(|()| Some((Some(index), range)))?
        } else {
            self.index()?.map(|range| (None, range))
        };
        self.colon(EXAMPLE)?;
        let mut object = Object { name, indices, class: self.name()?, values: Vec::new() };
        if self.at("{") {
            self.block(&VALUES, |parser, _| {
                let attribute = parser.name()?;
                parser.expect("=", "doors = [front, rear]")?;
                parser.term().map(|value| object.values.push((attribute, value)))
            })?;
        }
        Ok(object)
    }

    fn claim(&mut self, keyword: &str) -> Parsed<Claim> {
        let name = self.name()?;
        let kind = match keyword {
            "invariant" => ClaimKind::Invariant,
            "reachable" => ClaimKind::Reachable,
            _ => ClaimKind::Property(self.fairness()?),
        };
        let example = format!("{keyword} {} {{ … }}", name.value);
        self.expect("{", &example)?;
        self.join(Joint::Element);
        let body = self.condition()?;
        if !self.eat("}") {
            return Err(self.expected("`}`", "join conditions with `and`, `or` or `implies`"));
        }
        Ok(Claim { name, kind, body })
    }

    fn fairness(&mut self) -> Parsed<Fairness> {
        if !self.eat("with") {
            return Ok(Fairness::None);
        }
        let kind = self.keyword(&Vocabulary { what: "a kind of fairness", keywords: &["weak", "strong"] })?;
        self.expect("fairness", "with weak fairness")?;
        Ok(if kind.value == "weak" { Fairness::Weak } else { Fairness::Strong })
    }

    pub(super) fn actions(&mut self, vocabulary: &Vocabulary) -> Parsed<Vec<Action>> {
        let mut actions = Vec::new();
        self.block(vocabulary, |parser, keyword| {
            let kind = parser.action(keyword.value, vocabulary)?;
            actions.push(parser.spanned(keyword.span, kind));
            Ok(())
        })?;
        Ok(actions)
    }

    fn action(&mut self, keyword: &str, vocabulary: &Vocabulary) -> Parsed<ActionKind> {
        Ok(match keyword {
            "send" => ActionKind::Send {
                signal: self.name().inspect(|name| self.sent.push(name.clone()))?,
                arguments: if self.open_bracket() { self.list(")", Self::term)? } else { Vec::new() },
                receiver: if self.eat("to") { Some(self.term()?) } else { None },
            },
            "run" => {
                let name = self.name()?;
                self.requested.push(name.clone());
                ActionKind::Run(name)
            }
            "if" => ActionKind::If(self.condition()?, self.actions(vocabulary)?, self.otherwise(vocabulary)?),
            "for" => {
                let (name, values) = self.binding("for d in Door { … }")?;
                ActionKind::For(name, values, self.actions(vocabulary)?)
            }
            "wait" => ActionKind::Wait(self.expression()?),
            "settle" => ActionKind::Settle,
            "note" => ActionKind::Note(self.name()?),
            "one" => ActionKind::OneOf(self.expect("of", "one of { … }").and_then(|()| self.actions(vocabulary))?),
            "any" => {
                ActionKind::AnyOrder(self.expect("order", "any order { … }").and_then(|()| self.actions(vocabulary))?)
            }
            "repeat" => ActionKind::Repeat(self.actions(vocabulary)?),
            _ => {
                let place = self.place()?;
                self.expect("=", "speed = 5")?;
                ActionKind::Assign(place, self.term()?)
            }
        })
    }

    fn otherwise(&mut self, vocabulary: &Vocabulary) -> Parsed<Vec<Action>> {
        if !self.eat("else") {
            return Ok(Vec::new());
        }
        let start = self.peek().span;
        if !self.eat("if") {
            return self.actions(vocabulary);
        }
        let kind = self.nested(|parser| parser.action("if", vocabulary))?;
        Ok(vec![self.spanned(start, kind)])
    }
}
