//! The spelling and the precedence of each operator.

use utran_automata::Operator;

use crate::pn::ast::{Arithmetic, BagOperator, Comprehension, Connective, Infix, Measure, Prefix};

/// The levels of precedence. The loosest comes first.
#[derive(Clone, Copy)]
pub enum Level {
    Select,
    Until,
    Implication,
    Or,
    Xor,
    And,
    Temporal,
    BitOr,
    BitXor,
    BitAnd,
    Equality,
    Order,
    Shift,
    Sum,
    Product,
    Multiple,
    Unary,
    Measure,
    Equals,
    Subset,
    Union,
    Intersect,
    Cast,
}

/// What a symbol means after an operand.
#[derive(Clone, Copy)]
pub enum After {
    Select,
    Holds,
    Infix(Infix),
}

/// What a symbol means before an operand.
#[derive(Clone, Copy)]
pub enum Before {
    Cast,
    /// `atom` leaves its operand as it is.
    Atom,
    /// The lexer reads two `|` as the one symbol `||`.
    TwoPredecessors,
    Each(Comprehension),
    Prefix(Prefix),
}

pub fn after(symbol: &str) -> Option<(Level, After)> {
    let logic = |op| After::Infix(Infix::Logic(op));
    let comparison = |op| After::Infix(Infix::Comparison(op));
    let arithmetic = |op| After::Infix(Infix::Arithmetic(op));
    let bags = |op| After::Infix(Infix::Bags(op));
    Some(match symbol {
        "?" => (Level::Select, After::Select),
        "until" => (Level::Until, logic(Connective::Until)),
        "release" => (Level::Until, logic(Connective::Release)),
        "=>" => (Level::Implication, logic(Connective::Implies)),
        "<=>" => (Level::Implication, logic(Connective::Equivalent)),
        "||" => (Level::Or, logic(Connective::Or)),
        "^^" => (Level::Xor, logic(Connective::Xor)),
        "&&" => (Level::And, logic(Connective::And)),
        "|" => (Level::BitOr, arithmetic(Arithmetic::BitOr)),
        "^" => (Level::BitXor, arithmetic(Arithmetic::BitXor)),
        "&" => (Level::BitAnd, arithmetic(Arithmetic::BitAnd)),
        "==" => (Level::Equality, comparison(Operator::Equal)),
        "!=" => (Level::Equality, comparison(Operator::NotEqual)),
        "<" => (Level::Order, comparison(Operator::Less)),
        "<=" => (Level::Order, comparison(Operator::AtMost)),
        ">=" => (Level::Order, comparison(Operator::AtLeast)),
        ">" => (Level::Order, comparison(Operator::Greater)),
        "<<" => (Level::Shift, arithmetic(Arithmetic::ShiftLeft)),
        ">>" => (Level::Shift, arithmetic(Arithmetic::ShiftRight)),
        "+" => (Level::Sum, arithmetic(Arithmetic::Add)),
        "-" => (Level::Sum, arithmetic(Arithmetic::Subtract)),
        "*" => (Level::Product, arithmetic(Arithmetic::Multiply)),
        "/" => (Level::Product, arithmetic(Arithmetic::Divide)),
        "%" => (Level::Product, arithmetic(Arithmetic::Remainder)),
        "#" => (Level::Multiple, After::Infix(Infix::Multiple)),
        "is" => (Level::Multiple, After::Holds),
        "equals" => (Level::Equals, bags(BagOperator::Equals)),
        "subset" => (Level::Subset, bags(BagOperator::Subset)),
        "minus" => (Level::Union, bags(BagOperator::Minus)),
        "union" => (Level::Union, bags(BagOperator::Union)),
        "intersect" => (Level::Intersect, bags(BagOperator::Intersect)),
        _ => return None,
    })
}

pub fn before(symbol: &str) -> Option<(Level, Before)> {
    let measure = |op| Before::Prefix(Prefix::Measure(op));
    Some(match symbol {
        "<>" => (Level::Temporal, Before::Prefix(Prefix::Eventually)),
        "[]" => (Level::Temporal, Before::Prefix(Prefix::Always)),
        "()" => (Level::Temporal, Before::Prefix(Prefix::Next)),
        "~" => (Level::Unary, Before::Prefix(Prefix::Complement)),
        "-" => (Level::Unary, Before::Prefix(Prefix::Minus)),
        "!" => (Level::Unary, Before::Prefix(Prefix::Not)),
        "|" => (Level::Unary, Before::Prefix(Prefix::Predecessor)),
        "||" => (Level::Unary, Before::TwoPredecessors),
        "+" => (Level::Unary, Before::Prefix(Prefix::Successor)),
        "*" => (Level::Unary, Before::Prefix(Prefix::Peek)),
        "/" => (Level::Unary, Before::Prefix(Prefix::Length)),
        "%" => (Level::Unary, Before::Prefix(Prefix::Room)),
        "cardinality" => (Level::Measure, measure(Measure::Cardinality)),
        "max" => (Level::Measure, measure(Measure::Max)),
        "min" => (Level::Measure, measure(Measure::Min)),
        "subset" => (Level::Measure, Before::Each(Comprehension::Subset)),
        "map" => (Level::Measure, Before::Each(Comprehension::Map)),
        "atom" => (Level::Cast, Before::Atom),
        "is" => (Level::Cast, Before::Cast),
        _ => return None,
    })
}

pub fn groups_to_the_right(op: Infix) -> bool {
    match op {
        Infix::Multiple | Infix::Logic(Connective::Until | Connective::Release | Connective::Implies) => true,
        Infix::Logic(Connective::And | Connective::Or | Connective::Xor | Connective::Equivalent)
        | Infix::Bags(_)
        | Infix::Comparison(_)
        | Infix::Arithmetic(_) => false,
    }
}
