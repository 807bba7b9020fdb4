//! Turns a parsed formula of MITL or LTL into a tree of temporal operators over resolved conditions.

use utran_automata::question::Mitl;
use utran_automata::{Expr, Operator, Resolver, Temporal, Window};
use utran_source::{Code, Diagnostic, Span, Spanned};

use super::Parsed;
use super::query::{bad_value, time};

/// Resolves a formula of MITL, which must have a temporal operator.
pub fn resolve(formula: &Expr, span: Span, resolver: &mut Resolver) -> Parsed<Mitl> {
    if !is_temporal(formula) {
        let hint = "write `Pr[<=T](<> p)`, or give an operator a window, as in `Pr(<>[0,T] p)`";
        return Err(Diagnostic::error(Code::Syntax, span, "this has neither a bound nor a temporal operator", hint));
    }
    Translator { span, resolver }.formula(formula)
}

/// Resolves a formula of LTL, which need not have a temporal operator.
pub fn resolve_ltl(formula: &Expr, span: Span, resolver: &mut Resolver) -> Parsed<Mitl> {
    Translator { span, resolver }.formula(formula)
}

fn is_temporal(expr: &Expr) -> bool {
    expr.contains(&|part| matches!(part, Expr::Temporal(..)))
}

struct Translator<'a> {
    span: Span,
    resolver: &'a mut Resolver,
}

impl Translator<'_> {
    /// Each largest part that has no temporal operator becomes one atom.
    fn formula(&mut self, expr: &Expr) -> Parsed<Mitl> {
        Ok(match expr {
            Expr::Not(operand) if is_temporal(operand) => self.formula(operand)?.negated(),
            Expr::Binary(Operator::And, left, right) if is_temporal(expr) => {
                self.formula(left)?.and(self.formula(right)?)
            }
            Expr::Binary(Operator::Or, left, right) if is_temporal(expr) => {
                self.formula(left)?.or(self.formula(right)?)
            }
            Expr::Binary(Operator::Imply, left, right) if is_temporal(expr) => {
                self.formula(left)?.implies(self.formula(right)?)
            }
            Expr::Temporal(Temporal::Next, parts) if let [operand] = &parts[..] => self.formula(operand)?.next(),
            Expr::Temporal(Temporal::Until, parts) if let [from, to, left, right] = &parts[..] => {
                Mitl::Until(self.window(from, to)?, [self.formula(left)?, self.formula(right)?].into())
            }
            Expr::Temporal(Temporal::Release, parts) if let [from, to, left, right] = &parts[..] => {
                Mitl::Release(self.window(from, to)?, [self.formula(left)?, self.formula(right)?].into())
            }
            // The resolver refuses a temporal operator anywhere else.
            condition => Mitl::atom(self.resolver.truth(&Spanned { value: condition.clone(), span: self.span })?),
        })
    }

    fn window(&mut self, from: &Expr, to: &Expr) -> Parsed<Window> {
        let [from, to] = [from, to].map(|end| time(self.resolver, &Spanned { value: end.clone(), span: self.span }));
        match [from?, to?] {
            [from, to] if from > to => Err(bad_value(self.span, &format!("the window [{from}, {to}] is empty"))),
            window => Ok(window),
        }
    }
}
