//! Texts that are no nets.

use crate::{load, mistake, verdict};

#[test]
fn each_mistake_is_named_on_its_line() {
    for (text, message) in [
        ("place q N", "expected `;`, and found the end"),
        ("place in N;", "expected a name, and found the keyword `in`"),
        ("/* place q N;", "this comment does not end"),
        ("#ifdef A", "this has no `#endif`"),
        ("#define A 3", "`#define` takes one name"),
        ("place q N: 08;", "`08` is no number"),
        ("place q M;", "unknown type `M`"),
        ("place p bool;", "there already is a place `p`"),
        ("place q N: 4;", "4 is outside 0..3"),
        ("place q (1) N;", "`q` would hold 0 tokens, and may hold 1"),
        ("place q N: true;", "this is a `bool`, and a number is needed"),
        ("place q N (7..9);", "this leaves no values"),
        ("place q struct { N a; N b; }: {1};", "this has 1 parts, and its type has 2"),
        ("place q struct { int a; int b; };", "this type has more than 2^62 values, or more than 4096 items"),
        ("place q int: int x: x;", "this is too large once its quantifiers and functions are expanded"),
        ("N f(N x) f(x);", "unknown function `f`"),
        ("trans t in { p: x; } out { p: y; };", "unknown name `y`"),
        ("trans t in { p: x; } out { p: x ? 1 : 2; };", "this has 2 branches, and chooses by a type of 4 values"),
        ("trans t gate place p equals empty;", "this cannot look into a place"),
        ("trans t { int x; } out { p: x % 4; };", "no token gives `x` its value, and there are too many to try"),
        ("trans t: trans u;", "unknown body `u`"),
        ("trans :a: trans b; trans :b: trans a;", "these calls go in a circle"),
        ("trans t; weakly_fair trans u;", "unknown transition `u`"),
        ("trans t; weakly_fair (true ? (trans u) : false);", "unknown transition `u`"),
        ("reject <> true;", "this speaks of time, and one marking is meant here"),
    ] {
        assert_eq!(mistake(&format!("typedef unsigned (0..3) N; place p N;\n{text}")), (message.into(), Some(2)));
    }
}

#[test]
fn what_would_fill_the_stack_or_the_memory_is_refused() {
    let doubling = (1..60).map(|nth| format!("int f{nth}(int x) f{0}(x) * f{0}(x);", nth - 1));
    let chain = (1..5000).map(|nth| format!("int f{nth}(int x) f{}(x);", nth - 1));
    for text in [
        format!("int x = {}1;", "(".repeat(100_000)),
        format!("int x = 1{};", " + 1".repeat(100_000)),
        format!("int x = {}1;", "- ".repeat(100_000)),
        "subnet {".repeat(100_000),
        format!("typedef bool T; {}", "typedef struct { T a; } T;".repeat(5000)),
        format!("int f0(int x) x; {}", String::from_iter(doubling)),
        format!("int f0(int x) x; {}", String::from_iter(chain)),
    ] {
        let (message, _) = mistake(&text);
        assert!(message.contains("too") || message.contains("nested more than"), "{message}");
    }
}

#[test]
fn a_mistake_in_a_query_is_its_answer() {
    let net = load("place p bool: true;");
    assert_eq!(verdict(&net, "[] place q equals empty"), "unknown place `q`");
    assert_eq!(verdict(&net, "E[] true"), "`E[]` is not supported");
    assert_eq!(verdict(&net, "[] place p"), "this is a multiset, and no single value");
}
