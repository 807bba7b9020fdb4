//! Drops the code that a network has no use for: branches that its arguments rule out, and what it need not record.

use utran_automata::{Expr, RECORD, Statement};

use crate::{Purpose, narration};

const TELL: &str = "tell";

/// `origin` is the position of their place in the spec among those of the legend.
pub fn updates(updates: &mut Vec<Expr>, purpose: Purpose, origin: usize) {
    updates.retain_mut(|update| match update {
        Expr::Call(name, _) if name == RECORD => purpose.is_measured(),
        Expr::Call(name, arguments)
            if name == TELL
                && let Some(Expr::Name(word)) = arguments.first()
                && let Some(series) = narration::series(word, origin) =>
        {
            *name = RECORD.into();
            arguments[0] = series.into();
            purpose.is_narrated()
        }
        _ => true,
    });
}

pub fn statements(body: &mut Vec<Statement>, purpose: Purpose) {
    *body = std::mem::take(body).into_iter().flat_map(|statement| pruned(statement, purpose)).collect();
}

fn pruned(mut statement: Statement, purpose: Purpose) -> Vec<Statement> {
    match &mut statement {
        Statement::Evaluate(exprs) => updates(exprs, purpose, 0),
        Statement::If { then, otherwise, .. } => {
            [then, otherwise].into_iter().for_each(|body| statements(body, purpose))
        }
        Statement::Block(body)
        | Statement::While { body, .. }
        | Statement::DoWhile { body, .. }
        | Statement::For { body, .. }
        | Statement::Each { body, .. } => statements(body, purpose),
        Statement::Declare(_) | Statement::Return(_) => {}
    }
    match statement {
        Statement::Evaluate(exprs) if exprs.is_empty() => Vec::new(),
        Statement::If { condition: Expr::Bool(holds), then, otherwise } => match if holds { then } else { otherwise } {
            body if matches!(body.first(), Some(Statement::Declare(_))) => vec![Statement::Block(body)],
            body => body,
        },
        other => vec![other],
    }
}
