//! Transactions, compensations and sequences: their attributes and steps.

use utran_graph::Cause;
use utran_source::{Span, Spanned};

use super::{Joint, Parsed, Parser, Vocabulary};
use crate::ast::{Call, Expr, Handler, Name, Recovery, Routine, RoutineKind, Setting, Step, StepKind, Values};
use crate::lex::Kind;

/// Which of these suit which kind of routine is checked later, where the message can say why.
pub const KEYWORDS: &[&str] = &[
    "begin",
    "read",
    "write",
    "compute",
    "commit",
    "abort",
    "delay",
    "pick",
    "enter",
    "choose",
    "for",
    "run", // steps
    "period",
    "interarrival",
    "offset",
    "jitter",
    "after",
    "in",
    "deadline",
    "priority",
    "on_deadline",
    "queue",
    "workers",
    "cpu",
    "copies", // actors
    "on_abort",
    "recover_within",
    "read_locks",
    "consistent", // transactions
];

pub const CLAUSES: &[&str] = &["takes", "valid_for", "waits", "on"];

const STEPS: Vocabulary = Vocabulary { what: "a step", keywords: KEYWORDS.split_at(12).0 };

const BODY: Vocabulary = Vocabulary { what: "an attribute or a step", keywords: KEYWORDS };

impl Parser<'_> {
    pub(super) fn routine(&mut self, kind: RoutineKind) -> Parsed<Routine> {
        let name = self.name()?;
        let parameters = if self.open_bracket() { self.list(")", Self::name)? } else { Vec::new() };
        let mut settings = Vec::new();
        let mut handlers = Vec::new();
        let mut consistent = Vec::new();
        let mut steps = Vec::new();
        self.block(&BODY, |parser, keyword| {
            match keyword.value {
                "on_abort" => handlers.push(parser.handler(keyword.span)?),
                "consistent" => consistent.push(parser.consistent(keyword.span)?),
                step if STEPS.keywords.contains(&step) => steps.push(parser.step(keyword)?),
                _ => settings.push(parser.setting(keyword)?),
            }
            if keyword.value == "deadline" && parser.at("for") && parser.ahead(2).text != "in" {
                let span = parser.advance().span;
                settings.push(parser.setting(Spanned { value: "for", span })?);
            }
            Ok(())
        })?;
        Ok(Routine { kind, name, parameters, settings, handlers, consistent, steps })
    }

    fn handler(&mut self, keyword: Span) -> Parsed<Handler> {
        const RECOVERIES: Vocabulary =
            Vocabulary { what: "a recovery", keywords: &["rollback", "nothing", "compensate"] };
        let mut cause = None;
        if self.open_bracket() {
            let named = Cause::ALL.into_iter().find(|cause| self.eat(cause.word()));
            cause = Some(named.ok_or_else(|| self.expected("a cause", "write `user`, `conflict` or `deadline`"))?);
            self.expect(")", "on_abort(conflict) rollback")?;
        }
        let recovery = match self.keyword(&RECOVERIES)?.value {
            "rollback" if self.eat("then") => self.retry()?,
            "rollback" => Recovery::Rollback,
            "nothing" => Recovery::Nothing,
            _ => Recovery::Compensate { call: self.call()?, deferred: self.eat("deferred") },
        };
        Ok(Handler { span: self.since(keyword), cause, recovery })
    }

    fn retry(&mut self) -> Parsed<Recovery> {
        self.expect("retry", "rollback then retry")?;
        let next = self.peek();
        let has_limit = match next.kind {
            Kind::Word => !BODY.keywords.contains(&next.text),
            kind => matches!(kind, Kind::Number | Kind::Quoted) || matches!(next.text, "(" | "-"),
        };
        let limit = if has_limit { Some(self.expression()?) } else { None };
        let after = if self.ahead(2).text != "commits" && self.eat("after") { Some(self.expression()?) } else { None };
        Ok(Recovery::Retry { limit, after })
    }

    fn call(&mut self) -> Parsed<Call> {
        Ok(Call {
            name: self.name()?,
            arguments: if self.open_bracket() { self.list(")", Self::expression)? } else { Vec::new() },
        })
    }

    fn steps(&mut self) -> Parsed<Vec<Step>> {
        let mut steps = Vec::new();
        self.block(&STEPS, |parser, keyword| parser.step(keyword).map(|step| steps.push(step)))?;
        Ok(steps)
    }

    fn step(&mut self, keyword: Spanned<&'static str>) -> Parsed<Step> {
        let kind = match keyword.value {
            "begin" => StepKind::Begin(self.clauses()?),
            "read" => StepKind::Read(self.item()?, self.clauses()?),
            "write" => StepKind::Write(self.item()?, self.clauses()?),
            "compute" => StepKind::Compute(self.clauses()?),
            "commit" => StepKind::Commit(self.clauses()?),
            "abort" => StepKind::Abort(self.clauses()?),
            "delay" => StepKind::Delay(self.expression()?),
            "enter" => StepKind::Enter(self.name()?),
            "run" => StepKind::Run(self.call()?),
            "pick" => self.pick()?,
            // Messages about a block point at its keyword, and not at all its lines.
            "choose" => return Ok(Step { value: StepKind::Choose(self.branches()?), span: keyword.span }),
            _ => return Ok(Step { value: self.for_loop()?, span: keyword.span }),
        };
        Ok(self.spanned(keyword.span, kind))
    }

    fn clauses(&mut self) -> Parsed<Vec<Setting>> {
        let mut clauses = Vec::new();
        while let Some(&value) = CLAUSES.iter().find(|key| self.at(key)) {
            let span = self.advance().span;
            clauses.push(self.setting(Spanned { value, span })?);
        }
        Ok(clauses)
    }

    fn pick(&mut self) -> Parsed<StepKind> {
        const ZIPF: &str = "pick row in zipf(1..1000, 0.9)";
        let name = self.name()?;
        self.expect("in", "pick row in 1..10")?;
        if self.ahead(1).text != "(" || !self.eat("zipf") {
            return Ok(StepKind::Pick { name, rows: self.expression()?, skew: None });
        }
        self.open_bracket();
        let rows = self.expression()?;
        self.expect(",", ZIPF)?;
        let skew = Some(self.expression()?);
        self.expect(")", ZIPF).map(|()| StepKind::Pick { name, rows, skew })
    }

    fn branches(&mut self) -> Parsed<Vec<(Expr, Vec<Step>)>> {
        const EXAMPLE: &str = "choose { 9 => { commit }  1 => { abort } }";
        self.expect("{", EXAMPLE)?;
        let mut branches = Vec::new();
        while !self.left_open && !self.diagnostics.is_full() && !self.eat("}") {
            self.join(Joint::Start);
            let weight = self.expression()?;
            self.expect("=>", EXAMPLE)?;
            branches.push((weight, self.steps()?));
            self.eat(",");
        }
        Ok(branches)
    }

    fn for_loop(&mut self) -> Parsed<StepKind> {
        let (name, values) = self.binding("for i in 1..3 { … }")?;
        Ok(StepKind::For { name, values, body: self.steps()? })
    }

    pub(super) fn binding(&mut self, example: &str) -> Parsed<(Name, Values)> {
        let name = self.name()?;
        self.expect("in", example)?;
        let values = if self.eat("[") {
            Values::List(self.list("]", Self::expression)?)
        } else {
            Values::Range(self.expression()?)
        };
        Ok((name, values))
    }
}
