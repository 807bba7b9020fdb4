//! The faults with which an evaluation can end.

mod subject;

pub use self::subject::Subject;

/// Why an evaluation has no result.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("division by zero")]
    DivisionByZero,
    #[error("a result does not fit in 32 bits")]
    Overflow,
    #[error("a shift by less than 0 or more than 31 bits")]
    Shift,
    #[error("a result is not a finite number")]
    NotFinite,
    #[error("a distribution cannot have these parameters")]
    Distribution,
    #[error("a clock is set to a negative value")]
    NegativeClock,
    #[error("{subject} is {value}, outside {low}..{high}")]
    OutOfRange { subject: Subject, value: i64, low: i64, high: i64 },
    #[error("a function ends without returning a value")]
    NoReturn,
    #[error("a loop does not end")]
    EndlessLoop,
}
