//! The interval arithmetic by which expressions get their ranges, which the crate does not export.

#[path = "../../src/expr/range.rs"]
#[expect(dead_code, reason = "only the ranges are checked here")]
mod range;

#[test]
fn interval_arithmetic_covers_every_result_of_an_operator() {
    use utran_automata::Operator::*;
    let ranges = Vec::from_iter((-4..=4).flat_map(|low| (low..=4).map(move |high| (low, high))));
    let arithmetic = [Add, Subtract, Multiply, Divide, Remainder, ShiftRight, Minimum, Maximum];
    for op in arithmetic.into_iter().chain([BitAnd, BitOr, BitXor, Less, AtMost, AtLeast, Greater, Equal, NotEqual]) {
        for (&a, &b) in ranges.iter().flat_map(|a| ranges.iter().map(move |b| (a, b))) {
            let (low, high) = range::of(op, a, b);
            for value in (a.0..=a.1).flat_map(|a| (b.0..=b.1).flat_map(move |b| op.on_integers(a, b))) {
                assert!((low..=high).contains(&value), "{op:?} of {a:?} and {b:?} can be {value}");
            }
        }
    }
}
