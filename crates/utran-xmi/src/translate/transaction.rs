//! Transactions and compensations: their operations, their recoveries, and rules 1 to 6 of the profile.

use indexmap::IndexMap;
use utran_graph::AccessKind;
use utran_graph::keywords::{Clause, Declaration, Keyword, RoutineAttribute, StepKeyword};
use utran_source::Code;

use super::text::Line;
use super::{Translation, called, duration, nonzero, statement, verbatim};
use crate::applications::Application;
use crate::element::ElementId;
use crate::marte::Duration;
use crate::problem::{Checked, Problem};
use crate::profile::Stereotype::{self, AbortOP, BeginOP, CommitOP, DBOperation, DelayedNext, Operation};
use crate::profile::keywords::{KeywordTag, starting_with, stereotype_of_step, tag_of_clause};

/// The steps of an activity, and the operations among them.
struct Body<'a> {
    steps: Vec<Line>,
    operations: IndexMap<ElementId, &'a Application>,
}

impl Body<'_> {
    fn all(&self, stereotype: Stereotype) -> Vec<ElementId> {
        self.operations
            .values()
            .filter(|operation| operation.stereotype.is(stereotype))
            .map(|operation| operation.base)
            .collect()
    }
}

impl<'a> Translation<'a> {
    pub(super) fn transaction(&mut self, transaction: &'a Application) -> Checked<Line> {
        let body = self.body(transaction)?;
        let reads = || body.operations.values().filter(|it| it.stereotype.access().is_some_and(AccessKind::reads));
        let is_read = |did| reads().any(|read| read.id("did") == Ok(did));
        if let Some(timing) = self.timing.get(&transaction.base)
            && let Some(did) = timing.integers("relValGroup").find(|did| !is_read(*did))
        {
            let message = format!("`relValGroup` lists the item {did}, which this transaction never reads");
            self.problems.warn(Problem::error(
                Code::Unused,
                timing.base,
                message,
                "only items that it reads are compared",
            ));
        }
        let attributes =
            [self.timing_of_transaction(transaction.base)?, self.recoveries(transaction.base, &body.all(AbortOP))?];
        Ok(self.routine(Declaration::Transaction, transaction, attributes.concat(), body))
    }

    pub(super) fn compensation(&mut self, compensation: &'a Application) -> Checked<Line> {
        let body = self.body(compensation)?;
        let activity = compensation.base;
        let is_immediate = self.compensates.get(&activity).is_some_and(|uses| uses.iter().any(|(_, at_once)| *at_once));
        if let Some(delay) = flattened(&body.steps)
            .into_iter()
            .find(|step| is_immediate && step.body.is_none() && self.is(step.element, DelayedNext))
        {
            self.problems.warn(Problem::rule(
                3,
                delay.element,
                "an immediate compensation has a delay",
                "it is checked as drawn, and keeps the locks meanwhile",
            ));
        }
        let aborts = body.all(AbortOP);
        if let Some(specification) = aborts.iter().chain([&activity]).find_map(|subject| self.atomicity.get(subject)) {
            return Err(Problem::rule(
                6,
                specification.base,
                "a compensation has an «AtomicitySpecification»",
                "remove it: an aborted compensation is rolled back and retried until it commits",
            ));
        }
        if let Some(abort) = aborts.first() {
            self.problems.warn(Problem::rule(
                6,
                *abort,
                "a compensation has an «AbortOP»",
                "it is checked as drawn, and is retried until it commits",
            ));
        }
        let attributes = self.timing_of_compensation(activity, is_immediate)?;
        Ok(self.routine(Declaration::Compensation, compensation, attributes, body))
    }

    fn routine(&self, keyword: Declaration, routine: &Application, attributes: Vec<Line>, body: Body) -> Line {
        let head = format!("{} {}", keyword.word(), called(self.name(routine.base), routine.texts("parameters")));
        // These come first, since after a `retry` a constant of the same name would make them its limit.
        let asked = verbatim(routine, &[RoutineAttribute::Level, RoutineAttribute::ReadOnly].map(KeywordTag::of));
        let read_locks = verbatim(routine, &[KeywordTag::of(RoutineAttribute::ReadLocks)]);
        Line::block(routine.base, head, [asked, attributes, read_locks, body.steps].concat())
    }

