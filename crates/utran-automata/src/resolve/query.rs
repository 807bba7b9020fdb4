//! The expressions of queries, which can look into processes.

use utran_source::{Diagnostic, Spanned};

use super::typed::Typed;
use super::{Mistake, Resolved, Resolver, Scope, Symbol, ensure, unknown};
use crate::model::{Subject, Term};
use crate::{Expr, Interval, Name};

/// One name on the `system` line makes a family of processes, with one for each value in the ranges of its parameters.
pub type Family = Vec<Interval>;

/// Returns the name of one process of a family, such as `P(0,1)`.
pub fn member_name(family: &Name, arguments: impl IntoIterator<Item = i64>) -> Name {
    let arguments: Vec<_> = arguments.into_iter().map(|argument| argument.to_string()).collect();
    if arguments.is_empty() { family.clone() } else { format!("{family}({})", arguments.join(",")).into() }
}

/// Quantifiers add scratch variables to the model, so a term is only good for the model as it is afterwards.
impl Resolver {
    /// Resolves a condition to a term that gives 0 or 1.
    pub fn truth(&mut self, expr: &Spanned<Expr>) -> Result<Term, Diagnostic> {
        self.for_query(expr, |this, expr| Ok(this.integer(expr)?.into_truth()?.term))
    }

    /// Resolves a numeric expression to a term that gives a double.
    pub fn quantity(&mut self, expr: &Spanned<Expr>) -> Result<Term, Diagnostic> {
        self.for_query(expr, Self::real)
    }

    /// Resolves an expression to a term that gives an integer, or the value of a clock.
    pub fn extent(&mut self, expr: &Spanned<Expr>) -> Result<Term, Diagnostic> {
        self.for_query(expr, |this, expr| match this.value(expr)? {
            Typed { term: clock @ Term::Clock(_), .. } => Ok(clock),
            value => {
                value.range().map(|_| value.term).map_err(|_| format!("`{expr}` is no integer and no clock").into())
            }
        })
    }

    /// Returns the numbers of the processes that a name means, or of all processes if there is no name.
    pub fn processes(&mut self, expr: Option<&Spanned<Expr>>) -> Result<Vec<usize>, Diagnostic> {
        let Some(expr) = expr else { return Ok((0..self.model.processes.len()).collect()) };
        let name = match &expr.value {
            Expr::Name(name) => Ok(name.clone()),
            Expr::Call(family, arguments) => self.member_of(family, arguments),
            other => Err(format!("`{other}` is not a process").into()),
        };
        let found = name.and_then(|name| {
            let is_meant = |process: &Name| {
                process.strip_prefix(name.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
            };
            let numbers =
                Vec::from_iter((0..self.model.processes.len()).filter(|it| is_meant(&self.model.processes[*it].name)));
            let known = self.processes.keys().chain(self.families.keys());
            if numbers.is_empty() {
                Err(unknown(format!("`{name}` is not a process"), &name, known))
            } else {
                Ok(numbers)
            }
        });
        found.map_err(|mistake| in_query(mistake, expr))
    }

    /// Returns the value of a constant expression.
    pub fn number(&mut self, expr: &Spanned<Expr>) -> Result<f64, Diagnostic> {
        let word = self.known(|this| this.real(&expr.value));
        let word = word.and_then(|word| word.ok_or_else(|| format!("`{}` is not a constant", expr.value).into()));
        word.map(|word| f64::from_bits(word as u64)).map_err(|mistake| in_query(mistake, expr))
    }

    fn for_query(
        &mut self,
        expr: &Spanned<Expr>,
        resolve: impl FnOnce(&mut Self, &Expr) -> Resolved<Term>,
    ) -> Result<Term, Diagnostic> {
        // One query must not use up what the others may.
        self.terms = 0;
        self.work = 0;
        resolve(self, &expr.value).and_then(|term| self.pure(term)).map_err(|mistake| in_query(mistake, expr))
    }

    pub(super) fn names_a_family(&self, expr: &Expr) -> bool {
        self.in_query && expr.contains(&|part| matches!(part, Expr::Call(name, _) if self.families.contains_key(name)))
    }

    /// Returns the names in the process that `owner` means, or in one like it.
    pub(super) fn peek_process(&self, owner: &Expr) -> Option<&Scope> {
        let name = match owner {
            Expr::Name(name) if self.in_query => name.clone(),
            Expr::Call(name, _) if self.in_query => {
                member_name(name, self.families.get(name)?.iter().map(|range| range.low))
            }
            _ => return None,
        };
        self.processes.get(&name).map(|(_, scope)| scope)
    }

    /// Returns what `owner.name` means, and in which process, if `owner` is one.
    pub(super) fn member(&mut self, owner: &Expr, name: &Name) -> Resolved<Option<(usize, Symbol)>> {
        let process = match owner {
            Expr::Name(owner) | Expr::Call(owner, _) if !self.in_query || self.is_no_process(owner) => return Ok(None),
            Expr::Name(owner) => self.member_of(owner, &[])?,
            Expr::Call(owner, arguments) => self.member_of(owner, arguments)?,
            _ => return Ok(None),
        };
        let Some((number, scope)) = self.processes.get(&process) else {
            let known = self.processes.keys().chain(self.families.keys());
            return Err(unknown(format!("`{process}` is not a process"), &process, known));
        };
        let missing = || unknown(format!("`{name}` is not declared in `{process}`"), name, scope.keys());
        Ok(Some((*number, scope.get(name).ok_or_else(missing)?.clone())))
    }

    fn is_no_process(&self, name: &Name) -> bool {
        !self.processes.contains_key(name) && !self.families.contains_key(name) && self.find(name).is_some()
    }

    fn member_of(&mut self, family: &Name, arguments: &[Expr]) -> Resolved<Name> {
        let Some(ranges) = self.families.get(family).cloned() else { return Ok(family.clone()) };
        ensure(ranges.len() == arguments.len(), &format!("`{family}` takes {} argument(s)", ranges.len()))?;
        let mut values = Vec::new();
        for (range, argument) in ranges.into_iter().zip(arguments) {
            let value = self.constant(argument)?;
            values.push(value.clamp(range.low, range.high));
            let check = Typed::int(value).checked(range, || Subject::ProcessArgument(family.clone()));
            match &mut self.strays {
                _ if range.covers(value.into()) => {}
                Some(strays) => strays.push(check),
                None => self.evaluate(&check).map(drop)?,
            }
        }
        Ok(member_name(family, values))
    }

    /// `P(i + 1)` may not exist for the last `i`. That is a fault only if a run gets to it.
    pub(super) fn minding_strays(&mut self, resolve: impl FnOnce(&mut Self) -> Resolved<Typed>) -> Resolved<Typed> {
        let before = self.strays.as_ref().map_or(0, Vec::len);
        let Typed { term, kind } = resolve(self)?;
        let mut steps = self.strays.as_mut().map(|strays| strays.split_off(before)).unwrap_or_default();
        if steps.is_empty() {
            return Ok(Typed { term, kind });
        }
        steps.push(term);
        Ok(Typed { term: Term::Sequence(steps), kind })
    }
}

fn in_query(Mistake { code, problem, hint }: Mistake, expr: &Spanned<Expr>) -> Diagnostic {
    Diagnostic::error(code, expr.span, problem, hint.unwrap_or("correct the query"))
}
