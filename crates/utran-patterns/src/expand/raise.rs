//! Turns `raise(ERROR)` into the overflow of a counter that has no room, which ends a run in every engine.

use utran_automata::{Declaration, Expr, Name, Operator, Statement, Type};

use crate::library::Selection;

const RAISE: &str = "raise";

/// Replaces each `raise` of a declared error among the updates, and returns the counters that have to be declared.
/// Any other call of `raise` is left to a function of that name.
pub fn lower(updates: &mut [Expr], library: &Selection) -> Vec<Declaration> {
    let mut counters: Vec<Declaration> = Vec::new();
    for update in updates {
        let Some(error) = raised(update).filter(|name| library.errors.contains_key(name.as_str())).cloned() else {
            continue;
        };
        *update = Expr::Postfix(Operator::Add, Expr::Name(error.clone()).into());
        if counters.iter().all(|counter| *counter.name() != error) {
            counters.push(Declaration::variable(error, Type::range(0_i64, 0_i64), None));
        }
    }
    counters
}

/// Does the same for an expression statement of a function, and declares the counters in a block around it.
pub fn statement(mut updates: Vec<Expr>, library: &Selection) -> Statement {
    let counters = lower(&mut updates, library);
    let statement = Statement::Evaluate(updates);
    if counters.is_empty() {
        return statement;
    }
    Statement::Block(counters.into_iter().map(Statement::Declare).chain([statement]).collect())
}

fn raised(update: &Expr) -> Option<&Name> {
    let Expr::Call(function, arguments) = update else { return None };
    let [Expr::Name(error)] = &arguments[..] else { return None };
    (function == RAISE).then_some(error)
}
