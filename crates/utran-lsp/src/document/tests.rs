use std::fs;

use gen_lsp_types::{self as lsp, Position};
use utran::{Loader, Target};
use utran_graph::{Unit, keywords};
use utran_syntax::names::Names;

use super::Document;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures");

/// Opens a text, and returns it with the position of the `|` in it.
fn open(marked: &str) -> (Document, Position) {
    let loader = |_: &_| Loader::new("spec").files(|path| fs::read(format!("{FIXTURES}/{path}")));
    let document = Document::new("spec".as_ref(), marked.replace('|', ""), &Default::default(), &loader);
    let offset = marked.trim_start_matches('\u{feff}').find('|').unwrap_or(0);
    let at = document.text.range(offset..offset).start;
    (document, at)
}

fn edited(document: &Document, edits: Vec<lsp::TextEdit>) -> String {
    edits.into_iter().rfold(document.text.to_owned(), |mut text, lsp::TextEdit { range, new_text }| {
        text.replace_range(document.text.offset(range.start)..document.text.offset(range.end), &new_text);
        text
    })
}

fn renamed(marked: &str, name: &str) -> Result<String, String> {
    let (document, at) = open(marked);
    document.rename(at, name).map(|edits| edited(&document, edits))
}

fn offers(marked: &str) -> Vec<String> {
    let (document, at) = open(marked);
    document.completions(at, &["none", "optimistic"]).into_iter().map(|item| item.label).collect()
}

/// The compiler is the judge: a use that is missed is an error, and one that is taken for another changes the model.
#[test]
fn every_name_of_the_fixtures_can_be_renamed() {
    let files = ["", "/cases", "/xmi"].iter().flat_map(|folder| fs::read_dir(format!("{FIXTURES}{folder}")).unwrap());
    let paths = files.map(|entry| entry.unwrap().path());
    let mut count = 0;
    for path in paths.filter(|path| path.extension().is_some_and(|it| it == "utran")) {
        let original = fs::read_to_string(&path).unwrap();
        let mut text = original.clone();
        for nth in 0..Names::of(&original).definitions.len() {
            let span = Names::of(&text).definitions[nth].span.bytes();
            if &text[span.clone()] != "{" {
                let marked = [&text[..span.start], "|", &text[span.start..]].concat();
                text = renamed(&marked, &format!("n{nth}_")).unwrap_or_else(|why| panic!("{why}\n{marked}"));
                count += 1;
            }
        }
        let lines = |text: &str| {
            let spec = open("").0.project.load(text).unwrap();
            spec.compile(Target::Smc).unwrap().to_string().lines().count()
        };
        assert_eq!(lines(&text), lines(&original), "{text}");
    }
    assert!(count > 500);
}

#[test]
fn a_rename_keeps_to_its_scope() {
    let text = "const c = 1  data c[1..2]  transaction T(c) { begin write c[c] commit }  sequence S { run T(c) }";
    for (old, new) in [("const c", "const N"), ("data c", "data N"), ("T(c) {", "T(N) {")] {
        let marked = text.replacen(old, &old.replacen(" c", " |c", 1).replacen("(c", "(|c", 1), 1);
        let used = match new {
            "const N" => ("run T(c)", "run T(N)"),
            "data N" => ("write c", "write N"),
            _ => ("[c]", "[N]"),
        };
        assert_eq!(renamed(&marked, "N").unwrap(), text.replacen(old, new, 1).replace(used.0, used.1));
    }
    let required = "transaction |T { deadline 1 begin commit }  check { require deadline/T 99% }";
    assert_eq!(renamed(required, "a b").unwrap(), required.replace('|', "").replace('T', "\"a b\""));
}

#[test]
fn a_rename_that_would_change_the_meaning_is_refused() {
    let text = "const N = 1  transaction T { begin  for |i in 1..2 { delay i + N }  commit }";
    assert!(renamed(text, "k").is_ok());
    assert!(renamed(text, "N").unwrap_err().contains("another meaning"));
    assert!(renamed("data |x  data y  transaction T { begin commit }", "y").unwrap_err().contains("declared twice"));
    assert!(renamed("data |x  transaction T { begin red x commit }", "y").unwrap_err().contains("syntax"));
    assert!(renamed("|data x", "y").is_err());
}

