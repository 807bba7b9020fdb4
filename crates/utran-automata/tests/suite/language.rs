//! Reading, printing and type checking of the declaration and expression language.

use utran_automata::Declaration;

use crate::common::{declarations, resolve};

#[test]
fn precedence_is_that_of_uppaal() {
    let cases = [
        ("1 + 2 * 3", 7),
        ("1 << 2 + 1", 8),
        ("7 - 2 - 1", 4),
        ("3 <? 1 + 1", 2),
        ("not 2 == 1", 0),
        ("6 & 3 == 3", 0),
        ("1 | 2 ^ 3 & 1", 3),
        ("0 imply 0 imply 0", 0),
        ("1 or 0 and 0", 1),
        ("0 ? 1 : 0 ? 2 : 3", 3),
        ("-7 / 2 * 2 + -7 % 2", -7),
    ];
    for (expr, value) in cases {
        assert_eq!(resolve(&format!("int v = {expr};")).unwrap().memory, [value], "{expr}");
    }
}

#[test]
fn what_is_printed_reads_back_the_same() {
    let parsed = declarations(
        "// Kept.
         typedef struct { int[0, 3] a; bool b[2]; } pair_t;
         const pair_t start = {1, {true, false}};
         broadcast chan c[2][3];
         int f(const pair_t &p, int n[2]) {
           int k = 0 - (1 - 2) - -3;
           for (i : int[0, 1]) { if (p.b[i]) k += n[i]; else if (!(k > 0 imply k < 2)) k--; else return (k = 2) * 2; }
           do { ++k; } while ((forall (i : int[0, 1]) n[i] > k) && (k < 0 ? true : false));
           for (k = 0, n[0] = 1; k < 2; k++) {}
           return - -k + fint(1.5e3);
         }",
    );
    let printed = Declaration::listing(parsed.as_ref().unwrap()).to_string();
    assert_eq!(declarations(&printed), parsed, "{printed}");
    assert!(printed.starts_with("// Kept.\n") && resolve(&printed).is_ok());
}

#[test]
fn what_uppaal_lacks_is_printed_as_something_that_means_the_same() {
    let text = "int k, n;
        void f() {
          k = 1, n = 2;
          int late = k;
          for (; k < 3; k++, n++) n += late;
          for (k = 0; k < 3;) k++;
        }";
    let printed = Declaration::listing(&declarations(text).unwrap()).to_string();
    let words = Vec::from_iter(printed.split_whitespace()).join(" ");
    let body = "k = 1; n = 2; { int late = k; while (k < 3) { n += late; k++; n++; } k = 0; while (k < 3) { k++; } }";
    assert_eq!(words, format!("int k; int n; void f() {{ {body} }}"));

    // The step is about the outer `k`.
    let hiding = "int k; void f() { for (; k < 3; k++) { int k = 7; } }";
    for text in [text, hiding] {
        let printed = Declaration::listing(&declarations(text).unwrap()).to_string();
        assert_eq!(format!("{:?}", resolve(&printed).unwrap()), format!("{:?}", resolve(text).unwrap()));
    }
}

#[test]
fn each_type_error_and_syntax_error_is_named() {
    let cases = [
        ("int a; int a;", "declared twice"),
        ("int a = b;", "`b` is not declared"),
        ("int[1, 3] a;", "needs an initial value"),
        ("int[1, 3] a = 4;", "within the variable's range"),
        ("int a = 40000;", "within the variable's range"),
        ("int a[2] = {1, 2, 3};", "wrong length"),
        ("int n; int a[n];", "not a constant"),
        ("int a[100000][100000];", "too large"),
        ("const int a = 1; void f() { a = 2; }", "not a variable"),
        ("void f(const int a) { a = 2; }", "is constant"),
        ("int f(int n) { return f(n); }", "`f` is not declared"),
        ("clock x; int f() { return x; }", "where an integer is needed"),
        ("int[0, 1] a; void g(int &n) {} void f() { g(a); }", "another type"),
        ("int n; int next() { return n++; } void f() { int k = next(); }", "only an update may change"),
        ("urgent chan c;", "`urgent` is not supported"),
        ("int a = (1;", "expected `)`"),
        (&format!("int a = {}1;", "(".repeat(100_000)), "nested more than"),
        (&format!("int a = {}1{};", "(".repeat(9), format!("{})", " - 1".repeat(99)).repeat(9)), "nested more than"),
        (&format!("int a = 1{};", " - 1".repeat(100_000)), "nested more than"),
    ];
    for (text, problem) in cases {
        let error = resolve(text).err().unwrap_or_default();
        assert!(error.contains(problem), "{text:.60}: {error}");
    }
}
