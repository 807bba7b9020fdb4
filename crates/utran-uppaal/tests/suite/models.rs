//! What is read from a model, and where its mistakes are said to be.

use utran_automata::model::Term;
use utran_automata::{LocationKind, Model};
use utran_source::{Code, Sources};
use utran_uppaal::{Document, Engine, export};

use crate::sketch;

/// Or else the code of the first error, its message, and the text that it points at.
fn read_bytes(bytes: &[u8]) -> Result<Model, (Code, String, String)> {
    let mut sources = Sources::default();
    Document::read(&mut sources, "model.xml", bytes).map(|document| document.model().clone()).map_err(|errors| {
        let span = errors[0].span.unwrap();
        assert!(sources.render(&errors[0], false).contains("model.xml:"));
        (errors[0].code, errors[0].message.clone(), sources.text(span.source())[span.bytes()].into())
    })
}

fn read(text: &str) -> Result<Model, (Code, String, String)> {
    read_bytes(sketch::xml(text).as_bytes())
}

fn declaring(declarations: &str) -> String {
    format!("{declarations} -- T()\n a -- system T;")
}

/// The initial words of each variable with this name.
fn words(model: &Model, name: &str) -> Vec<i64> {
    let variables = model.variables.iter().filter(|variable| variable.name == name);
    variables.flat_map(|variable| variable.slots.clone().map(|slot| model.memory[slot as usize])).collect()
}

#[test]
fn the_declaration_language_computes_what_c_would() {
    let pair = "typedef struct { int a; int b[2]; } pair; pair make(int n) { pair p = {n, {n, 2 * n}}; return p; }";
    let cases: [(&str, &[i64]); _] = [
        ("int v[4] = {1 xor 2, 0 xor 2, 1 xor 1 and 0, 1 or 1 xor 1};", &[0, 1, 1, 0]),
        ("int v[4] = {2 ** 10, -2 ** 2, 2 * 3 ** 2, 2 ** 3 ** 2};", &[1024, 4, 18, 64]),
        ("int v[4] = {abs(-3), fint(log(1000.5)), fint(ln(M_E * 1.01)), ilogb(9.0)};", &[3, 3, 1, 3]),
        ("int v[3] = {isnan(1.0), signbit(-1.0), fint(fma(2, 3, 4) + hypot(3, 4) + ldexp(1, 4))};", &[0, 1, 31]),
        ("int abs(int n) { return 7; } int v = abs(1);", &[7]),
        ("const int big = 100000; int32_t v[2] = {big, INT32_MIN};", &[100_000, i32::MIN as i64]),
        ("typedef int[0, 9] int32_t; const int M_PI = 3; int32_t v = M_PI;", &[3]),
        ("typedef scalar[3] id; meta bool v[id][int[1, 2]];", &[0; 6]),
        ("int[2, 5] v[2];", &[2, 2]),
        ("int f(int n) { int r = 1; while (n > 1) r *= n--; return r; } const int N = f(3); int v[N / 3];", &[0, 0]),
        ("const int a[2] = {1, 2}; int f(int b[2]) { b[0] += 4; return b[0]; } int v[2] = {f(a), a[0]};", &[5, 1]),
        ("int f(const int &n) { return n + 1; } int v = f(2 * 3);", &[7]),
        ("int v = fint(sum (i : int[1, 4]) 0.5 * i);", &[5]),
        ("int f() { int a, b; a = b = 3; a > 5 ? b = 1 : b = 2; return 10 * a + b; } int v = f();", &[32]),
        (&format!("{pair} pair v = make(3);"), &[3, 3, 6]),
        (&format!("{pair} int v[3] = {{make(1) == make(2), make(2) != make(1), make(4).b[1]}};"), &[0, 1, 8]),
        (&format!("{pair} pair p = make(1); pair v = p.a > 1 ? p : make(2);"), &[2, 2, 4]),
        (&format!("int n; int v = {}1;", "n + ".repeat(50_000)), &[1]),
        (&format!("int n; int v = {}!n;", "n || ".repeat(50_000)), &[1]),
        ("clock v = 2.5;", &[(-2.5_f64).to_bits() as i64]),
    ];
    for (declarations, expected) in cases {
        let model = read(&declaring(declarations)).unwrap_or_else(|error| panic!("{declarations:.99}: {error:?}"));
        assert_eq!(words(&model, "v"), expected, "{declarations:.99}");
    }
}

