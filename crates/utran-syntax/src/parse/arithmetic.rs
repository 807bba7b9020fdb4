//! The grammar of arithmetic, which constant expressions and the terms of machines share.
//!
//! ```text
//! sum     = product { ("+" | "-") product }
//! product = operand { ("*" | "/" | "%") operand }
//! ```
//!
//! Operators group to the left. The two kinds of tree differ only in their operands, which a `-` may precede.

use utran_graph::Arithmetic::{self, Add, Divide, Multiply, Remainder, Subtract};
use utran_source::Spanned;

use super::{Parsed, Parser, Spacing};

/// The binary operators by precedence, from the loosest to the tightest.
const LEVELS: [&[Arithmetic]; 2] = [&[Add, Subtract], &[Multiply, Divide, Remainder]];

/// A kind of syntax tree that has arithmetic in it.
pub trait Node: Sized {
    /// Reads what stands between two operators.
    fn operand(parser: &mut Parser) -> Parsed<Spanned<Self>>;
    fn binary(operator: Arithmetic, operands: [Spanned<Self>; 2]) -> Self;
    fn negation(operand: Spanned<Self>) -> Self;
}

impl Parser<'_> {
    pub(super) fn sum<N: Node>(&mut self) -> Parsed<Spanned<N>> {
        self.operations(&LEVELS)
    }

    /// Reads the operand of a `-` that has just been read.
    pub(super) fn negation<N: Node>(&mut self) -> Parsed<N> {
        self.mark(Spacing::Tight);
        N::operand(self).map(N::negation)
    }

    /// Each operator of a chain makes the tree deeper, and so counts against the limit on nesting.
    fn operations<N: Node>(&mut self, levels: &[&[Arithmetic]]) -> Parsed<Spanned<N>> {
        let [operators, tighter @ ..] = levels else { return N::operand(self) };
        self.restoring_depth(|parser| {
            let mut left = parser.operations(tighter)?;
            while let Some(&operator) = operators.iter().find(|operator| parser.eat(operator.symbol())) {
                parser.deepen()?;
                let right = parser.operations(tighter)?;
                left = parser.spanned(left.span, N::binary(operator, [left, right]));
            }
            Ok(left)
        })
    }
}