    fn body(&mut self, routine: &'a Application) -> Checked<Body<'a>> {
        let activity = routine.base;
        let mut operations = IndexMap::new();
        let steps = self.steps(activity, 0, &mut |this, action| {
            let operation = this.operation(action)?;
            operations.insert(action, operation);
            if operation.integer("tid").is_some_and(|tid| routine.id("tid").is_ok_and(|own| own != tid)) {
                this.problems.warn(Problem::error(
                    Code::BadValue,
                    action,
                    "this has the `tid` of another transaction",
                    "it counts as a step of the activity that it is drawn in",
                ));
            }
            this.step(operation).map(|text| Line::new(action, text))
        })?;
        let body = Body { steps, operations };
        let counted =
            |stereotype: Stereotype, count| format!("this has {count} operations with «{}»", stereotype.name());
        let [begins, commits, accesses] = [BeginOP, CommitOP, DBOperation].map(|stereotype| body.all(stereotype).len());
        if begins != 1 {
            return Err(Problem::rule(1, activity, counted(BeginOP, begins), "a transaction has exactly one"));
        }
        for (stereotype, count) in [(CommitOP, commits), (DBOperation, accesses)] {
            if count == 0 || stereotype == CommitOP && count > 1 {
                self.problems.warn(Problem::rule(
                    1,
                    activity,
                    counted(stereotype, count),
                    "UTRAN asks for one commit and some read or write, but this is checked as drawn",
                ));
            }
        }
        self.check_order(&body.steps).map(|()| body)
    }

    fn check_order(&self, steps: &[Line]) -> Checked<()> {
        if let Some(first) = steps.first().filter(|first| !self.is(first.element, BeginOP)) {
            return Err(Problem::rule(2, first.element, "this comes before the «BeginOP»", "move it after"));
        }
        let blocks = flattened(steps).into_iter().filter_map(|step| step.body.as_deref());
        let mut pairs = blocks.chain([steps]).flat_map(|block| block.windows(2));
        match pairs.find(|pair| self.is(pair[0].element, CommitOP) || self.is(pair[0].element, AbortOP)) {
            Some(pair) => Err(Problem::rule(
                2,
                pair[1].element,
                "this comes after a «CommitOP» or an «AbortOP»",
                "move it before, or into the next transaction of a sequence",
            )),
            None => Ok(()),
        }
    }

    pub(super) fn operation(&self, action: ElementId) -> Checked<&'a Application> {
        let operation = self.applications.on(action, Operation).filter(|operation| !operation.stereotype.is_abstract());
        operation.ok_or_else(|| unmarked_step(action))
    }

    fn step(&mut self, operation: &Application) -> Checked<String> {
        let marked = StepKeyword::ALL.iter().find(|step| stereotype_of_step(**step) == operation.stereotype);
        let keyword = marked.ok_or_else(|| unmarked_step(operation.base))?;
        let operand = match keyword {
            StepKeyword::Read
            | StepKeyword::Write
            | StepKeyword::Scan
            | StepKeyword::Update
            | StepKeyword::Insert
            | StepKeyword::Delete => Some(self.item(operation)?),
            StepKeyword::Pick => {
                Some(format!("{} in {}", operation.required("variable")?, operation.required("rows")?))
            }
            StepKeyword::Enter => Some(operation.required("mode")?.into()),
            StepKeyword::Confirm => Some(operation.required("item")?.into()),
            StepKeyword::Activate => Some(operation.required("actor")?.into()),
            StepKeyword::Begin | StepKeyword::Compute | StepKeyword::Commit | StepKeyword::Abort => None,
            // These are drawn as edges, decisions, structured nodes and calls, and not as operations.
            StepKeyword::Delay | StepKeyword::Choose | StepKeyword::For | StepKeyword::Run => {
                return Err(unmarked_step(operation.base));
            }
        };
        let mut parts = Vec::from_iter([keyword.word().to_owned()].into_iter().chain(operand));
        for clause in starting_with(&[Clause::ForUpdate, Clause::Immediate, Clause::ValidFor]) {
            let tag = tag_of_clause(clause);
            let value = match clause {
                Clause::ValidFor => nonzero(operation, tag)?.map(|limit| limit.to_string()),
                Clause::Takes | Clause::Waits => duration(operation, tag)?.map(|time| time.to_string()),
                Clause::On | Clause::ForUpdate | Clause::Immediate => operation.text(tag).map(String::from),
            };
            let tag = KeywordTag::of(clause);
            parts.extend(value.filter(|value| tag.is_stated_by(value)).map(|value| tag.statement(&value)));
        }
        Ok(parts.join(" "))
    }

