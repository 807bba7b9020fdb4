//! The tables of units and of keywords.

use utran_graph::keywords::{self, Declaration, Keyword, RoutineAttribute, StepKeyword};
use utran_graph::{Number, Unit};

#[test]
fn each_unit_has_its_exact_length_and_is_found_by_its_name() {
    let nanoseconds = Unit::ALL.map(|unit| (unit.name(), unit.seconds() * 1_000_000_000));
    let expected = [
        ("ns", 1),
        ("us", 1_000),
        ("ms", 1_000_000),
        ("s", 1_000_000_000),
        ("min", 60_000_000_000),
        ("h", 3_600_000_000_000),
    ];
    assert_eq!(nanoseconds, expected.map(|(name, length)| (name, Number::from(length))));
    assert_eq!(Unit::ALL.map(|unit| Unit::named(unit.name())), Unit::ALL.map(Some));
}

#[test]
fn a_unit_that_is_spelled_out_is_no_symbol_of_a_spec() {
    assert_eq!(["\u{b5}s", "\u{3bc}s"].map(Unit::named), [Some(Unit::Microsecond); 2]);
    assert_eq!([Unit::named("millis"), Unit::spelled("millis")], [None, Some(Unit::Millisecond)]);
}

#[test]
fn a_time_is_written_in_the_largest_unit_that_fits() {
    assert_eq!(
        [7200.0, 0.999_999_999_999, 0.5, -0.002, 1e-6, 1e-12].map(|time| Unit::fitting(time).name()),
        ["s", "s", "ms", "ms", "us", "ns"]
    );
    let times = [Number::from(0), Number::from(120), Number::new(3, 2), Number::new(3, 2_000)];
    assert_eq!(times.map(Unit::write_whole), ["0s", "120s", "1500ms", "1500us"]);
}

#[test]
fn each_word_that_starts_a_statement_has_one_meaning_in_its_block() {
    for &declaration in Declaration::ALL {
        assert_eq!(Declaration::named(declaration.word()), Some(declaration));
    }
    for &attribute in RoutineAttribute::ALL {
        assert_eq!(RoutineAttribute::named(attribute.word()), Some(attribute));
        assert_eq!(StepKeyword::named(attribute.word()).is_some(), attribute == RoutineAttribute::Tolerance);
    }
}

#[test]
fn the_help_for_a_word_has_each_of_its_meanings_once() {
    assert_eq!(
        keywords::help("for").unwrap(),
        "for i in 1..3 { … }: repeats its steps. After a deadline: how many jobs must meet it"
    );
    assert_eq!(keywords::help("speed"), None);
}
