//! Marks on the values that an export is to give names to.
//!
//! A mark travels with its value through the patterns, as a call of a function that no text can name. None is left in
//! a finished network.

use utran_automata::{Expr, Operator, Visit};

/// What a marked value is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    /// A constant that the planner has given to one automaton, such as the number of an item.
    Number,
    Time,
    /// A global variable that the planner has given to one automaton.
    Variable,
    /// A constant that describes the whole design, such as its number of jobs.
    Fact,
}

const SIGNS: [(Mark, char); 4] = [(Mark::Number, '#'), (Mark::Time, '%'), (Mark::Variable, '&'), (Mark::Fact, '@')];

impl Mark {
    /// Returns the value with this mark, and with the name that is wished for it.
    pub fn on(self, wish: &str, value: Expr) -> Expr {
        self.spelt(wish, value.clone(), value)
    }

    /// Does the same for a value whose constant is to be declared with another `spelling`, as `ms(5)` is one of 5000.
    pub fn spelt(self, wish: &str, value: Expr, spelling: Expr) -> Expr {
        Expr::call(format!("{}{wish}", SIGNS[self as usize].1), [value, spelling])
    }

    /// Returns the mark, the wish and the value of an expression that is marked.
    pub fn of(expr: &Expr) -> Option<(Self, &str, &Expr)> {
        let Expr::Call(name, arguments) = expr else { return None };
        SIGNS.into_iter().find_map(|(mark, sign)| Some((mark, name.strip_prefix(sign)?, arguments.first()?)))
    }
}

/// Returns what the constant for an expression is to be declared with.
pub fn spelling(expr: &Expr) -> &Expr {
    match expr {
        Expr::Call(_, parts) if Mark::of(expr).is_some() => &parts[1],
        unmarked => unmarked,
    }
}

/// Changes the wish of each time in the tree.
pub fn rename_times(tree: &mut (impl Visit + ?Sized), rename: impl Fn(&str) -> String) {
    tree.visit(&mut |expr: &mut Expr| {
        if let Some((Mark::Time, wish, value)) = Mark::of(expr) {
            *expr = Mark::Time.spelt(&rename(wish), value.clone(), spelling(expr).clone());
        }
    });
}

/// Returns the expression as it would have been without marks.
pub fn plain(mut expr: Expr) -> Expr {
    expr.visit(&mut |expr: &mut Expr| {
        *expr = match Mark::of(expr) {
            Some((_, _, value)) => value.clone(),
            None => std::mem::replace(expr, Expr::Int(0)).simplified(),
        }
    });
    expr
}

/// Does [`Expr::binary`]. A comparison that the marked values decide is decided, so marks change no location or edge.
pub fn binary(left: Expr, op: Operator, right: Expr) -> Expr {
    let is_marked = |side: &Expr| side.contains(&|expr| Mark::of(expr).is_some());
    if op.gives_truth()
        && !matches!(op, Operator::And | Operator::Or)
        && (is_marked(&left) || is_marked(&right))
        && let decided @ Expr::Bool(_) = plain(left.clone()).binary(op, plain(right.clone()))
    {
        return decided;
    }
    left.binary(op, right)
}
