//! The drawings in the manual.

use std::fs;

use crate::common::in_repository;

#[test]
fn the_manual_shows_an_up_to_date_drawing_of_each_main_pattern() {
    let read = |path: &str| fs::read_to_string(in_repository(path)).unwrap();
    let page = read("docs/internals/patterns.md");
    let figures = utran_patterns::figures().unwrap();
    assert_eq!(figures.len(), 5);
    for figure in figures {
        let stem = format!("figures/{}", figure.pattern);
        assert!(read(&format!("docs/{stem}.dot")) == figure.dot, "{stem} is stale: run `cargo xtask draw`");
        assert!(read(&format!("docs/{stem}.svg")).contains("<svg") && page.contains(&format!("{stem}.svg")), "{stem}");
    }
}