#[test]
fn the_system_line_expands_what_is_left_free() {
    let model = read(
        "typedef int[1, 2] id; int shared[3]; urgent broadcast chan go[3]; clock x; --
         T(const id i, int own, int &n, broadcast chan &c, clock &y, const int w[2]) int v = 10 * i + w[1]; chan k;
           other
           start @while y <= own
           start -> other @sync c! @do n = own++ --
         const int weights[2] = {4, 5};
         Half(const id a, const int[0, 1] b) = T(a, b + 7, shared[a], go[a], x, weights);
         One := Half(2, 0);
         system One < Half;",
    );
    let model = model.unwrap();
    let names: Vec<_> = model.processes.iter().map(|process| (process.name.as_str(), process.priority)).collect();
    assert_eq!(names, [("One", 0), ("Half(1,0)", 1), ("Half(1,1)", 1), ("Half(2,0)", 1), ("Half(2,1)", 1)]);
    assert_eq!((words(&model, "v"), words(&model, "own")), (vec![25, 15, 15, 25, 25], vec![7, 7, 8, 7, 8]));
    let channels = model.processes.iter().map(|process| process.edges[0].sync.clone().unwrap().channel);
    assert_eq!(channels.collect::<Vec<_>>(), [2, 1, 1, 2, 2].map(Term::Int));
    assert_eq!(model.processes[0].locations[0].name, "start");
    assert!(model.has_priorities() && model.channels[0].urgent && model.channels.len() == 6);
}

#[test]
fn a_branch_can_select_and_send() {
    let text = "broadcast chan c[2]; --
                T()\n a\n b branchpoint\n a -> b\n b -> a @select i : int[0, 1] @sync c[i]! -- system T;";
    let model = read(text).unwrap();
    let kinds = model.processes[0].locations.iter().map(|location| (location.kind, location.is_midway));
    assert_eq!(kinds.skip(2).collect::<Vec<_>>(), [(LocationKind::Committed, true); 2]);
}

#[test]
fn each_mistake_is_shown_in_its_place_and_its_twin_is_read() {
    use Code::{Duplicate, Limit, Model, Syntax, UnknownName, Unsupported};
    let edge = |labels: &str| format!("int n; clock x; chan c; -- T()\n a\n b branchpoint\n {labels} -- system T;");
    let system = |parameters: &str, lines: &str| format!("int n; clock x; -- T({parameters})\n a -- {lines}");
    let link = |n: usize| format!("int f{n}() {{ return f{}() {}; }}", n - 1, "- n ".repeat(240));
    let chain = format!("int n; int f0() {{ return n; }} {}", String::from_iter((1..=4).map(link)));
    let deepest = link(4);
    let cases = [
        (edge("a -> a @when n < 1 && m > 1"), ("m >", "n >"), UnknownName, "n &lt; 1 &amp;&amp; m &gt; 1"),
        (edge("a -> a @when n < 1 && ) @do n++"), (" && )", ""), Syntax, ")"),
        (edge("a -> a @when n++ > 0"), ("++", ""), Model, "n++ &gt; 0"),
        (edge("a -> a @when random(1) > 0.5"), ("random", "sqrt"), Model, "random(1) &gt; 0.5"),
        (edge("a -> a @when n > 0 @sync n!"), ("n!", "c!"), Model, "n!"),
        (edge("a -> a @do n = x"), ("n = x", "x = n"), Model, "n = x"),
        (edge("a -> a @do spawn T()"), ("spawn T()", "n--"), Unsupported, "spawn"),
        (edge("a -> a @weight 2"), ("a -> a", "b -> a"), Model, "2"),
        (edge("b -> a @when n > 0"), ("when", "weight"), Unsupported, "n &gt; 0"),
        (edge("b -> a @sync c?"), ("?", "!"), Unsupported, "c?"),
        (edge("d @while n' == 2"), ("n'", "x'"), Model, "n' == 2"),
        (edge("d @while x' <= 2"), ("<=", "=="), Model, "x' &lt;= 2"),
        (edge("d @rate x : 2"), ("x :", "n :"), Model, "x : 2"),
        (edge("a -> nowhere"), ("nowhere", "a"), Code::Reference, "<target ref='nowhere'/>"),
        (system("int i", "system T;"), ("int i", "int[0, 1] i"), Model, "T"),
        (system("int[0, 999999] i", "system T;"), ("999999", "9"), Limit, "T"),
        (system("int[0, 1] i", "P = T(2); system P;"), ("(2)", "(1)"), Model, "P = T(2);"),
        (system("int &i", "P = T(1); system P;"), ("(1)", "(n)"), Model, "P = T(1);"),
        (system("clock &y", "P = T(n); system P;"), ("(n)", "(x)"), Model, "P = T(n);"),
        (system("", "P = T(n); system P;"), ("(n)", "()"), Model, "P = T(n);"),
        (system("", "P = P(); system P;"), ("P()", "T()"), UnknownName, "P = P();"),
        (system("", "system T, T;"), (", T", ""), Model, "T"),
        (system("int[0, N] i", "const int N = 1; P = T(0); system P;"), ("0, N", "0, 1"), UnknownName, "int[0, N] i"),
        (declaring("int a; bool a;"), ("bool a", "bool b"), Duplicate, "bool a;"),
        (declaring("int v = 40000;"), ("int", "const int"), Model, "int v = 40000;"),
        (declaring("double v = random(1);"), ("random", "sqrt"), Model, "double v = random(1);"),
        (declaring("int n; int f() { return n; } int v[f() + 1];"), ("return n", "return 0"), Model, "int v[f() + 1];"),
        (declaring("int f() { while (true) {} } int v = f();"), ("{}", "return 1;"), Model, "int v = f();"),
        (declaring(&chain), ("- n - n - n ", ""), Limit, &deepest),
        (declaring("int v[9999][9999];"), ("[9999];", ";"), Limit, "int v[9999][9999];"),
        (declaring("import \"m.so\" { int f(); };"), ("import \"m.so\" { int f(); };", ""), Unsupported, "import"),
        (declaring("void f() { while (true) break; }"), ("break", "return"), Unsupported, "break"),
    ];
    for (text, (wrong, right), code, place) in cases {
        let (found, message, shown) = read(&text).err().unwrap_or_else(|| panic!("accepted: {text}"));
        assert_eq!((found, shown.as_str()), (code, place), "{text}: {message}");
        assert_eq!(read(&text.replace(wrong, right)).err(), None, "the twin of {text}");
    }
}

