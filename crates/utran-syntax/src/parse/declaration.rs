//! What stands at the top level of a file.

use utran_graph::numeral;
use utran_source::{Code, Diagnostic, Span, Spanned};

use super::{Joint, Parsed, Parser, Vocabulary};
use crate::ast::{Consistent, Data, Event, ExprKind, File, Forbid, Requirement, RoutineKind, Setting, Verb};
use crate::lex::Kind;

pub const TOP: Vocabulary = Vocabulary {
    what: "a declaration",
    keywords: &[
        "system",
        "const",
        "database",
        "data",
        "modes",
        "device",
        "consistent",
        "transaction",
        "compensation",
        "sequence",
        "forbid",
        "check",
        "enum",
        "signal",
        "class",
        "object",
        "environment",
        "invariant",
        "reachable",
        "property",
    ],
};

pub const DATABASE_SETTINGS: &[&str] =
    &["cpus", "scheduling", "preemption", "concurrency", "read_locks", "on_deadlock", "undo", "isolation"];

const DATABASE: Vocabulary = Vocabulary { what: "a setting of the database", keywords: DATABASE_SETTINGS };

const DATA: Vocabulary = Vocabulary { what: "an attribute of data", keywords: &["valid_for", "from"] };

const CHECK: Vocabulary =
    Vocabulary { what: "a setting of the check", keywords: &["horizon", "warmup", "confidence", "require"] };

impl Parser<'_> {
    pub(super) fn file(&mut self) -> File {
        let mut file = File::default();
        while self.peek().kind != Kind::End && !self.diagnostics.is_full() {
            self.left_open = false;
            self.statement(&TOP, |parser, keyword| parser.declaration(keyword, &mut file));
        }
        file.controllers.requested = std::mem::take(&mut self.requested);
        file.controllers.sent = std::mem::take(&mut self.sent);
        File { end: self.peek().span, has_units: self.has_units, ..file }
    }

    pub(super) fn setting(&mut self, key: Spanned<&'static str>) -> Parsed<Setting> {
        if key.value == "undo" {
            self.expect("takes", "undo takes 1ms")?;
        }
        let start = self.peek().span;
        let value = match key.value {
            "confidence" => self.percent()?,
            "for" => self.tolerance()?,
            "in" | "on" | "after" => {
                let names = if key.value == "in" { self.series(Self::name)? } else { vec![self.name()?] };
                if key.value == "after" {
                    self.expect("commits", "after Sample commits")?;
                }
                self.spanned(start, ExprKind::Names(names))
            }
            _ => self.expression()?,
        };
        Ok(Setting { key, value })
    }

    pub(super) fn consistent(&mut self, keyword: Span) -> Parsed<Consistent> {
        let items = self.series(Self::item)?;
        self.expect("within", "consistent x, y within 5ms")?;
        Ok(Consistent { items, within: self.expression()?, span: self.since(keyword) })
    }

    fn declaration(&mut self, keyword: Spanned<&'static str>, file: &mut File) -> Parsed<()> {
        match keyword.value {
            "system" => file.systems.push(self.name()?),
            "const" => {
                let name = self.name()?;
                self.expect("=", "const CYCLE = 50ms")?;
                file.constants.push((name, self.expression()?));
            }
            "database" => file.database.extend(self.settings(&DATABASE)?),
            "data" => file.data.push(self.data()?),
            "modes" => file.modes.extend(self.series(Self::name)?),
            "device" => file.devices.extend(self.series(Self::name)?),
            "consistent" => file.consistent.push(self.consistent(keyword.span)?),
            "transaction" => file.routines.push(self.routine(RoutineKind::Transaction)?),
            "compensation" => file.routines.push(self.routine(RoutineKind::Compensation)?),
            "sequence" => file.routines.push(self.routine(RoutineKind::Sequence)?),
            "forbid" => file.forbids.push(self.forbid()?),
            "check" => self.block(&CHECK, |parser, key| match key.value {
                "require" => parser.requirement(key.span).map(|requirement| file.requirements.push(requirement)),
                _ => parser.setting(key).map(|setting| file.check.push(setting)),
            })?,
            _ => self.controller(keyword, &mut file.controllers)?,
        }
        Ok(())
    }

    fn data(&mut self) -> Parsed<Data> {
        let mut data = Data { name: self.name()?, rows: self.index()?, inputs: Vec::new(), settings: Vec::new() };
        if self.at("{") {
            self.block(&DATA, |parser, key| match key.value {
                "from" => parser.series(Self::item).map(|inputs| data.inputs.extend(inputs)),
                _ => parser.setting(key).map(|setting| data.settings.push(setting)),
            })?;
        }
        Ok(data)
    }

    fn settings(&mut self, vocabulary: &Vocabulary) -> Parsed<Vec<Setting>> {
        let mut settings = Vec::new();
        self.block(vocabulary, |parser, key| parser.setting(key).map(|setting| settings.push(setting)))?;
        Ok(settings)
    }

    fn requirement(&mut self, keyword: Span) -> Parsed<Requirement> {
        let id = if self.at_name() && self.ahead(1).text != "%" { Some(self.property_id()?) } else { None };
        Ok(Requirement { id, percent: self.percent()?, span: self.since(keyword) })
    }

    /// Names and indices with punctuation between, like `consistency/A/x[1],y` or `isolation/G-single`.
    fn property_id(&mut self) -> Parsed<String> {
        let mut id = self.name()?.value;
        while matches!(self.peek().text, "/" | "," | "-" | "[" | "]") {
            self.join(Joint::Tight);
            let punctuation = self.advance().text;
            if punctuation != "]" {
                self.join(Joint::Tight);
            }
            id += punctuation;
            match (punctuation, self.peek().kind) {
                ("]", _) => {}
                ("[" | "-", Kind::Number) => {
                    let written = self.advance().text;
                    id += &numeral::integer::<i64>(written).map_or_else(|| written.into(), |index| index.to_string());
                }
                ("[", _) if self.at("-") => {}
                _ => id += &self.name()?.value,
            }
        }
        Ok(id)
    }

    fn forbid(&mut self) -> Parsed<Forbid> {
        const EXAMPLE: &str = "forbid Clash { A writes x and B writes x }";
        let name = self.name()?;
        self.expect("{", EXAMPLE)?;
        self.join(Joint::Start);
        let mut events = vec![self.event()?];
        let joint = if self.at("then") { "then" } else { "and" };
        while self.eat(joint) {
            events.push(self.event()?);
        }
        if self.at("then") || self.at("and") {
            let hint = "join all events by `then`, for this order, or all by `and`, for any order";
            return Err(Diagnostic::error(Code::Syntax, self.peek().span, "`then` and `and` are mixed", hint));
        }
        self.expect("}", EXAMPLE)?;
        Ok(Forbid { name, in_order: joint == "then", events })
    }

    fn event(&mut self) -> Parsed<Event> {
        const VERBS: Vocabulary =
            Vocabulary { what: "what it does", keywords: &["reads", "writes", "commits", "aborts"] };
        let start = self.peek().span;
        let another = VERBS.keywords.contains(&self.ahead(2).text) && self.eat("another");
        let subject = self.name()?;
        let verb = match self.keyword(&VERBS)?.value {
            "reads" => Verb::Reads(self.item()?),
            "writes" => Verb::Writes(self.item()?),
            "commits" => Verb::Commits,
            _ => Verb::Aborts,
        };
        Ok(Event { span: self.since(start), another, subject, verb })
    }
}
