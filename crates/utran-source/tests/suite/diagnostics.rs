//! Suggestions for misspelt names, and the collection of diagnostics.

use utran_source::{Code, Diagnostic, Diagnostics, SourceId, Span, nearest, one_of};

fn at(offset: usize) -> Span {
    Span::new(SourceId::default(), offset..offset + 1)
}

fn error(code: Code, span: Option<Span>, message: &str) -> Diagnostic {
    Diagnostic::error(code, span, message, "")
}

#[test]
fn the_nearest_name_differs_in_at_most_a_third_of_the_characters() {
    let known = ["stock", "orders", "x"];
    for (name, expected) in [
        ("stokc", Some("stock")),
        ("STOCK", Some("stock")),
        ("order", Some("orders")),
        ("ordnes", Some("orders")),
        ("stark", None),
        ("y", None),
        ("", None),
    ] {
        assert_eq!(nearest(name, known), expected, "{name}");
    }
}

#[test]
fn the_nearest_name_does_not_depend_on_the_order_of_the_known_ones() {
    assert_eq!(nearest("cat", ["hat", "bat"]), Some("bat"));
    assert_eq!(nearest("cat", ["bat", "hat"]), Some("bat"));
    assert_eq!(nearest("reader", ["header2", "readers"]), Some("readers"));
}

#[test]
fn an_unknown_name_without_a_near_one_gets_the_other_hint() {
    assert_eq!(Diagnostic::unknown("item", "price", None, ["stock"], "declare it").hint, "declare it");
}

#[test]
fn alternatives_are_listed_with_commas_and_a_last_or() {
    assert_eq!(
        [0, 1, 2, 3].map(|n| one_of(["a", "b", "c"].into_iter().take(n))),
        ["", "`a`", "`a` or `b`", "`a`, `b` or `c`"]
    );
}

#[test]
fn a_collection_keeps_one_diagnostic_for_each_place_and_code_in_source_order() {
    let mut all = Diagnostics::default();
    all.push(error(Code::Syntax, Some(at(5)), "late"));
    all.push(error(Code::Syntax, Some(at(5)), "same place and code"));
    all.push(error(Code::Unit, Some(at(5)), "other code"));
    all.push(error(Code::Syntax, Some(at(1)), "early"));
    for message in ["nowhere", "nowhere", "elsewhere"] {
        all.push(error(Code::Usage, None, message));
    }
    assert!(!all.would_keep(Code::Syntax, at(5)) && all.would_keep(Code::Syntax, at(6)));
    let messages = Vec::from_iter(all.in_source_order().into_iter().map(|it| it.message));
    assert_eq!(messages, ["nowhere", "elsewhere", "early", "late", "other code"]);
}

#[test]
fn many_warnings_leave_room_for_as_many_errors() {
    let mut all = Diagnostics::default();
    (0..100).for_each(|offset| all.push(Diagnostic::warning(Code::Unused, at(offset), "", "")));
    assert!(!all.has_errors() && !all.is_full());
    (0..100).for_each(|offset| all.push(error(Code::Syntax, Some(at(offset)), "")));
    assert!(all.has_errors() && all.is_full() && !all.would_keep(Code::Unit, at(200)));
    assert_eq!(all.in_source_order().len(), 2 * Diagnostics::LIMIT);
}

#[test]
fn keeping_a_result_passes_its_value_on_or_collects_its_error() {
    let mut all = Diagnostics::default();
    assert_eq!((all.keep(Ok(3)), all.has_errors()), (Some(3), false));
    assert_eq!((all.keep::<i32>(Err(error(Code::Usage, None, ""))), all.has_errors()), (None, true));
}
