//! What operators compute. Constant folding and every engine share these definitions.

use crate::{Fault, Math};

/// A binary operator of the expression language.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operator {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Minimum,
    Maximum,
    Less,
    AtMost,
    AtLeast,
    Greater,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
    Imply,
}

impl Operator {
    /// Each operator with its spelling and its precedence, in the order of the variants. A higher precedence binds
    /// tighter.
    pub(crate) const TABLE: [(Self, &str, u8); 21] = [
        (Self::Multiply, "*", 13),
        (Self::Divide, "/", 13),
        (Self::Remainder, "%", 13),
        (Self::Add, "+", 12),
        (Self::Subtract, "-", 12),
        (Self::ShiftLeft, "<<", 11),
        (Self::ShiftRight, ">>", 11),
        (Self::Minimum, "<?", 10),
        (Self::Maximum, ">?", 10),
        (Self::Less, "<", 9),
        (Self::AtMost, "<=", 9),
        (Self::AtLeast, ">=", 9),
        (Self::Greater, ">", 9),
        (Self::Equal, "==", 8),
        (Self::NotEqual, "!=", 8),
        (Self::BitAnd, "&", 7),
        (Self::BitXor, "^", 6),
        (Self::BitOr, "|", 5),
        (Self::And, "&&", 4),
        (Self::Or, "||", 3),
        (Self::Imply, "imply", 3),
    ];

    pub(crate) fn symbol(self) -> &'static str {
        Self::TABLE[self as usize].1
    }

    pub(crate) fn precedence(self) -> u8 {
        Self::TABLE[self as usize].2
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Less | Self::AtMost | Self::AtLeast | Self::Greater | Self::Equal | Self::NotEqual)
    }

    /// Returns whether [`Self::on_integers`] gives a fault for some operands.
    pub fn can_fail(self) -> bool {
        match self {
            Self::Multiply | Self::Divide | Self::Remainder | Self::ShiftLeft | Self::ShiftRight => true,
            Self::Add | Self::Subtract | Self::Minimum | Self::Maximum | Self::BitAnd | Self::BitXor => false,
            Self::BitOr | Self::And | Self::Or | Self::Imply | Self::Equal | Self::NotEqual => false,
            Self::Less | Self::AtMost | Self::AtLeast | Self::Greater => false,
        }
    }

    /// Returns whether the result is always 0 or 1.
    pub fn gives_truth(self) -> bool {
        self.is_comparison() || matches!(self, Self::And | Self::Or | Self::Imply)
    }

    /// Returns the comparison that says the same with its operands swapped.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::AtMost => Self::AtLeast,
            Self::AtLeast => Self::AtMost,
            Self::Greater => Self::Less,
            symmetric => symmetric,
        }
    }

    /// Returns the comparison that holds exactly when this one does not. Any other operator is returned as it is.
    pub fn negated(self) -> Self {
        match self {
            Self::Less => Self::AtLeast,
            Self::AtMost => Self::Greater,
            Self::AtLeast => Self::Less,
            Self::Greater => Self::AtMost,
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            other => other,
        }
    }

    /// Applies the operator to two integers.
    ///
    /// Sums are exact, since 64 bits hold any sum of 32-bit values that fits in a model. A product must fit in 32 bits.
    #[inline]
    pub fn on_integers(self, a: i64, b: i64) -> Result<i64, Fault> {
        let narrow = |value: Option<i64>| value.filter(|&value| i32::try_from(value).is_ok()).ok_or(Fault::Overflow);
        Ok(match self {
            Self::Divide | Self::Remainder if b == 0 => return Err(Fault::DivisionByZero),
            Self::ShiftLeft | Self::ShiftRight if !(0..32).contains(&b) => return Err(Fault::Shift),
            Self::Multiply => narrow(a.checked_mul(b))?,
            Self::Divide => a / b,
            Self::Remainder => a % b,
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::ShiftLeft => narrow(a.checked_mul(1 << b))?,
            Self::ShiftRight => a >> b,
            Self::Minimum => a.min(b),
            Self::Maximum => a.max(b),
            Self::BitAnd => a & b,
            Self::BitXor => a ^ b,
            Self::BitOr => a | b,
            Self::And => (a != 0 && b != 0).into(),
            Self::Or => (a != 0 || b != 0).into(),
            Self::Imply => (a == 0 || b != 0).into(),
            Self::Less | Self::AtMost | Self::AtLeast | Self::Greater | Self::Equal | Self::NotEqual => {
                self.compare(a, b).into()
            }
        })
    }

    /// Returns whether the comparison holds. It returns false for an operator that is no comparison.
    #[inline]
    pub fn compare<T: PartialOrd>(self, a: T, b: T) -> bool {
        match self {
            Self::Less => a < b,
            Self::AtMost => a <= b,
            Self::AtLeast => a >= b,
            Self::Greater => a > b,
            Self::Equal => a == b,
            Self::NotEqual => a != b,
            _ => false,
        }
    }

    /// Returns the function that the operator computes on doubles, if it is arithmetic and applies to them.
    pub(crate) fn on_reals(self) -> Option<Math> {
        match self {
            Self::Add => Some(Math::Add),
            Self::Subtract => Some(Math::Subtract),
            Self::Multiply => Some(Math::Multiply),
            Self::Divide => Some(Math::Divide),
            Self::Minimum => Some(Math::Minimum),
            Self::Maximum => Some(Math::Maximum),
            _ => None,
        }
    }
}
