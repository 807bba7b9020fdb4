//! Each operator, folded as a constant and compiled for a token.

use crate::{findings, load, on_both_back_ends, word};

const TYPES: &str = "
    typedef unsigned (0..4) N;  typedef int (-3..-1, 2, 7..8) Gaps;  typedef enum { red, green = 3, blue } Colour;
    typedef struct { N a; bool b; } Pair;  typedef struct { Gaps a; bool b; } Other;
    typedef union { N n; Pair p; struct {} none; } Any;  typedef union { bool flag; N n; } Few;
    typedef N[unsigned (1..3)] Row;  typedef N[queue 3] Queue;  typedef N[stack 3] Stack;  typedef N[queue 2] Short;
    typedef Pair ({1, false}..{0, true}) Some;  typedef struct { unsigned a; unsigned (0..0x3fffffff) b; } Wide;
    N twice(N x) is N (2 * x);";

/// Returns what the expression gives for an `x` of a type, as a token is shown, or else why it fails.
#[track_caller]
fn assert_gives(from: &str, x: &str, to: &str, expression: &str, expected: &str) {
    let places = format!("{TYPES} place given {from}: {x}; place result {to};");
    let compiled = format!("{places} trans t in {{ given: x; }} out {{ result: {expression}; }};");
    let folded = format!("{places} {from} x = {x}; trans t in {{ given: y; }} out {{ result: {expression}; }};");
    for net in on_both_back_ends(&compiled).into_iter().chain([load(&folded)]) {
        let found = match net.walk().options() {
            Ok(options) => options[0].places["result"].clone(),
            Err(fault) => fault.message().split_once(": ").unwrap().1.into(),
        };
        assert_eq!(found, expected, "{expression} with x = {x}");
    }
}

#[test]
fn arithmetic_is_that_of_c_and_stays_in_32_bits() {
    for (x, expression, expected) in [
        ("-7", "x / 2", "-3"),
        ("-7", "x % 2", "-1"),
        ("-7", "x >> 1", "-4"),
        ("-7", "~x", "6"),
        ("6", "1 + x * 2 << 1 | 1", "27"),
        ("6", "x & 3 ^ 010", "10"),
        ("3", "2 - x", "-1"),
        ("0", "1 / x", "a division by zero"),
        ("32", "1 << x", "a shift by 32 bits"),
        ("2147483647", "x + 1", "a result does not fit in 32 bits"),
        ("<int", "-x", "a result does not fit in 32 bits"),
        ("0", "x == 0 ? 5 : 1 / x", "5"),
    ] {
        assert_gives("int", x, "int", expression, expected);
    }
    assert_gives("unsigned", "2", "unsigned", "x - 3", "-1 is not `unsigned`");
    assert_gives("unsigned", ">unsigned", "unsigned", "x << 4", "4294967280");
    assert_gives("unsigned", ">unsigned", "unsigned", "x * x", "a result does not fit in 32 bits");
}

#[test]
fn constrained_types_wrap_and_are_checked() {
    for (x, next, previous) in [("-3", "-2", "8"), ("-1", "2", "-2"), ("2", "7", "-1"), ("8", "-3", "7")] {
        assert_gives("Gaps", x, "Gaps", "+x", next);
        assert_gives("Gaps", x, "Gaps", "|x", previous);
    }
    assert_gives("Gaps", "2", "Gaps", "x + 5", "7");
    assert_gives("Gaps", "2", "Gaps", "x + 1", "3 is outside -3..-1, 2, 7..8");
    assert_gives("N", "2", "N", "twice(x)", "4");
    assert_gives("N", "3", "N", "twice(x)", "6 is outside 0..4");
    assert_gives("Colour", "red", "Colour", "+x, |x", "1, blue");
    assert_gives("N", "3", "Colour", "x ? red : green : blue : red : red", "green");
    assert_gives("Some", "{0, true}", "Some", "+x", "{1, false}");
    assert_gives("Pair", "{1, true}", "Some", "x", "{1, true} is outside {1, false}..{0, true}");
}

