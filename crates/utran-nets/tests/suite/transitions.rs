//! Which bindings can fire.

use utran_nets::{Options, Storage};

use crate::{EFFORT, counts, counts_of, fixture, load, load_with};

fn options(text: &str) -> Vec<String> {
    let net = load(&format!("typedef unsigned (0..3) N; typedef struct {{ N a; N b; }} Pair; {text}"));
    net.walk().options().unwrap().iter().map(ToString::to_string).collect()
}

#[test]
fn the_managers_have_the_counts_of_the_paper_and_of_their_formula() {
    let text = fixture("database-managers.pn");
    assert_eq!(counts_of(&load(&text)), (196_831, 1_181_000));
    for n in 2..=6_u32 {
        let text = text.replace("= 10;", &format!("= {n};"));
        let managers = u64::from(n);
        let arcs = 2 * managers + 2 * managers * (managers - 1) * 3_u64.pow(n - 2);
        assert_eq!(counts(&text), (1 + managers * 3_u64.pow(n - 1), arcs));
    }
}

#[test]
fn threads_and_stores_count_alike() {
    let settings = vec![("MANAGERS".into(), "3 + 4".into())];
    let net = load_with(&fixture("database-managers.pn"), &Options { settings, ..Options::default() });
    let folder = tempfile::tempdir().unwrap();
    let disk = || Storage::Disk(folder.path().into());
    for (threads, storage) in [(3, Storage::Memory), (1, disk()), (2, disk()), (1, Storage::Lossy)] {
        let is_lossy = storage == Storage::Lossy;
        let limits = utran_nets::Limits { bytes: 50_000_000, ..EFFORT.limits };
        let found = net.explore(&utran_nets::Effort { threads, limits, storage }).unwrap();
        assert_eq!((found.size.states, found.size.arcs, found.cutoff.is_some()), (5104, 20_426, is_lossy));
    }
}

#[test]
fn a_token_is_taken_once() {
    assert_eq!(
        options("place p N: 1, 2#2; trans t in { p: x, y; };"),
        ["t (x = 1, y = 2)", "t (x = 2, y = 1)", "t (x = 2, y = 2)"]
    );
    assert_eq!(options("place p N: 1, 2#2; trans t in { p: 2#x; };"), ["t (x = 2)"]);
    assert_eq!(options("place p N: 1, 2; trans t in { p: x; p: 1; };"), ["t (x = 2)"]);
    assert_eq!(options("place p int: -5, 2#90000; trans t in { p: x, x; };"), ["t (x = 90000)"]);
    assert_eq!(
        options("place p N: 2#1, 3; place n N: 0, 2, 3; trans t in { n: k; p: k#1; };"),
        ["t (k = 0)", "t (k = 2)"]
    );
}

#[test]
fn patterns_are_unified_with_tokens() {
    assert_eq!(options("place p Pair: {1, 1}, {1, 2}, {3, 0}; trans t in { p: {x, x}; };"), ["t (x = 1)"]);
    assert_eq!(options("place p Pair: {1, 1}, {1, 2}, {3, 0}; trans t in { p: {+x, x}; };"), Vec::<String>::new());
    assert_eq!(
        options("place p Pair: {1, 1}, {1, 2}, {3, 0}; trans t in { p: {x, +x}; };"),
        ["t (x = 3)", "t (x = 1)"]
    );
    assert_eq!(
        options("place p union { N n; Pair p; }: n = 2, p = {0, 3}; trans t in { p: p = {0, y}; };"),
        ["t (y = 3)"]
    );
    assert_eq!(options("place p N[queue 3]: {1}, {2, 3}, {0, 0, 0}; trans t in { p: {x, y}; };"), ["t (x = 2, y = 3)"]);
    assert_eq!(options("place p int: -1, 2, 9; trans t { N x; } in { p: x; };"), ["t (x = 2)"]);
}

#[test]
fn other_variables_come_from_equations_or_are_tried() {
    assert_eq!(options("place p N: 3; trans t { int y; } in { p: x; } gate y == x - is int 5;"), ["t (y = -2, x = 3)"]);
    assert_eq!(options("place p N: 0, 3; trans t { N y; } in { p: x; } gate y == x + 1;"), ["t (y = 1, x = 0)"]);
    assert_eq!(options("place p N: 0; trans t in { p: +x; };"), ["t (x = 3)"]);
    assert_eq!(options("place p N; trans t out { p: N y! (y % 2 == 1); };"), ["t (y = 1)", "t (y = 3)"]);
    assert_eq!(options("place p N; trans t { N unused; hide bool y; } gate y;"), ["t"]);
}

#[test]
fn a_chosen_value_meets_its_condition_at_each_expansion() {
    let chosen = |tokens| options(&format!("place p N: 1, 2; trans t in {{ p: 1, 2; }} out {{ p: {tokens}; }};"));
    for tokens in ["N n (n == 1 || n == 2): N y! (y != n)", "map x {place p} (N y! (y != x))"] {
        assert_eq!(chosen(tokens), ["t (y = 0)", "t (y = 3)"]);
    }
}

