//! Diagnostics as users read them.

use std::sync::Arc;

use utran_source::public::{self, Error};
use utran_source::{Code, Diagnostic, Sources};

use crate::{element, span_of};

fn misspelt_item() -> public::Diagnostic {
    let mut sources = Sources::default();
    let source = sources.add("a.utran", "item stock\nread stokc\n");
    let error = Diagnostic::unknown("item", "stokc", span_of(&sources, source, "stokc"), ["stock"], "declare it");
    public::Diagnostic::new(error, &Arc::new(sources))
}

#[test]
fn a_diagnostic_shows_its_line_with_a_caret_and_its_hint() {
    let expected = "\
error[unknown-name]: unknown item `stokc`
 --> a.utran:2:6
  |
2 | read stokc
  |      ^^^^^
  |
  = hint: did you mean `stock`?";
    assert_eq!(misspelt_item().to_string(), expected);
    assert!(misspelt_item().to_ansi().contains("\u{1b}["));
}

#[test]
fn a_diagnostic_gives_its_parts_as_data() {
    let found = misspelt_item();
    assert_eq!((found.severity(), found.code()), (public::Severity::Error, "unknown-name"));
    assert_eq!((found.file(), found.line(), found.column()), (Some("a.utran"), Some(2), Some(6)));
    assert_eq!((found.end(), found.element(), found.xmi_id()), (Some((2, 11)), None, None));
}

#[test]
fn a_diagnostic_about_uml_names_its_element_and_how_that_was_read() {
    let mut sources = Sources::default();
    let source = sources.add_drawn("item a\n  item b", vec![element(7, "Shop::a"), element(12, "Shop::b")]);
    let warning = Diagnostic::warning(Code::Unused, span_of(&sources, source, "b"), "nothing reads it", "remove it");
    let found = public::Diagnostic::new(warning, &Arc::new(sources));
    assert_eq!((found.element(), found.xmi_id()), (Some("Shop::b"), Some("id12")));
    assert_eq!((found.column(), found.end()), (None, None));
    for part in ["warning[unused]", "shop.uml:12", "element: `Shop::b`, xmi:id id12", "read as: `item b`"] {
        assert!(found.to_string().contains(part), "{found}");
    }
}

#[test]
fn an_error_shows_each_diagnostic_even_without_a_place() {
    let errors = ["first", "second"].map(|message| Diagnostic::error(Code::Usage, None, message, "mend it"));
    let error = Error::new(errors.into(), &Arc::default());
    let [first, second] = error.diagnostics() else { panic!("{error}") };
    assert_eq!((first.file(), first.line()), (None, None));
    assert!(first.to_string().starts_with("error[usage]: first") && first.to_string().ends_with("hint: mend it"));
    assert_eq!(error.to_string(), format!("{first}\n\n{second}"));
}
