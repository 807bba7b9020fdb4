//! The text that names a net's graph on disk. It is that of release 0.1.0, so no expectation here may ever change.

use utran_nets::{Effort, Options, Storage};

use crate::{EFFORT, load, load_with};

fn fingerprint_of_name(written: &str) -> String {
    let net = load(&format!("place {written} bool;"));
    let rest = net.fingerprint().strip_prefix(r#"[Symbol("place"), Name("#).unwrap();
    rest.strip_suffix(r#"), Name("bool"), Symbol(";"), End] []"#).unwrap().into()
}

#[test]
fn each_kind_of_token_and_each_setting_has_its_spelling() {
    let settings = vec![("n".into(), "0x2".into()), ("n".into(), "3\t// \"é\"".into())];
    let net = load_with("int n = 0x10; /* gone */ place p char: '\\xe9';", &Options { settings, ..Options::default() });
    assert_eq!(
        net.fingerprint(),
        concat!(
            r#"[Name("int"), Name("n"), Symbol("="), Number(16), Symbol(";"), Symbol("place"), Name("p"), "#,
            r#"Name("char"), Symbol(":"), Character(233), Symbol(";"), End] [("n", "0x2"), ("n", "3\t// \"é\"")]"#
        )
    );
}

#[test]
fn a_name_is_escaped_where_it_cannot_be_seen() {
    for (written, expected) in [
        (r#""a\"b\\c'd e""#, r#""a\"b\\c'd e""#),
        (r#""\0\t\n\r\a\x1f\x7f\x80\xa0\xad""#, r#""\0\t\n\r\u{7}\u{1f}\u{7f}\u{80}\u{a0}\u{ad}""#),
        ("größe名前", r#""größe名前""#),
        ("\"🦀\u{200b}\u{378}\u{e000}\u{10ffff}\"", r#""🦀\u{200b}\u{378}\u{e000}\u{10ffff}""#),
        ("e\u{301}", r#""e\u{301}""#),
    ] {
        assert_eq!(fingerprint_of_name(written), expected);
    }
}

#[test]
fn every_character_has_its_spelling() {
    let characters = Vec::from_iter((' '..=char::MAX).filter(|it| !matches!(it, '"' | '\\' | '\u{fffd}')));
    let names = characters.chunks(4096).map(|chunk| fingerprint_of_name(&format!("\"{}\"", String::from_iter(chunk))));
    let fnv = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    assert_eq!(String::from_iter(names).bytes().fold(0xcbf2_9ce4_8422_2325, fnv), 0xcff6_dbfe_d2ee_f441);
}

#[test]
fn two_spellings_of_one_name_do_not_open_the_graph_in_which_they_were_two_names() {
    let net = |second| load(&format!("place p bool: true; trans t in {{ p: \u{e9}; }} gate {second};"));
    assert_eq!(net("e\u{301}").fingerprint(), net("\u{e9}").fingerprint());
}

#[test]
fn pnml_has_the_tokens_of_its_translation() {
    let pnml = r#"<pnml><net id="n"><page id="g">
        <place id="p"><initialMarking><text>2</text></initialMarking></place>
        <transition id="t"/><arc id="a" source="p" target="t"/>
    </page></net></pnml>"#;
    let text = "place p struct {}: 2#{}; trans t {} gate true; trans t {} in { p: {}; };";
    assert_eq!(load(pnml).fingerprint(), load(text).fingerprint());
}

#[test]
fn the_searches_for_queries_have_their_file_names() {
    let folder = tempfile::tempdir().unwrap();
    let net = load("place p bool: true; trans t in { p: x; } out { p: !x; };");
    let mut queries = net.queries();
    for query in ["[] cardinality place \"p\" == 1", "E<> deadlock", "[] () enabled t"] {
        queries.add(query);
    }
    queries.answer(&Effort { storage: Storage::Disk(folder.path().into()), ..EFFORT }).unwrap();
    let files = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut hashes = Vec::from_iter(files.map(|name| name[..16].to_owned()));
    hashes.sort();
    assert_eq!(hashes, ["c914328f2aadeac7", "df60cbfa13aff7a4"]);
}
