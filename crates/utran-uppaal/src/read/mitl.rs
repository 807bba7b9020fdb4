//! Tells the temporal operators of a formula from its conditions.

use utran_automata::question::Mitl;
use utran_automata::{Expr, Operator, Resolver, Temporal};
use utran_source::{Code, Diagnostic, Span, Spanned};

use super::Parsed;
use super::query::{bad_value, time};

pub fn resolve(formula: &Expr, span: Span, resolver: &mut Resolver) -> Parsed<Mitl> {
    if !is_temporal(formula) {
        let hint = "write `Pr[<=T](<> p)`, or give an operator a window, as in `Pr(<>[0,T] p)`";
        return Err(Diagnostic::error(Code::Syntax, span, "this has neither a bound nor a temporal operator", hint));
    }
    Reading { span, resolver }.formula(formula, true)
}

pub fn negation(formula: &Expr, span: Span, resolver: &mut Resolver) -> Parsed<Mitl> {
    Reading { span, resolver }.formula(formula, false)
}

fn is_temporal(expr: &Expr) -> bool {
    expr.contains(&|part| matches!(part, Expr::Temporal(..)))
}

struct Reading<'a> {
    span: Span,
    resolver: &'a mut Resolver,
}

impl Reading<'_> {
    /// The formula if `is_affirmed`, and otherwise its negation.
    fn formula(&mut self, expr: &Expr, is_affirmed: bool) -> Parsed<Mitl> {
        Ok(match expr {
            Expr::Not(operand) if is_temporal(operand) => self.formula(operand, !is_affirmed)?,
            Expr::Binary(op @ (Operator::And | Operator::Or | Operator::Imply), left, right) if is_temporal(expr) => {
                let left = self.formula(left, is_affirmed != (*op == Operator::Imply))?;
                let join = if (*op == Operator::And) == is_affirmed { Mitl::And } else { Mitl::Or };
                join([left, self.formula(right, is_affirmed)?].into())
            }
            Expr::Temporal(_, parts) if let [operand] = &parts[..] => {
                Mitl::Next(self.formula(operand, is_affirmed)?.into(), !is_affirmed)
            }
            Expr::Temporal(op, parts) if let [from, to, left, right] = &parts[..] => {
                let join = if (*op == Temporal::Until) == is_affirmed { Mitl::Until } else { Mitl::Release };
                join(
                    self.window(from, to)?,
                    [self.formula(left, is_affirmed)?, self.formula(right, is_affirmed)?].into(),
                )
            }
            condition => {
                let value = if is_affirmed { condition.clone() } else { !condition.clone() };
                Mitl::Holds(self.resolver.truth(&Spanned { value, span: self.span })?)
            }
        })
    }

    fn window(&mut self, from: &Expr, to: &Expr) -> Parsed<[f64; 2]> {
        let [from, to] = [from, to].map(|end| time(self.resolver, &Spanned { value: end.clone(), span: self.span }));
        match [from?, to?] {
            [from, to] if from > to => Err(bad_value(self.span, &format!("the window [{from}, {to}] is empty"))),
            window => Ok(window),
        }
    }
}