#[test]
fn completions_fit_their_place() {
    let with = |rest: &str| offers(&format!("const N = 1  data x  device disk  modes up\n{rest}"));
    assert_eq!(with("transaction T(p) { begin read | }")[..1], ["x"]);
    assert_eq!(with("transaction T(p) { begin read x takes | }"), ["N", "p"]);
    assert_eq!(with("transaction T { begin read x waits 1 on d|i commit }"), ["disk"]);
    assert_eq!(with("database { concurrency | }"), ["N", "none", "optimistic"]);
    assert_eq!(with("forbid F { T |"), ["reads", "writes", "commits", "aborts"]);
    assert!(with("data |").is_empty() && with("// a |").is_empty());
    let in_body = with("transaction T { begin read x\n  co|");
    assert!(
        ["takes", "commit"].iter().all(|word| in_body.contains(&word.to_string())) && !in_body.contains(&"cpus".into())
    );

    let class = "class C { attribute speed: 0..1  machine { state On  state Off } }  object c: C\n";
    assert_eq!(offers(&format!("{class}invariant i {{ c.| == 0 }}")), ["speed"]);
    assert_eq!(offers(&format!("{class}invariant i {{ c in | }}")), ["On", "Off"]);
}

#[test]
fn positions_count_utf_16_with_any_line_ends_and_a_mark() {
    for (start, end) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let (document, at) =
            open(&format!("{start}// Fresh.{end}data \"😀\"{end}transaction T {{ begin read |\"😀\" read y commit }}"));
        let place = |range: lsp::Range| (range.start.line, range.start.character, range.end.character);
        assert_eq!(place(document.diagnostics()[0].range), (2, 37, 38));
        assert_eq!(document.definition(at).map(|(_, range)| place(range)), Some((1, 5, 9)));
        assert!(format!("{:?}", document.hover(at)).contains("\\nFresh."));
        assert!(document.hover(Position { line: 99, character: 99 }).is_none());
    }
}

#[test]
fn each_keyword_that_starts_a_statement_is_offered_with_its_help() {
    for place in
        ["|", "database { |", "check { |", "data x { |", "transaction T { |", "class C { |", "class C { machine { |"]
    {
        let (document, at) = open(place);
        let items = document.completions(at, &[]);
        assert!(!items.is_empty() && items.iter().all(|item| item.detail.is_some()), "{items:?}");
    }
    let (document, at) = open("transaction T { jit|ter 1 }");
    assert!(format!("{:?}", document.hover(at)).contains("held back"));
}

/// Returns the words that each pattern of the VS Code grammar has as alternatives, by the pattern's name.
fn coloured_words() -> Vec<(String, String)> {
    let grammar: serde_json::Value = serde_json::from_str(include_str!("../../vscode/utran.tmLanguage.json")).unwrap();
    let mut words = Vec::new();
    for pattern in grammar["patterns"].as_array().unwrap() {
        let name = pattern["name"].as_str().or(pattern["captures"]["1"]["name"].as_str()).unwrap();
        let parts = pattern["match"].as_str().unwrap().split(['(', '|', ')', ':']);
        words.extend(parts.filter(|part| is_word(part)).map(|word| (name.to_owned(), word.to_owned())));
    }
    words
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_lowercase() || it == '_')
}

#[test]
fn the_grammar_colours_the_keywords_and_the_units_of_the_tables_and_no_others() {
    // These stand inside a statement, so the table has no row for them.
    const INNER_WORDS: [&str; 6] = ["windows", "within", "retry", "deferred", "another", "to"];
    let coloured = coloured_words();
    let table = keywords::rows().map(|row| row.word).filter(|word| is_word(word));
    for word in table.chain(Unit::ALL.map(Unit::name)) {
        assert!(coloured.iter().any(|(_, own)| own == word), "`{word}` is missing from utran.tmLanguage.json");
    }
    for (name, word) in &coloured {
        match name.as_str() {
            "storage.type.utran" | "keyword.control.utran" | "keyword.other.utran" => {
                assert!(
                    keywords::help(word).is_some() || INNER_WORDS.contains(&word.as_str()),
                    "`{word}` is no keyword"
                );
            }
            "constant.numeric.utran" => assert!(Unit::named(word).is_some(), "`{word}` is no unit"),
            _ => {}
        }
    }
}

#[test]
fn a_name_is_found_however_its_accents_are_typed() {
    let references = |used: &str| {
        let (document, at) = open(&format!("data |caf\u{e9}s  transaction T {{ begin read {used} commit }}"));
        document.references(at, false).len()
    };
    assert_eq!([references("cafe\u{301}s"), references("cafes")], [1, 0]);
}