#[test]
fn compounds_are_taken_apart_and_put_together() {
    assert_gives("Pair", "{b: true, a: 3}", "Pair", "x.{a x.a + 1}", "{4, true}");
    assert_gives("Pair", "{4, false}", "Pair", "+x", "{0, true}");
    assert_gives("Pair", "{2, true}", "Other", "x", "{2, true}");
    assert_gives("Pair", "{3, true}", "Other", "x", "3 is outside -3..-1, 2, 7..8");
    assert_gives("Wide", ">Wide", "Wide", "x.{a 7}", "{7, 1073741823}");
    assert_gives("Row", "{4, 0, 2}", "N", "x[x[3] - 1]", "4");
    assert_gives("Row", "{4, 0, 2}", "N", "x[x[1]]", "4 is outside 1..3");
    assert_gives("Row", "{4, 0, 2}", "Row", "x.{[x[3]] 3}", "{4, 3, 2}");
    assert_gives("Row", "{4, 0, 2}", "Row", "x << x[1]", "{0, 2, 4}");
    assert_gives("Row", "{4, 0, 2}", "Row", "x >> 1", "{2, 4, 0}");
    assert_gives("Any", "p = {1, true}", "N", "x is p ? x.p.a : 0", "1");
    assert_gives("Any", "none = {}", "N", "x.n", "the union does not hold its member `n`");
    assert_gives("Any", "n = 3", "Few", "is Few x", "n = 3");
    assert_gives("Any", "none = {}", "Few", "is Few x", "the union holds a member that the other type lacks");
    assert_gives("Any", "n = 3", "N", "is N x", "3");
    assert_gives("Pair", "{1, true}", "Any", "is Any x", "p = {1, true}");
}

#[test]
fn buffers_behave_like_lists() {
    let show = |items: &[usize]| format!("{{{}}}", Vec::from_iter(items.iter().map(usize::to_string)).join(", "));
    let missing = || "the buffer has too few items".to_owned();
    for (ty, items) in [("Queue", &[][..]), ("Queue", &[4, 0]), ("Queue", &[0, 0, 3]), ("Stack", &[0, 2])] {
        let x = show(items);
        let length = items.len();
        assert_gives(ty, &x, "Row", "{/x, %x, 0}", &show(&[length, 3 - length, 0]));
        for at in 0..=3 {
            assert_gives(ty, &x, "N", &format!("*x[{at}]"), &items.get(at).map_or_else(missing, usize::to_string));
            for count in 0..=2 {
                let rest = items.get(at + count..).map_or_else(missing, |rest| show(&[&items[..at], rest].concat()));
                assert_gives(ty, &x, ty, &format!("x[{at}] - {count}"), &rest);
            }
            if length < 3 {
                let cut = length.checked_sub(at).map(|from_end| if ty == "Queue" { from_end } else { at });
                let longer = cut.map_or_else(missing, |cut| show(&[&items[..cut], &[1], &items[cut..]].concat()));
                assert_gives(ty, &x, ty, &format!("x[{at}] + 1"), &longer);
            }
        }
    }
    assert_gives("Queue", "{3}", "Queue", "-(x + 1 + 2)", "{1, 2}");
    assert_gives("Stack", "{3}", "Stack", "-(x + 1 + 2)", "{1, 3}");
    assert_gives("Stack", "{1, 2, 3}", "Stack", "x + 0", "the buffer is full");
    assert_gives("Queue", "{1, 2, 3}", "Queue", "x + 0", "the buffer is full");
    assert_gives("Queue", "{4, 4}", "Queue", "+x", "{0, 0, 0}");
    assert_gives("Queue", "{3, 1}", "Short", "x", "{3, 1}");
    assert_gives("Queue", "{3, 1, 0}", "Short", "x", "the buffer is full");
}

