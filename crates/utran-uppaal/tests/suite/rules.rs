//! Each restriction of UPPAAL's engines refuses a network that breaks it, and lets its near twin through.

use utran_uppaal::{Engine, export};

const SMC: Engine = Engine::Statistical { horizon: 10 };

fn exported(shared: &str, items: &str, engine: Engine) -> Result<String, String> {
    let text = format!("pattern system() {{ shared {{ clock x, y; {shared} }} automaton P {{ {items} }} }}");
    export(utran_patterns::network_from_text(&text).unwrap(), engine)
        .map(|export| export.into_xml(|_| None))
        .map_err(|error| error.problem)
}

#[test]
fn restrictions_are_checked() {
    let channel = "broadcast chan c[2];";
    let cases = [
        (SMC, "must be a broadcast", ("chan c;", "location a"), (channel, "location a")),
        (SMC, "upper bound or a rate", ("", "location a  edge a -> a"), ("", "location a rate 1  edge a -> a")),
        (SMC, "cannot check `-->`", ("", "location a  query \"q\" a --> a"), ("", "location a  query \"q\" always a")),
        (
            SMC,
            "the same broadcast",
            (channel, "location a  edge a -> a sync c[0]?  edge a -> a sync c[0]?"),
            (channel, "location a  edge a -> a sync c[0]?  edge a -> a sync c[1]?"),
        ),
        (
            SMC,
            "cannot test a clock",
            (channel, "location a  edge a -> a when x > 1 sync c[0]?"),
            (channel, "location a urgent  edge a -> a when x > 1 sync c[0]!"),
        ),
        (
            SMC,
            "on an urgent edge",
            ("clock z[2];", "location a while x <= 1  edge a -> a when forall (i : int[0, 1]) (z[i] < 1)"),
            ("clock z[2];", "location a urgent  edge a -> a when forall (i : int[0, 1]) (z[i] < 1)"),
        ),
        (
            SMC,
            "on an urgent edge",
            ("bool b;", "location a while x <= 1  edge a -> a when x >= 1 && (b || y < 1)"),
            ("bool b;", "location a while x <= 1  edge a -> a when x >= 1 && b && y < 1"),
        ),
        (Engine::Symbolic, "doubles", ("", "location a while x <= 1.5"), ("", "location a while x <= 2")),
        (Engine::Symbolic, "2^29", ("", "location a while x <= 536870911"), ("", "location a while x <= 536870910")),
        (Engine::Symbolic, "2^29", ("void f() { x = 1 << 29; }", "location a"), ("void f() { x = 1; }", "location a")),
        (SMC, "32 bits", ("double d = 2147483647 + 1;", "location a"), ("double d = 2147483647;", "location a")),
        (Engine::Symbolic, "copy", ("", "location a  edge a -> a do x = y"), ("", "location a  edge a -> a do x = 1")),
        (
            Engine::Symbolic,
            "subtract",
            ("", "location a  edge a -> a when x - y > 1"),
            ("", "location a  edge a -> a when x > 1"),
        ),
    ];
    for (engine, problem, (shared, items), (twin_shared, twin_items)) in cases {
        let refusal = exported(shared, items, engine).err().unwrap_or_default();
        assert!(refusal.contains(problem), "{items}: {refusal}");
        let xml = exported(twin_shared, twin_items, engine).unwrap();
        let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
        assert!(roxmltree::Document::parse_with_options(&xml, options).is_ok());
    }
}
