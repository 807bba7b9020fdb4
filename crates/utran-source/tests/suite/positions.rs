//! From spans to files, lines and columns.

use utran_source::{Position, Sources, Span};

use crate::{element, span_of};

#[test]
fn lines_and_columns_count_from_one_and_columns_count_characters() {
    let mut sources = Sources::default();
    sources.add("other", "x\ny\nz");
    let source = sources.add("a.utran", "first\r\ngröße = 3\n\nlast");
    for (part, line, column) in [("first", 1, 1), ("größe", 2, 1), ("=", 2, 7), ("last", 4, 1)] {
        let expected = Position { file: "a.utran".into(), line, column: Some(column), element: None };
        assert_eq!(sources.position(span_of(&sources, source, part)), expected);
    }
}

#[test]
fn the_end_of_a_text_has_a_position() {
    let mut sources = Sources::default();
    for (text, line, column) in [("", 1, 1), ("ab", 1, 3), ("ab\n", 2, 1)] {
        let end = Span::new(sources.add("a", text), text.len()..text.len());
        let position = sources.position(end);
        assert_eq!((position.line, position.column), (line, Some(column)));
    }
}

#[test]
fn a_byte_order_mark_is_no_part_of_a_source() {
    let mut sources = Sources::default();
    let source = sources.add("a", "\u{feff}item");
    assert_eq!(sources.text(source), "item");
}

#[test]
fn a_span_extends_to_a_later_one_and_never_shrinks() {
    let source = Sources::default().add("a", "0123456789");
    let span = |bytes| Span::new(source, bytes);
    assert_eq!(span(1..3).to(span(5..8)).bytes(), 1..8);
    assert_eq!(span(1..9).to(span(2..4)).bytes(), 1..9);
}

#[test]
fn a_generated_line_has_the_position_of_its_element() {
    let mut sources = Sources::default();
    let source = sources.add_drawn("item a\nitem b\nextra", vec![element(7, "Shop::a"), element(12, "Shop::b")]);
    for (part, line) in [("item a", 7), ("item b", 12), ("extra", 12)] {
        let position = sources.position(span_of(&sources, source, part));
        assert_eq!((&*position.file, position.line, position.column), ("shop.uml", line, None));
    }
    assert_eq!([0, 2, 3].map(|line| sources.element(source, line)), [None, Some(&element(12, "Shop::b")), None]);
    let bare = sources.point_at(element(30, "Shop"));
    assert_eq!(sources.position(bare).element, Some(element(30, "Shop").into()));
}