#[test]
fn a_place_has_none_of_the_values_that_only_a_wider_type_has() {
    let net = load("place small unsigned (0..1): 0; place big unsigned (0..9): 0, 2; place shifted int (-1..0): 0;");
    for (claim, expected) in [
        ("2 subset place small", "violated"),
        ("place big subset place small", "violated"),
        ("place small subset place big", "holds"),
        ("place big minus place small equals 2", "holds"),
        ("place shifted equals place small", "holds"),
    ] {
        assert_eq!(word(&findings(&net, &[claim])[0]), expected, "{claim}");
    }
}

type Counts = [usize; 4];

fn written(counts: Counts) -> String {
    format!("({})", Vec::from_iter((0..4).map(|value| format!("{}#is T {value}", counts[value]))).join(", "))
}

/// Returns the text of a random multiset over the two places, and its counts.
fn random_bag(chance: &mut fastrand::Rng, places: [Counts; 2], depth: usize) -> (String, Counts) {
    let Some(depth) = depth.checked_sub(1) else {
        let which = chance.usize(..3);
        let constant = [(); 4].map(|()| chance.usize(..3));
        return places.get(which).map_or((written(constant), constant), |held| (format!("place p{which}"), *held));
    };
    let (a, left) = random_bag(chance, places, depth);
    let (b, right) = random_bag(chance, places, depth / 2);
    let each = |count: &dyn Fn(usize) -> usize| [0, 1, 2, 3].map(count);
    match chance.usize(..7) {
        0 => (format!("({a} union {b})"), each(&|x| left[x] + right[x])),
        1 => (format!("({a} minus {b})"), each(&|x| left[x].saturating_sub(right[x]))),
        2 => (format!("({a} intersect {b})"), each(&|x| left[x].min(right[x]))),
        3 => (format!("(2#{a})"), each(&|x| 2 * left[x])),
        4 => (format!("(subset x {{{a}}} (x subset {b}))"), each(&|x| if right[x] > 0 { left[x] } else { 0 })),
        5 => (format!("(map x {{{a}}} is T (x / 2))"), [left[0] + left[1], left[2] + left[3], 0, 0]),
        _ => (format!("(map n#x {{{a}}} (n * n)#+x)"), each(&|x| left[(x + 3) % 4].pow(2))),
    }
}

#[test]
fn multisets_behave_like_vectors_of_counts() {
    for seed in 0..120 {
        let mut chance = fastrand::Rng::with_seed(seed);
        let places = [(); 2].map(|()| [(); 4].map(|()| chance.usize(..4)));
        let (bag, counts) = random_bag(&mut chance, places, 3);
        let [p0, p1] = places.map(written);
        let mut other = counts;
        let held = || counts.into_iter().filter(|count| *count > 0);
        other[chance.usize(..4)] += 1;
        let claims = [
            (format!("{bag} equals {}", written(counts)), true),
            (format!("{bag} equals {}", written(other)), false),
            (format!("{bag} subset {}", written(other)), true),
            (format!("{} subset {bag}", written(other)), false),
            (format!("cardinality {bag} == {}", held().sum::<usize>()), true),
            (format!("max {bag} == {}", held().max().unwrap_or(0)), true),
            (format!("min {bag} == {}", held().min().unwrap_or(u32::MAX as usize)), true),
        ];
        let net = &on_both_back_ends(&format!("typedef unsigned (0..3) T; place p0 T: {p0}; place p1 T: {p1};"))
            [seed as usize % 2];
        let queries = Vec::from_iter(claims.iter().map(|(claim, _)| format!("[] ({claim})")));
        for (finding, (claim, is_true)) in findings(net, &queries).iter().zip(&claims) {
            assert_eq!(word(finding), if *is_true { "holds" } else { "violated" }, "{claim} with {places:?}");
        }
    }
}
