//! Transactions, compensations and sequences: their attributes and steps.

use utran_graph::keywords::{
    Attribute, Clause, Declaration, Keyword, RecoveryKeyword, RoutineAttribute, StepKeyword, ValueKind, gives_way,
    is_routine_keyword,
};
use utran_graph::{AccessKind, Cause};
use utran_source::{Span, Spanned};

use super::{Parsed, Parser, Spacing, Vocabulary};
use crate::ast::{Call, Expr, Handler, Name, Recovery, Routine, RoutineKind, Setting, Step, StepKind, Values};
use crate::lex::Kind;

/// What a statement in a routine starts with. The lowering checks that it suits the kind of routine, and can say why
/// not.
#[derive(Clone, Copy)]
enum InRoutine {
    Step(StepKeyword),
    Attribute(RoutineAttribute),
}

impl Parser<'_> {
    pub(super) fn routine(&mut self, kind: RoutineKind) -> Parsed<Routine> {
        let name = self.name()?;
        self.parameters = if self.open_bracket() { self.list(")", Self::name)? } else { Vec::new() };
        let mut settings = Vec::new();
        let mut handlers = Vec::new();
        let mut consistent = Vec::new();
        let mut steps = Vec::new();
        let attributes =
            Vec::from_iter(RoutineAttribute::ALL.iter().copied().filter(|it| *it != RoutineAttribute::Tolerance));
        let body = Vocabulary::new("an attribute or a step")
            .with(StepKeyword::ALL, InRoutine::Step)
            .with(&attributes, InRoutine::Attribute);
        self.block(&body, |parser, Spanned { value: keyword, span }| {
            match keyword {
                InRoutine::Step(value) => steps.push(parser.step(Spanned { value, span })?),
                InRoutine::Attribute(RoutineAttribute::OnAbort) => handlers.push(parser.handler(span)?),
                InRoutine::Attribute(RoutineAttribute::Consistent) => consistent.push(parser.consistent(span)?),
                InRoutine::Attribute(value) => {
                    settings.push(parser.setting(Spanned { value, span })?);
                    if value == RoutineAttribute::Deadline {
                        settings.extend(parser.tolerance_of_deadline()?);
                    }
                }
            }
            Ok(())
        })?;
        let parameters = std::mem::take(&mut self.parameters);
        Ok(Routine { kind, name, parameters, settings, handlers, consistent, steps })
    }

    /// Reads the `for` after a deadline, unless that starts a loop.
    fn tolerance_of_deadline(&mut self) -> Parsed<Option<Setting<RoutineAttribute>>> {
        let value = RoutineAttribute::Tolerance;
        if !self.at(value.word()) || self.ahead(2).text == "in" {
            return Ok(None);
        }
        let span = self.advance().span;
        self.setting(Spanned { value, span }).map(Some)
    }

    pub(super) fn handler(&mut self, keyword: Span) -> Parsed<Handler> {
        let mut cause = None;
        if self.open_bracket() {
            let named = Cause::ALL.into_iter().find(|cause| self.eat(cause.word()));
            cause = Some(named.ok_or_else(|| self.expected("a cause", "write `user`, `conflict` or `deadline`"))?);
            self.expect(")", "on_abort(conflict) rollback")?;
        }
        let recovery = match self.keyword(&Vocabulary::all("a recovery"))?.value {
            RecoveryKeyword::Rollback if self.eat("then") => self.retry()?,
            RecoveryKeyword::Rollback => Recovery::Rollback,
            RecoveryKeyword::Nothing => Recovery::Nothing,
            RecoveryKeyword::Compensate => Recovery::Compensate { call: self.call()?, deferred: self.eat("deferred") },
        };
        Ok(Handler { span: self.since(keyword), cause, recovery })
    }

    fn retry(&mut self) -> Parsed<Recovery> {
        self.expect("retry", "rollback then retry")?;
        let next = self.peek();
        let has_limit = match next.kind {
            Kind::Word => !is_routine_keyword(next.text) || self.at_keyword_as_a_value(),
            kind => matches!(kind, Kind::Number | Kind::Quoted) || matches!(next.text, "(" | "-"),
        };
        let limit = if has_limit { Some(self.expression()?) } else { None };
        let after = if self.ahead(2).text != "commits" && self.eat("after") { Some(self.expression()?) } else { None };
        Ok(Recovery::Retry { limit, after })
    }

    /// Returns whether the next word is a keyword that gives way to a constant or a parameter. It does not if an
    /// operand follows, as in `level serializable`.
    fn at_keyword_as_a_value(&self) -> bool {
        let (word, after) = (self.peek().text, self.ahead(1));
        let is_parameter = || self.parameters.iter().any(|parameter| parameter.value == word);
        let has_operand = match after.kind {
            Kind::Word => !is_routine_keyword(after.text) || gives_way(after.text),
            kind => kind == Kind::Quoted,
        };
        let is_flag = RoutineAttribute::named(word).is_some_and(|key| key.value() == ValueKind::Flag);
        gives_way(word) && (is_flag || !has_operand) && (self.declares(Declaration::Const, word) || is_parameter())
    }

    fn call(&mut self) -> Parsed<Call> {
        Ok(Call {
            name: self.name()?,
            arguments: if self.open_bracket() { self.list(")", Self::expression)? } else { Vec::new() },
        })
    }

    fn steps(&mut self) -> Parsed<Vec<Step>> {
        let mut steps = Vec::new();
        self.block(&Vocabulary::all("a step"), |parser, keyword| parser.step(keyword).map(|step| steps.push(step)))?;
        Ok(steps)
    }

    fn step(&mut self, keyword: Spanned<StepKeyword>) -> Parsed<Step> {
        let kind = match keyword.value {
            StepKeyword::Begin => StepKind::Begin(self.clauses()?),
            StepKeyword::Read => self.access(AccessKind::Read)?,
            StepKeyword::Write => self.access(AccessKind::Write)?,
            StepKeyword::Update => self.access(AccessKind::Update)?,
            StepKeyword::Scan => self.access(AccessKind::Scan)?,
            StepKeyword::Insert => self.access(AccessKind::Insert)?,
            StepKeyword::Delete => self.access(AccessKind::Delete)?,
            StepKeyword::Compute => StepKind::Compute(self.clauses()?),
            StepKeyword::Commit => StepKind::Commit(self.clauses()?),
            StepKeyword::Abort => StepKind::Abort(self.clauses()?),
            StepKeyword::Delay => StepKind::Delay(self.expression()?),
            StepKeyword::Enter => StepKind::Enter(self.name()?),
            StepKeyword::Confirm => StepKind::Confirm(self.item()?),
            StepKeyword::Activate => StepKind::Activate(self.name()?),
            StepKeyword::Run => StepKind::Run(self.call()?),
            StepKeyword::Pick => self.pick()?,
            // Messages about a block point at its keyword, and not at all its lines.
            StepKeyword::Choose => return Ok(Step { value: StepKind::Choose(self.branches()?), span: keyword.span }),
            StepKeyword::For => return Ok(Step { value: self.for_loop()?, span: keyword.span }),
        };
        Ok(self.spanned(keyword.span, kind))
    }

    fn access(&mut self, kind: AccessKind) -> Parsed<StepKind> {
        Ok(StepKind::Access(kind, self.lone_item()?, self.clauses()?))
    }

    fn clauses(&mut self) -> Parsed<Vec<Setting<Clause>>> {
        let mut clauses = Vec::new();
        while let Some(&value) = Clause::ALL.iter().find(|clause| self.at(clause.word())) {
            let span = self.advance().span;
            clauses.push(self.setting(Spanned { value, span })?);
        }
        Ok(clauses)
    }

    fn pick(&mut self) -> Parsed<StepKind> {
        const ZIPF: &str = "pick row in zipf(1..1000, 0.9)";
        let names = self.series(Self::name)?;
        self.expect("in", "pick row in 1..10")?;
        if self.ahead(1).text != "(" || !self.eat("zipf") {
            return Ok(StepKind::Pick { names, rows: self.expression()?, skew: None });
        }
        self.open_bracket();
        let rows = self.expression()?;
        self.expect(",", ZIPF)?;
        let skew = Some(self.expression()?);
        self.expect(")", ZIPF).map(|()| StepKind::Pick { names, rows, skew })
    }

    fn branches(&mut self) -> Parsed<Vec<(Expr, Vec<Step>)>> {
        const EXAMPLE: &str = "choose { 9 => { commit }  1 => { abort } }";
        self.expect("{", EXAMPLE)?;
        let mut branches = Vec::new();
        while !self.left_open && !self.diagnostics.is_full() && !self.eat("}") {
            self.mark(Spacing::Start);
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
