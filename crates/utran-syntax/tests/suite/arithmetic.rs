//! Numbers and arithmetic, in constant expressions and in the terms of machines.

use utran_graph::{ActorId, Number};

use crate::common::{format, graph_of, load, without_positions};

#[test]
fn a_number_may_have_an_exponent_and_groups_of_digits() {
    let spec = |number: &str| {
        format!(
            "data cell[1..{number}]  transaction T {{ deadline {number}us  begin  read cell[{number}]  commit }}
             class C {{ attribute n: int = {number}  machine {{ state S }} }}  object c: C"
        )
    };
    let meaning = |text: &str| without_positions(&graph_of(text));
    for number in ["1_200", "1.2e3", "12E+2", "12_000e-1", "1_2.0_0e2"] {
        assert_eq!(meaning(&spec(number)), meaning(&spec("1200")), "{number}");
        assert_eq!(meaning(&format(&spec(number)).unwrap()), meaning(&spec("1200")));
    }
    for number in ["1__200", "1200_", "12e", "12e2.0", "1e18", "1e-19", "1e99999999999"] {
        assert!(load(&spec(number)).is_err(), "{number}");
    }
}

/// Returns what the arithmetic comes to as a deadline, and as the first value of an attribute.
fn values(arithmetic: &str) -> (Number, i64) {
    let graph = graph_of(&format!(
        "const N = 3  transaction T {{ deadline {arithmetic}  begin commit }}
         class C {{ attribute n: int = {arithmetic}  machine {{ state S }} }}  object c: C"
    ));
    (graph.actors[ActorId::from(0)].deadline.unwrap(), graph.controllers.classes[0].objects[0].values[0][0])
}

#[test]
fn expressions_and_terms_have_the_same_precedence_and_grouping() {
    for (arithmetic, value) in [
        ("1 + 2 * N", 7),
        ("(1 + 2) * N", 9),
        ("9 - 3 - 2", 4),
        ("24 / 4 / 2", 3),
        ("2 * 7 % 4", 2),
        ("-N + 5", 2),
        ("1 - -N * 2", 7),
    ] {
        assert_eq!(values(arithmetic), (i128::from(value).into(), value), "{arithmetic}");
    }
}

#[test]
fn a_quotient_is_exact_in_an_expression_and_whole_in_a_term() {
    assert_eq!(values("7 / 2"), (Number::new(7, 2), 3));
}

#[test]
fn a_long_chain_or_a_zero_divisor_is_refused_in_expressions_and_terms() {
    for place in ["const C = $", "class C { attribute n: int = $  machine { state S } }  object c: C"] {
        for (arithmetic, code) in [("1 + ".repeat(200) + "1", "limit"), ("1 % 0".into(), "bad-value")] {
            let error = load(&(place.replace('$', &arithmetic) + "  transaction T { begin commit }")).unwrap_err();
            assert_eq!(error.diagnostics()[0].code(), code, "{error}");
        }
    }
}
