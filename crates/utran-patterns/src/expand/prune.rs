//! Drops the code that a network has no use for: branches that its arguments rule out, and measurements.

use utran_automata::{Expr, RECORD, Statement};

use crate::Purpose;

pub fn updates(updates: &mut Vec<Expr>, purpose: Purpose) {
    updates
        .retain(|update| purpose == Purpose::Measurement || !matches!(update, Expr::Call(name, _) if name == RECORD));
}

pub fn statements(body: &mut Vec<Statement>, purpose: Purpose) {
    *body = std::mem::take(body).into_iter().flat_map(|statement| pruned(statement, purpose)).collect();
}

fn pruned(mut statement: Statement, purpose: Purpose) -> Vec<Statement> {
    match &mut statement {
        Statement::Evaluate(exprs) => updates(exprs, purpose),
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