#[test]
fn a_chart_is_passed_over_unless_it_is_a_process() {
    let with_chart = |system| {
        let xml = sketch::xml(&format!("int n; -- T()\n a -- S = Chart(1); {system}"));
        read_bytes(xml.replace("<system>", "<lsc><name>Chart</name></lsc><system>").as_bytes())
    };
    assert_eq!(with_chart("system T;").unwrap().processes.len(), 1);
    assert_eq!(with_chart("system T, S;").unwrap_err().0, Code::Unsupported);
}

#[test]
fn a_guard_may_call_what_changes_only_its_own_variables() {
    let text = "int n; void bump(int &k) { k++; } bool f() { int own; bump(own); return own; } --
                T()\n a\n a -> a @when f() -- system T;";
    assert!(read(text).is_ok());
    assert!(read(&text.replace("bump(own)", "bump(n)")).unwrap_err().1.contains("only an update"));
}

#[test]
fn files_are_read_however_they_were_saved() {
    let xml = sketch::xml(&declaring("// Größe\nint v = 1 < 2; // ü\n"));
    let declared = |encoding: &str| format!("<?xml version='1.0' encoding='{encoding}'?>\n{xml}");
    let latin_1 = |text: String| text.chars().map(|char| char as u8).collect();
    let files: [Vec<u8>; _] = [
        format!("\u{feff}{}", declared("utf-8").replace('\n', "\r\n")).into(),
        xml.replace('\n', "\r").into(),
        xml.replace("1 &lt; 2", "<![CDATA[1 <]]><!-- so --> &#50;").into(),
        latin_1(declared("ISO-8859-1")),
        latin_1(declared("utf-8")),
        format!("\u{feff}{}", declared("utf-8")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        declared("utf-16").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for file in files {
        assert_eq!(words(&read_bytes(&file).unwrap(), "v"), [1]);
    }
    for cut in (0..xml.len()).filter(|&cut| xml.is_char_boundary(cut)) {
        assert_eq!(read_bytes(&xml.as_bytes()[..cut]).unwrap_err().0, Code::Syntax);
    }
}

#[test]
fn an_export_reads_back() {
    let text = "pattern system() { shared { int n = 3; broadcast chan c; } automaton P {
                  local { clock x; } location a while x <= 2  location b stops x
                  edge a -> b when x >= 1 sync c! do n++ } }";
    let network = utran_patterns::network_from_text(text).unwrap();
    let original = Model::resolve(&network).unwrap();
    let model =
        read_bytes(export(network, Engine::Statistical { horizon: 9 }).unwrap().into_xml(|_| None).as_bytes()).unwrap();
    assert_eq!(model.processes[0].edges[0].updates, original.processes[0].edges[0].updates);
    assert_eq!(model.processes[0].locations[1].flows[0].rate, Term::Real(0.0));
}
