//! Signals, classes, objects, environments and claims, and the actions in them.

use utran_graph::keywords::{ActionKeyword, ClassPart, Declaration, FairnessKeyword, Keyword};
use utran_graph::machines::Fairness;

use super::{Parsed, Parser, Spacing, Vocabulary};
use crate::ast::machines::{Action, ActionKind, Attribute, Claim, ClaimKind, Class, Object};
use crate::ast::{Expr, Name};

impl Parser<'_> {
    pub(super) fn enumeration(&mut self) -> Parsed<(Name, Vec<Name>)> {
        let name = self.name()?;
        self.expect("{", "enum Status { closed, open }")?;
        let literal = |parser: &mut Self| {
            parser.mark(Spacing::Element);
            parser.name()
        };
        Ok((name, self.list("}", literal)?))
    }

    pub(super) fn signal(&mut self) -> Parsed<(Name, Vec<(Name, Expr)>)> {
        let parameter = |parser: &mut Self| {
            let name = parser.name()?;
            parser.colon("signal set_speed(to: 0..120)")?;
            Ok((name, parser.expression()?))
        };
        Ok((self.name()?, if self.open_bracket() { self.list(")", parameter)? } else { Vec::new() }))
    }

    pub(super) fn environment(&mut self) -> Parsed<Vec<Action>> {
        use ActionKeyword::{Any, For, One, Repeat, Send, Settle, Wait};
        self.actions(&Vocabulary::of("a step of the environment", &[Send, Wait, Settle, For, One, Any, Repeat]))
    }

    /// Reads the block of an effect, an entry, an exit or an activity.
    pub(super) fn behaviour(&mut self) -> Parsed<Vec<Action>> {
        use ActionKeyword::{Assign, For, If, Note, Run, Send, Wait};
        self.actions(&Vocabulary::of("an action", &[Send, Run, If, For, Wait, Note, Assign]))
    }

    pub(super) fn colon(&mut self, example: &str) -> Parsed<()> {
        self.mark(Spacing::Tight);
        self.expect(":", example)
    }

    pub(super) fn class(&mut self) -> Parsed<Class> {
        let mut class = Class { name: self.name()?, attributes: Vec::new(), machines: Vec::new() };
        self.block(&Vocabulary::all("a part of a class"), |parser, keyword| {
            match keyword.value {
                ClassPart::Attribute => class.attributes.push(parser.attribute("attribute speed: 0..5 = 0")?),
                ClassPart::Link => class.attributes.push(parser.attribute("link motor: Motor")?),
                ClassPart::Machine => class.machines.push(parser.machine(&class.name)?),
            }
            Ok(())
        })?;
        Ok(class)
    }

    fn attribute(&mut self, example: &str) -> Parsed<Attribute> {
        let name = self.name()?;
        let rows = self.index()?;
        self.colon(example)?;
        let sort = self.expression()?;
        let initial = if self.eat("=") { Some(self.term()?) } else { None };
        Ok(Attribute { name, rows, sort, initial })
    }

    pub(super) fn object(&mut self) -> Parsed<Object> {
        const EXAMPLE: &str = "object door[i in 1..4]: Door { number = i }";
        let name = self.name()?;
        let indices = if self.at("[") && self.ahead(2).text == "in" {
            self.mark(Spacing::Tight);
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
            let values = Vocabulary::of("a value for an attribute, like `speed = 0`", &[ActionKeyword::Assign]);
            self.block(&values, |parser, _| {
                let attribute = parser.name()?;
                parser.expect("=", "doors = [front, rear]")?;
                parser.term().map(|value| object.values.push((attribute, value)))
            })?;
        }
        Ok(object)
    }

    /// Reads a claim. `kind` reads what stands between its name and its body.
    pub(super) fn claim(&mut self, keyword: Declaration, kind: fn(&mut Self) -> Parsed<ClaimKind>) -> Parsed<Claim> {
        let name = self.name()?;
        let kind = kind(self)?;
        let example = format!("{} {} {{ … }}", keyword.word(), name.value);
        self.expect("{", &example)?;
        self.mark(Spacing::Element);
        let body = self.condition()?;
        if !self.eat("}") {
            return Err(self.expected("`}`", "join conditions with `and`, `or` or `implies`"));
        }
        Ok(Claim { name, kind, body })
    }

    pub(super) fn fairness(&mut self) -> Parsed<Fairness> {
        if !self.eat("with") {
            return Ok(Fairness::None);
        }
        let kind = self.keyword(&Vocabulary::all("a kind of fairness"))?;
        self.expect("fairness", "with weak fairness")?;
        Ok(match kind.value {
            FairnessKeyword::Weak => Fairness::Weak,
            FairnessKeyword::Strong => Fairness::Strong,
        })
    }

    fn actions(&mut self, vocabulary: &Vocabulary<ActionKeyword>) -> Parsed<Vec<Action>> {
        let mut actions = Vec::new();
        self.block(vocabulary, |parser, keyword| {
            let kind = parser.action(keyword.value, vocabulary)?;
            actions.push(parser.spanned(keyword.span, kind));
            Ok(())
        })?;
        Ok(actions)
    }

    fn action(&mut self, keyword: ActionKeyword, vocabulary: &Vocabulary<ActionKeyword>) -> Parsed<ActionKind> {
        Ok(match keyword {
            ActionKeyword::Send => ActionKind::Send {
                signal: self.name().inspect(|name| self.sent.push(name.clone()))?,
                arguments: if self.open_bracket() { self.list(")", Self::term)? } else { Vec::new() },
                receiver: if self.eat("to") { Some(self.term()?) } else { None },
            },
            ActionKeyword::Run => {
                let name = self.name()?;
                self.requested.push(name.clone());
                ActionKind::Run(name)
            }
            ActionKeyword::If => {
                ActionKind::If(self.condition()?, self.actions(vocabulary)?, self.otherwise(vocabulary)?)
            }
            ActionKeyword::For => {
                let (name, values) = self.binding("for d in Door { … }")?;
                ActionKind::For(name, values, self.actions(vocabulary)?)
            }
            ActionKeyword::Wait => ActionKind::Wait(self.expression()?),
            ActionKeyword::Settle => ActionKind::Settle,
            ActionKeyword::Note => ActionKind::Note(self.name()?),
            ActionKeyword::One => {
                ActionKind::OneOf(self.expect("of", "one of { … }").and_then(|()| self.actions(vocabulary))?)
            }
            ActionKeyword::Any => {
                ActionKind::AnyOrder(self.expect("order", "any order { … }").and_then(|()| self.actions(vocabulary))?)
            }
            ActionKeyword::Repeat => ActionKind::Repeat(self.actions(vocabulary)?),
            ActionKeyword::Assign => {
                let place = self.place()?;
                self.expect("=", "speed = 5")?;
                ActionKind::Assign(place, self.term()?)
            }
        })
    }

    fn otherwise(&mut self, vocabulary: &Vocabulary<ActionKeyword>) -> Parsed<Vec<Action>> {
        if !self.eat("else") {
            return Ok(Vec::new());
        }
        let start = self.peek().span;
        if !self.eat("if") {
            return self.actions(vocabulary);
        }
        let kind = self.nested(|parser| parser.action(ActionKeyword::If, vocabulary))?;
        Ok(vec![self.spanned(start, kind)])
    }
}
