//! A machine: its regions, states and transitions.

use utran_graph::machines::Answer;
use utran_source::{Code, Diagnostic, Spanned};

use super::controller::EFFECT;
use super::{Parsed, Parser, Vocabulary};
use crate::ast::Name;
use crate::ast::machines::{Action, Body, Inside, Machine, Reception, Region, State, StateKind, Transition, Trigger};

type Keyword = Spanned<&'static str>;

const MACHINE: Vocabulary = Vocabulary {
    what: "a state or a setting of the machine",
    keywords: &["initial", "state", "choice", "history", "deep", "final", "region", "mailbox", "deferral", "defer"],
};

const REGION: Vocabulary = Vocabulary { what: "a state", keywords: MACHINE.keywords.split_at(6).0 };

const STATE: Vocabulary = Vocabulary {
    what: "a transition or a part of the state",
    keywords: &[
        "on", "after", "when", "->", "entry", "exit", "do", "defer", // of the state itself
        "initial", "state", "choice", "history", "deep", "final", "region",
    ],
};

const CHOICE: Vocabulary = Vocabulary { what: "a branch", keywords: &["when", "else", "->"] };

impl Parser<'_> {
    /// One without a name has that of its class.
    pub(super) fn machine(&mut self, class: &Name) -> Parsed<Machine> {
        let name = if self.at("{") { Name { span: self.peek().span, ..class.clone() } } else { self.name()? };
        let mut machine = Machine { name, settings: Vec::new(), defers_all: false, inside: Inside::default() };
        self.block(&MACHINE, |parser, keyword| match keyword.value {
            "mailbox" | "deferral" => parser.setting(keyword).map(|setting| machine.settings.push(setting)),
            "defer" if parser.eat("all") => {
                machine.defers_all = true;
                Ok(())
            }
            "defer" => Err(parser.expected("`all`", "to defer single signals, name them in a state")),
            _ => parser.inside(keyword, &mut machine.inside),
        })?;
        Ok(machine)
    }

    fn inside(&mut self, keyword: Keyword, inside: &mut Inside) -> Parsed<()> {
        if keyword.value != "region" {
            return self.vertex(keyword, &mut inside.own);
        }
        // A region's name is for the reader alone.
        if self.at_name() {
            self.name()?;
        }
        let mut region = Region::default();
        self.block(&REGION, |parser, keyword| parser.vertex(keyword, &mut region))?;
        inside.regions.push(Spanned { value: region, span: keyword.span });
        Ok(())
    }

    fn vertex(&mut self, keyword: Keyword, region: &mut Region) -> Parsed<()> {
        match keyword.value {
            "initial" => {
                self.expect("->", "initial -> Idle")?;
                return once(keyword, &mut region.initial, (self.name()?, self.effect()?));
            }
            "deep" => self.expect("history", "deep history Resume")?,
            _ => {}
        }
        let name = self.name()?;
        let mut body = Body::default();
        let kind = match keyword.value {
            "state" => {
                if self.at("{") {
                    self.block(&STATE, |parser, keyword| parser.part_of_state(keyword, &mut body))?;
                }
                StateKind::Plain
            }
            "choice" => {
                self.block(&CHOICE, |parser, keyword| parser.part_of_state(keyword, &mut body))?;
                StateKind::Choice
            }
            "final" => StateKind::Final,
            _ => {
                let default = if self.eat("->") { Some(self.name()?) } else { None };
                StateKind::History { is_deep: keyword.value == "deep", default }
            }
        };
        region.states.push(State { name, kind, body });
        Ok(())
    }

    fn part_of_state(&mut self, keyword: Keyword, body: &mut Body) -> Parsed<()> {
        match keyword.value {
            "entry" => once(keyword, &mut body.entry, self.actions(&EFFECT)?),
            "exit" => once(keyword, &mut body.exit, self.actions(&EFFECT)?),
            "do" => once(keyword, &mut body.activity, self.actions(&EFFECT)?),
            "defer" if self.at("all") => {
                Err(self.expected("a signal", "`defer all` stands in the machine, and holds where a state names none"))
            }
            "defer" => {
                let deferred = if self.eat("nothing") { Vec::new() } else { self.series(Self::reception)? };
                body.defers.get_or_insert_default().extend(deferred);
                Ok(())
            }
            "on" | "after" | "when" | "else" | "->" => self.transition(keyword).map(|it| body.transitions.push(it)),
            _ => self.inside(keyword, &mut body.inside),
        }
    }

    fn transition(&mut self, keyword: Keyword) -> Parsed<Transition> {
        let trigger = match keyword.value {
            "on" => Trigger::On(self.series(Self::reception)?),
            "after" => Trigger::After(self.expression()?),
            "else" => Trigger::Else,
            _ => Trigger::Completion,
        };
        let has_trigger = matches!(keyword.value, "on" | "after");
        let has_guard = keyword.value == "when" || has_trigger && self.eat("when");
        let guard = if has_guard { Some(self.condition()?) } else { None };
        let is_internal = has_trigger && self.at("{");
        if !is_internal && keyword.value != "->" {
            self.expect("->", "on press when is_enabled -> Opening { speed = 0 }")?;
        }
        let target = if is_internal { None } else { Some(self.name()?) };
        let span = self.since(keyword.span);
        let effect = self.effect()?;
        if is_internal && self.at("->") {
            let hint = "put the target before the effect; for a transition of its own, write `when true -> …`";
            return Err(Diagnostic::error(Code::Syntax, self.peek().span, "this can be read in two ways", hint));
        }
        Ok(Transition { span, trigger, guard, target, effect })
    }

    fn reception(&mut self) -> Parsed<Reception> {
        let name = self.name()?;
        let answers = [("commits", Answer::Commits), ("aborts", Answer::Aborts)];
        let answer = answers.into_iter().find(|(word, _)| self.eat(word)).map(|(_, answer)| answer);
        let parameters = if self.open_bracket() { Some(self.list(")", Self::name)?) } else { None };
        Ok(Reception { name, answer, parameters })
    }

    fn effect(&mut self) -> Parsed<Vec<Action>> {
        if self.at("{") { self.actions(&EFFECT) } else { Ok(Vec::new()) }
    }
}

fn once<T>(keyword: Keyword, slot: &mut Option<T>, value: T) -> Parsed<()> {
    match slot.replace(value) {
        None => Ok(()),
        Some(_) => Err(Diagnostic::error(
            Code::Duplicate,
            keyword.span,
            format!("`{}` is given twice", keyword.value),
            "keep one",
        )),
    }
}
