//! A random design is the same after it has gone from text to UML and back.

use proptest::prelude::*;

use crate::common;
use crate::common::{graph_of as graph, without_positions};

#[track_caller]
fn assert_survives(text: &str) {
    let model = common::loader("spec").load(text).unwrap().to_uml().unwrap();
    let back = common::loader("model.uml").load(&model).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(without_positions(&graph(back.to_text())), without_positions(&graph(text)), "{}", back.to_text());
}

proptest! {
    #![proptest_config(common::random::config(40))]

    #[test]
    fn a_random_design_survives_the_way_to_uml_and_back(text in common::random::any_spec()) {
        assert_survives(&text);
    }
}