    fn recoveries(&mut self, activity: ElementId, aborts: &[ElementId]) -> Checked<Vec<Line>> {
        let subjects = || [&activity].into_iter().chain(aborts);
        let specifications: Vec<_> = subjects().map(|subject| self.atomicity.get(subject).copied()).collect();
        let mut lines = Vec::from_iter(self.recovery_time(specifications.iter().flatten().copied())?);
        if let Some(explicit) = specifications[0].filter(|specification| specification.has("on_abort")) {
            for overridden in
                specifications[1..].iter().flatten().filter(|it| it.has("arMech") && it.base != explicit.base)
            {
                let message = "this `arMech` is left out, since its transaction has the tag `on_abort`";
                let hint = "add a value like `(user) rollback` to that tag";
                self.problems.warn(Problem::error(Code::Unused, overridden.base, message, hint));
            }
            return Ok([verbatim(explicit, &[KeywordTag::of(RoutineAttribute::OnAbort)]), lines].concat());
        }
        let recoveries = subjects().zip(specifications).map(|(subject, specification)| match specification {
            Some(specification) => {
                self.recovery(activity, specification).map(|text| Line::new(specification.base, text))
            }
            None => Ok(Line::new(*subject, "nothing")),
        });
        let recoveries = recoveries.collect::<Checked<Vec<_>>>()?;
        let by_system = &recoveries[0];
        let by_user = &recoveries[1..];
        if let Some(other) = by_user.iter().find(|other| other.text != by_user[0].text) {
            let message = format!(
                "one abort of this transaction is recovered by `{}`, and another by `{}`",
                by_user[0].text, other.text
            );
            return Err(Problem::error(
                Code::Unsupported,
                other.element,
                message,
                "give all its «AbortOP»s the same «AtomicitySpecification»",
            ));
        }
        lines.insert(0, statement(by_system.element, RoutineAttribute::OnAbort, &by_system.text));
        if let Some(own) = by_user.first().filter(|own| own.text != by_system.text) {
            lines.insert(0, statement(own.element, RoutineAttribute::OnAbort, format!("(user) {}", own.text)));
        }
        Ok(lines)
    }

    fn recovery(&mut self, activity: ElementId, specification: &Application) -> Checked<String> {
        let mechanism = specification.text("arMech").unwrap_or("Rollback");
        let variant = specification.text("atomVariant");
        let compensates = mechanism != "Rollback";
        let suggests_compensation = variant == Some("RelaxedAtomicity")
            || variant.is_none() && specification.integer("compID").is_some_and(|id| id != 0);
        let disagrees = if compensates { variant == Some("FailureAtomicity") } else { suggests_compensation };
        if disagrees {
            let message = format!("`atomVariant` or `compID` does not go with the mechanism {mechanism}");
            self.problems.warn(Problem::error(
                Code::BadValue,
                specification.base,
                message,
                "`arMech` decides what is checked",
            ));
        }
        if !compensates {
            return Ok("rollback".into());
        }
        let compensation = self.transaction_numbered(specification.id("compID")?, specification.base)?.base;
        let at_once = mechanism == "ImmediateCompensate";
        self.compensates.entry(compensation).or_default().push((activity, at_once));
        let call = called(self.name(compensation), specification.texts("arguments"));
        Ok(format!("compensate {call}{}", if at_once { "" } else { " deferred" }))
    }

    /// Returns the shortest `recoverTime` as an attribute, since a transaction has one limit for all its recoveries.
    fn recovery_time(&mut self, specifications: impl Iterator<Item = &'a Application>) -> Checked<Option<Line>> {
        let limits =
            specifications.map(|specification| Ok((specification.base, duration(specification, "recoverTime")?)));
        let limits = limits.collect::<Checked<Vec<_>>>()?;
        let seconds = |limit: &Duration| limit.seconds.unwrap_or(f64::INFINITY);
        let given = limits.iter().filter_map(|(comment, limit)| Some((*comment, limit.as_ref()?)));
        let Some((comment, shortest)) = given.min_by(|a, b| seconds(a.1).total_cmp(&seconds(b.1))) else {
            return Ok(None);
        };
        if let Some((other, _)) = limits.iter().find(|(_, limit)| limit.as_ref() != Some(shortest)) {
            let message =
                format!("this recovery is held to {shortest} too, the shortest `recoverTime` of its transaction");
            self.problems.warn(Problem::error(
                Code::Unsupported,
                *other,
                message,
                "a transaction has one limit for all its recoveries",
            ));
        }
        Ok(Some(statement(comment, RoutineAttribute::RecoverWithin, shortest)))
    }
}

fn unmarked_step(action: ElementId) -> Problem {
    let hint = "apply «BeginOP», «ReadOP», «WriteOP», «CommitOP» or «AbortOP», or «ClientOperation» for other work";
    Problem::error(Code::Profile, action, "this step does not say what it does", hint)
}

/// Returns the steps, each followed by those inside it.
fn flattened(steps: &[Line]) -> Vec<&Line> {
    steps
        .iter()
        .flat_map(|step| [step].into_iter().chain(flattened(step.body.as_deref().unwrap_or_default())))
        .collect()
}
