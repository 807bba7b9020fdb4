//! Mistakes in controllers that are found as they run.

use utran::{Check, Method, Spec};

fn text(machine: &str, rest: &str) -> String {
    format!(
        "enum Colour {{ red, green }}  signal a, value(n: 0..9)
         class C {{
           attribute x: 0..3  attribute seen[1..2]: bool  attribute colour: Colour  link other: C
           machine {{ {machine} }}
         }}
         object o: C  object many[1..2]: C
         {rest}"
    )
}

#[test]
fn a_run_that_goes_wrong_gives_no_verdict() {
    let slips = [
        ("state A { -> A { x = x + 1 } }", "makes `C.x` 4, outside 0..3"),
        ("state A { entry { seen[x] = true } }", "uses the row 0 of `C.seen`, which has 1..2"),
        ("state A { entry { send value(x - 1) } }", "makes the argument `n` of `value` -1"),
        ("state A { entry { send a to other } }", "follows a link that is `none`"),
        ("state A { entry { send a to many[x] } }", "an index that an array of objects does not have"),
        ("state A { when 1 / x == 1 -> A }", "divides by zero"),
        ("state A { -> K }  choice K { when x == 1 -> A }", "a choice whose guards are all false"),
        ("state A { -> K }  choice K { else -> K }", "goes from choice to choice without end"),
        ("state A { after 1s -> B }  state B { -> B }", "while no time passes"),
    ];
    for ((machine, complaint), method) in
        slips.iter().flat_map(|it| [Method::Statistical, Method::Exhaustive].map(|m| (it, m)))
    {
        let checked = Spec::parse(&text(machine, "")).unwrap().check(Check::new().method(method));
        let error = checked.map(drop).expect_err(complaint).to_string();
        assert!(error.contains(complaint), "{method:?}: {error}");
    }
}

#[test]
fn what_a_run_is_said_to_do_wrong_does_not_depend_on_the_names_in_it() {
    for name in ["x", "index", "row_in_history", "misses_kept", "timers_in_use", "objects_missed", "linked"] {
        let error = |action: &str| {
            let text = format!(
                "class C {{ attribute {name}[1..2]: 0..2  attribute n: 0..9
                   machine {{ state S {{ after 1 -> S {{ n = n + 1  {action} }} }} }} }}
                 object c: C  invariant fine {{ c.n >= 0 }}  check {{ horizon 5 }}"
            );
            let error = |check| Spec::parse(&text).unwrap().check(check).unwrap_err().to_string();
            [Check::new().runs(1), Check::new().method(Method::Exhaustive)].map(error)
        };
        for message in error(&format!("{name}[1] = n")) {
            assert!(message.contains(&format!("makes `C.{name}` 3, outside 0..2")), "{message}");
        }
        for message in error(&format!("{name}[n] = 1")) {
            assert!(message.contains("uses the row 3"), "{message}");
        }
    }
}
