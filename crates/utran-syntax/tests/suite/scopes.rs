//! The lowering and the editor's index take a name for the same declaration.

use utran_syntax::names::{Kind, Names, Offer};

use crate::common::{graph_of, without_positions};

/// Asserts that the editor takes the name after `|` for one of this kind, and that the lowering reads it as `meaning`.
#[track_caller]
fn assert_means(marked: &str, kind: Option<Kind>, meaning: &str) {
    let (before, after) = marked.split_once('|').unwrap();
    let text = [before, after].concat();
    let names = Names::of(&text);
    assert_eq!(names.at(before.len()).map(|(_, id)| names.definitions[id].kind), kind);
    let replaced = [before, meaning, after.trim_start_matches(char::is_alphabetic)].concat();
    assert_eq!(without_positions(&graph_of(&text)), without_positions(&graph_of(&replaced)));
}

#[test]
fn a_loop_variable_shadows_a_constant_until_its_block_ends() {
    assert_means("const n = 1  transaction T { begin  for n in [5] { delay |n }  commit }", Some(Kind::Variable), "5");
    assert_means("const n = 1  transaction T { begin  for n in [5] {}  delay |n  commit }", Some(Kind::Constant), "1");
}

#[test]
fn an_attribute_shadows_a_constant_in_a_term_but_not_in_a_time() {
    let spec = |transition| {
        format!("const n = 1  class C {{ attribute n: 0..9  machine {{ state S {{ {transition} }} }} }}  object c: C")
    };
    assert_means(&spec("when |n == 0 -> S"), Some(Kind::Attribute), "self.n");
    assert_means(&spec("after |n -> S"), Some(Kind::Constant), "1");
}

#[test]
fn a_parameter_of_a_message_does_not_shadow_a_constant_in_a_range() {
    let spec = "const n = 1  signal go(n: 0..9)
        class C { attribute x: 0..9  machine { state S { on go(n) { for i in 0..|n { x = i } } } } }  object c: C";
    assert_means(spec, Some(Kind::Constant), "1");
}

#[test]
fn a_class_shadows_a_constant_as_a_type() {
    let text = "const D = 0..3  class D {}  class C { link d: D  machine { state S } }  object c: C";
    let names = Names::of(text);
    let (_, id) = names.at(text.find(": D").unwrap() + 2).unwrap();
    assert_eq!(names.definitions[id].kind, Kind::Class);
    assert_eq!(graph_of(text).controllers.classes[1].attributes[0].sort, utran_graph::machines::Sort::Object(0));
}

#[test]
fn a_built_in_value_shadows_a_literal_that_is_not_expected() {
    let spec = "enum E { true }  class C { attribute b: bool = |true  machine { state S } }  object c: C";
    assert_means(spec, None, "1 == 1");
}

#[test]
fn a_column_belongs_to_its_table() {
    let text = "const a = 1  data s[1..2] { columns a, b }  data t { columns a }
        transaction T { begin  read s[a].b, a  write t.a  commit }  forbid F { T reads s[1].a }";
    let names = Names::of(text);
    let mentions = |before: &str| {
        let (_, id) = names.at(text.find(before).unwrap() + before.len()).unwrap();
        assert_eq!(names.definitions[id].kind, Kind::Column);
        Vec::from_iter(names.mentions_of(id).map(|span| &text[span.bytes().start - 3..span.bytes().end]))
    };
    assert_eq!(mentions("s[1]."), ["ns a", "b, a", "1].a"]);
    assert_eq!(mentions("t { columns "), ["ns a", " t.a"]);
}

#[test]
fn the_columns_of_a_table_are_offered_after_its_dot() {
    let offered = |before: &str, after| {
        let before = format!("const N = 1  data s[1..2] {{ columns a, b }}  data t {{ columns c }}  data x  {before}");
        Vec::from_iter(Offer::between(&before, after, &[]).names.into_iter().map(|definition| definition.name))
    };
    assert_eq!(offered("transaction T { begin read s[1].", " commit }"), ["a", "b"]);
    assert_eq!(offered("transaction T { begin update s[1].a, ", ""), ["a", "b"]);
    assert_eq!(offered("forbid F { T reads t.", " }"), ["c"]);
    assert!(offered("transaction T { begin read x.", " }").is_empty() && offered("data y { columns ", " }").is_empty());
}