#[test]
fn a_variable_that_is_named_almost_like_a_constant_gets_a_warning() {
    let warnings = |name| load(&format!("place p enum {{ red, green }}; trans t in {{ p: {name}; }};")).warnings();
    assert_eq!(warnings("gren")[0].hint(), "did you mean `green`?");
    assert!(warnings("colour").is_empty());
}

#[test]
fn quantified_variables_place_six_queens() {
    let text = "typedef int (1..6) Line; place free Line: Line l: l; trans place_all in { free: Line row: .column; }
        gate Line a && Line b (b < a) && .column a - .column b != a - b && .column a - .column b != b - a;";
    assert_eq!(counts(text), (2, 4));
    let rising =
        "place p N: N n: n; typedef unsigned (0..2) I; trans t in { p: I i: .v; } gate I i (i > 0) && :v < .v;";
    assert_eq!(options(rising).len(), 4);
}

#[test]
fn priorities_go_by_the_order_of_the_text() {
    let firing = |marks: [&str; 4], gates: [bool; 4]| {
        let each = (0..4).map(|nth| format!("trans t{nth} {} gate {};", marks[nth], gates[nth]));
        options(&format!("place p N; {}", String::from_iter(each))).join(" ")
    };
    assert_eq!(firing(["", "1", "", "1"], [true; 4]), "t0 t1 t3");
    assert_eq!(firing(["", "!", "", "!"], [true; 4]), "t0 t1");
    assert_eq!(firing(["", "!", "", "!"], [true, false, true, true]), "t0 t2 t3");
}

#[test]
fn counts_of_any_size_survive_packing() {
    assert_eq!(counts("place p bool: 300#true; trans t in { p: true; } out { p: false; };"), (301, 300));
    assert_eq!(
        counts("place p int: 4000000000#7; trans t in { p: 1000000000#x; } out { p: 3#-x; } gate x > 0;"),
        (5, 4)
    );
    assert_eq!(
        counts(
            "place c bool const: false, true; place p (1) bool: true; trans t in { c: x; p: y; } out { c: x; p: x; };"
        ),
        (2, 4)
    );
}

const CHANNEL: &str = "
    typedef unsigned (0..2) N;
    trans :pass { N value; };
    subnet sender {
        place next (1) N: 0;  place ready (1) bool: false;
        trans prepare in { ready: false; } out { ready: true; };
        trans send: trans pass in { next: x; ready: true; } { N value = x; } out { next: +x; ready: false; };
    };
    subnet receiver {
        place next (1) N: 0;
        trans even: trans pass in { next: x; } out { next: value; } gate value != 1;
        trans odd: trans pass in { next: x; } out { next: value; } gate value == 1;
    };";

#[test]
fn subnets_meet_and_share_only_the_variables_of_the_meeting() {
    assert_eq!(counts(CHANNEL), (8, 8));
    let (trace, _) = load(CHANNEL).walk().random_walk(4, 1);
    assert_eq!(trace.steps[3].to_string(), "pass (value = 1, x = 1, x' = 0)");
    assert_eq!((&*trace.last["sender.next"], &*trace.last["receiver.next"]), ("2", "1"));

    let (size, cutoff) = load(CHANNEL).count_modular(&EFFORT).unwrap().unwrap();
    assert_eq!((size.states, size.arcs, cutoff), (4, 4, None));
    let meddling = format!("{CHANNEL} trans meddle in {{ ready: true; }};");
    assert!(load(&meddling).count_modular(&EFFORT).unwrap().unwrap_err().to_string().contains("shares `ready`"));
}

#[test]
fn a_body_is_copied_into_its_callers() {
    let text = "place p N: 1, 2; trans :take in { p: x; }; trans a: trans take gate x == 1; trans b: take; trans b gate x > 1;";
    assert_eq!(options(text), ["a (x = 1)", "b (x = 2)"]);
}

#[test]
fn the_preprocessor_picks_lines_and_includes_files() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("types.pn"),
        "#ifndef BIG\ntypedef unsigned (1..2) T;\n#else\ntypedef char T;\n#endif",
    )
    .unwrap();
    let text = "#! maria\n# ifdef SMALL // a comment\n# undef BIG\n#endif\n#include \"types.pn\"\nplace p (1) T: <T;
        trans t in { p: x; } out { p: +x; };";
    for (defined, states) in [(&[][..], 2), (&["BIG"], 256), (&["BIG", "SMALL"], 2)] {
        let options = Options { defined: defined.iter().map(|name| name.to_string()).collect(), ..Options::default() };
        let net = utran_nets::Net::load(&folder.path().join("net.pn"), text.as_bytes(), &options).unwrap();
        assert_eq!(counts_of(&net).0, states);
    }
}
