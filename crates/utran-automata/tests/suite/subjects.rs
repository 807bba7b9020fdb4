//! What the fault of a range check says that it is about.

use utran_automata::Fault;
use utran_automata::model::Subject;

use crate::common::{evaluate, last_call, resolve};

#[test]
fn a_range_fault_has_its_subject_as_data_and_in_words() {
    let cases = [
        ("small = n;", Subject::Variable("small".into()), "`small` is 5, outside 0..1"),
        ("row[0] = n;", Subject::Variable("row".into()), "`row` is 5, outside 0..1"),
        ("n = row[n];", Subject::Index("row".into()), "an index of `row` is 5, outside 0..2"),
        ("take(n);", Subject::Parameter(["p".into(), "take".into()].into()), "`p` of `take` is 5, outside 0..1"),
        ("give();", Subject::Result, "a function's result is 5, outside 0..1"),
        ("n = sum (i : int[0, 1]) 2000000000;", Subject::Sum, "a sum is 4000000000, outside -2147483648..2147483647"),
        ("assert n < 2;", Subject::Assertion("n < 2".into()), "the assertion `n < 2` is 0, outside 1..1"),
        ("record(n - 6, 0, 1);", Subject::Expression("n - 6".into()), "`n - 6` is -1, outside 0..2147483647"),
    ];
    for (body, expected, words) in cases {
        let model = resolve(&format!(
            "int n = 5; int[0, 1] small, row[3]; void take(int[0, 1] p) {{}} int[0, 1] give() {{ return n; }}
             void f() {{ {body} }}"
        ))
        .unwrap();
        let fault = evaluate(&model, &last_call(&model), &mut model.memory.clone()).unwrap_err();
        assert!(matches!(&fault, Fault::OutOfRange { subject, .. } if *subject == expected), "{fault:?}");
        assert_eq!(fault.to_string(), words);
    }
}
