//! Mistakes in controllers, found as they are read or as they run.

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
fn what_cannot_be_meant_is_refused() {
    let in_machines = [
        ("state A { on b -> A }", "unknown signal `b`"),
        ("state A { on a -> B }", "unknown state `B`"),
        ("state A  state B { state A }", "`A` is declared twice"),
        ("state A { on value(m, n) -> A }", "wrong number of arguments"),
        ("state A { when x -> A }", "expected a condition, found a number"),
        ("state A { when x = 1 -> A }", "write `==`"),
        ("state A { when x > 0 && x < 2 -> A }", "write `and`"),
        ("state A { when colour == 1 -> A }", "expected a literal of `Colour`"),
        ("state A { entry { x = 4 } }", "4 is outside 0..3"),
        ("state A { entry { seen[3] = true } }", "3 is outside 1..2"),
        ("state A { entry { send a to many } }", "a whole array"),
        ("state A { entry { wait 1s } }", "takes no time"),
        ("state A { on a { x = 1 } -> A }", "can be read in two ways"),
        ("state A { entry {} entry {} }", "`entry` is given twice"),
        ("region { state A { -> B } } region { state B }", "another region"),
        ("state A  region { state B }", "beside states"),
        ("state A { initial -> B  state P }  state B", "outside this region"),
        ("initial -> H  history H  state A", "needs a first state"),
        ("state A { on T commits -> A }", "unknown transaction `T`"),
        ("", "has no state"),
    ];
    let elsewhere = [
        ("invariant i { x == 0 }", "name the object too"),
        ("invariant i { always o.x == 0 }", "about a whole run"),
        ("property p { always o.x == 0 implies o.x == 1 }", "how far `always` reaches"),
        ("property p { always (o.x + 1) > (0) and o.x == 1 }", "how far `always` reaches"),
        ("property p { always (o.x == 0) implies o.x == 1 }", "how far `always` reaches"),
        ("property p { always o.x == 0 }  check { require property/p 50% }", "property/p"),
        ("environment { send a }", "sent to nobody"),
        ("environment { send value(o.x) to o }", "cannot look into objects"),
        ("environment { repeat { send a to o }  send a to o }", "never reached"),
        ("object p: C { seen = [true] }", "has 2 rows"),
        ("object crowd[1..5000]: C", "more than 2000 objects"),
        ("class D { attribute big[1..2000000]: bool }  object d: D", "need room for more than"),
    ];
    let texts = in_machines.map(|(machine, complaint)| (text(machine, ""), complaint));
    for (text, complaint) in
        texts.into_iter().chain(elsewhere.map(|(rest, complaint)| (text("state A", rest), complaint)))
    {
        let error = Spec::parse(&text).map(drop).expect_err(complaint).to_string();
        assert!(error.contains(complaint), "{error}");
    }
    assert!(Spec::parse(&text("state A", "")).is_ok());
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
fn a_property_that_is_only_about_the_start_is_pointed_out() {
    let warnings = |claim| Spec::parse(&text("state A", claim)).unwrap().warnings().len();
    assert_eq!(warnings("property p { o.x == 1 implies eventually o.x == 0 }"), 1);
    assert_eq!(warnings("property p { always (o.x == 1 implies eventually o.x == 0) }"), 0);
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
