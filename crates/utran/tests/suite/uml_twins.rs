//! A design is the same after it has gone from text to UML and back, or else it is refused.

use proptest::prelude::*;

use crate::common;
use crate::common::{graph_of as graph, without_positions};

#[track_caller]
pub fn assert_survives(text: &str) {
    let model = common::loader("spec").load(text).unwrap().to_uml().unwrap();
    let back = common::loader("model.uml").load(&model).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(without_positions(&graph(back.to_text())), without_positions(&graph(text)), "{}", back.to_text());
}

#[test]
fn a_machine_that_would_be_read_back_with_another_meaning_is_refused() {
    // The transition without a guard is read back with `when true`, since it follows an internal one.
    let spec = "signal s  class Door { attribute NAME: bool  machine { state A { on s {}  entry {}  -> B }  state B } }
                object door: Door";
    assert_survives(&spec.replace("NAME", "ready"));
    let error = common::loader("spec").load(spec.replace("NAME", "true")).unwrap().to_uml().unwrap_err();
    assert!(error.to_string().contains("`Door` cannot be written as UML"), "{error}");
}

#[test]
fn a_model_has_the_values_of_the_text_and_not_those_that_are_set() {
    let text = "const N = 1  class C { machine { state S } }  object c[1..N]: C";
    let model = common::loader("spec").set("N", "3").load(text).unwrap().to_uml().unwrap();
    let objects = |loader: utran::Loader| loader.load(&model).unwrap().interact(1).unwrap().objects().len();
    assert_eq!([common::loader("model"), common::loader("model").set("N", "3")].map(objects), [1, 3]);
}

proptest! {
    #![proptest_config(common::random::config(40))]

    #[test]
    fn a_random_design_survives_the_way_to_uml_and_back(text in common::random::any_spec()) {
        assert_survives(&text);
    }
}
