//! Controllers are the same after they have gone from text to UML and back.

use crate::common::{graph_of, without_positions};
use crate::loading::{load, to_uml};
use crate::uml_twins::assert_survives;

const DECLARATIONS: &str = r#"
    const N = 2  const R = 0..2  const Boolean = 3..4
    enum Unused { never }  enum Status { closed, open }  enum Valve { open, shut }
    signal unheard(level: R), go, notify(from: Door, now: Status, flag: bool, count: int)
    class Record { attribute seen[0..3]: bool = [true, false, true, false]  attribute one[1..1]: R }
    class Idle { machine { state Waiting { on go -> Waiting } } }
    class Empty {}
    class Door {
      attribute number: 1..N + 1 = N  attribute offset: -5..5 = -3  attribute named: Boolean  attribute big: int = 1_000
      attribute status: Status = open  attribute valve: Valve = Valve.open  attribute ok: bool = true
      attribute pair[1..2]: Status = closed  attribute wide[R]: 0..9
      link next: Door = none  link all[1..N]: Door  link spare: Idle
      machine First { mailbox N + 1  deferral eager  defer all  state A { on go -> A } }
      machine { deferral lazy  state A }
    }
    object door[i in 1..N]: Door { number = i  all = door  next = door[N + 1 - i]  wide = [1, N, 3] }
    object record: Record { one = [2]  seen = true }
    object extra[R]: Door { pair = [open, closed]  all = [last, none]  ok = false  next = last }
    object last: Door  object nobody: Empty
    environment { send go to last  wait 1s..2s  settle  any order { for d in door { send go to d } } }
    environment {
      repeat { wait exponential(5ms)  one of { send go to door[1]  send notify(last, open, true, 3) to last } }
    }
    property plain { always (last in First.A) }
    invariant kept { forall s in Status: record.one[1] == 2 or last.status == s }
    reachable lost { discarded(last, go) or discarded(door[1]) }
    property weak with weak fairness { last.ok leads_to not last.ok }
    property strong with strong fairness { (eventually last.ok) until (exists u in Unused: u == never) }"#;

const BEHAVIOUR: &str = r#"
    data x
    transaction Save { deadline 9ms  queue 2  begin  write x takes 1ms  commit }
    transaction Step { begin  read x  commit }  sequence Both { run Step }
    signal a, b, set(level: 0..3, on_time: bool), put(value: 0..3, early: bool)
    class C {
      attribute level: 0..3  attribute ready: bool  attribute cell[1..3]: 0..3
      machine {
        defer all
        final Over
        state Start {
          defer nothing
          on set -> Start { cell[1] = level }
          on set(level, on_time) when on_time -> Start { cell[2] = level }
          on set(n, flag), put(n, flag) when flag -> Pick { cell[3] = n + level }
          when ready -> Over
          on a, b { run Save  run Both }
          entry {}
          -> Outer
          after 1s..2s when level > 0 { note "late" }
          on Both aborts {}
        }
        choice Pick { else -> Shallow  when level == 1 -> Deep { level = 2 }  when level == 2 -> Inner }
        choice Always { when ready -> Over  -> Start }
        state Outer {
          defer a, set  defer Save commits
          entry { if ready { level = 1 } else if level == 2 { send a } else { for i in 1..3 { cell[i] = i } } }
          exit { send set(level, true) to self  ready = false }
          do { wait 1s  level = 0  wait exponential(2s) }
          on Save commits, Save aborts -> Always
          region Left {
            initial -> Inner { level = 3 }
            history Shallow  deep history Deep -> Middle
            state Middle { region { state First  state Inner { after 5ms -> Start  on b -> Outer } } }
          }
          region "the \"right\" one" { state Right { on b -> Done }  final Done }
        }
      }
      machine Split { region { state One }  region { initial -> Back  history Back -> Two  state Two } }
    }
    object c: C"#;

#[test]
fn every_declaration_of_a_controller_survives() {
    assert_survives(DECLARATIONS);
    for alone in ["enum E { a }", "signal s(a: bool)", "class C {}", "environment { wait 1s }", "environment {}"] {
        assert_survives(&format!("{alone}  transaction T {{ deadline 1s  begin  commit }}"));
    }
}

#[test]
fn every_construct_of_a_machine_survives() {
    assert_survives(BEHAVIOUR);
    assert_survives(&format!("{BEHAVIOUR}  environment {{}}"));
    let back = load(to_uml(BEHAVIOUR).unwrap()).unwrap();
    assert!(back.text().contains("region Left {") && back.text().contains(r#"region "the \"right\" one" {"#));
}

#[test]
fn constants_stay_constants() {
    let back = load(to_uml(DECLARATIONS).unwrap()).unwrap();
    let with = |text: &str, old, new| without_positions(&graph_of(&text.replace(old, new)));
    assert_eq!(with(back.text(), "R = 0..2", "R = 1..3"), with(DECLARATIONS, "R = 0..2", "R = 1..3"));
    assert_ne!(with(back.text(), "R = 0..2", "R = 1..3"), with(DECLARATIONS, "", ""));
}

#[test]
fn any_name_survives_in_any_place() {
    const PLACES: [&str; 12] = ["E", "L", "S", "P", "Q", "C", "A", "M", "V", "O", "I", "K"];
    const SPEC: &str = "const $K = 2  enum $E { other, $L }  signal $S($P: bool), tick
        class $C {
          attribute $A: bool  attribute kind: $E = $L  attribute row[0..$K]: 0..$K = $K  link peer: $C = $O
          machine $M {
            mailbox $K
            state Home { defer $S  after $K + 1 when $A -> $V { note $V  $A = false } }
            state $V { on $S($Q) when $Q -> Home  on $S($P) when $P { send $S($P) to $O }  when $A -> Home }
          }
        }
        object $O: $C { $A = true  kind = $L }
        environment { send $S(true) to $O }  invariant $I { $O.$A }  reachable also { $O in $M.$V }";
    let quoted =
        ["<a> & 'b' ]]>", r#"a\"//b"#, r"a\\", " two  blanks ", "f(x", "1..2", "pr\u{ea}t\u{a0}\u{2028}", "utran: x"];
    let quoted = quoted.into_iter().chain(["all", "nothing", "not", "forall"]).map(|name| format!("\"{name}\""));
    let words = ["else", "after", "initial", "reachable", "property", "Integer", "state", "when", "read", "commits"];
    for name in quoted.chain(words.map(String::from)) {
        for place in PLACES {
            assert_survives(&SPEC.replace(&format!("${place}"), &name).replace('$', "plain"));
        }
    }
}

#[test]
fn a_name_that_uml_would_misread_is_refused() {
    for (spec, bad, good) in [
        ("signal $", r#""T commits""#, r#""T commit""#),
        ("signal s(a: bool, $: bool)", "a", "b"),
        ("class D { attribute $: bool }", r#""a[0]""#, r#""a(0)""#),
        ("object $: C", r#""o[1..2]""#, r#""o 1..2""#),
        ("object $[1..2]: C", r#""o ""#, r#""o o""#),
        ("class D { machine { state $ } }", r#"" ""#, r#"" s""#),
        ("transaction $ { begin  commit }", r#"" ""#, r#"" t""#),
    ] {
        let with = |name| format!("class C {{ machine {{ state S }} }}  object c: C  {}", spec.replace('$', name));
        let error = to_uml(&with(bad)).unwrap_err().to_string();
        assert!(error.contains(&format!("`{}` cannot be written as UML", bad.trim_matches('"'))), "{error}");
        assert_survives(&with(good));
    }
}

#[test]
fn controllers_are_written_as_elements_and_not_as_text() {
    let models = [DECLARATIONS, BEHAVIOUR].map(|text| to_uml(text).unwrap()).concat();
    let kinds = "Enumeration Signal SignalEvent TimeEvent Association StateMachine Region State FinalState Pseudostate \
                 Transition Constraint InstanceSpecification Slot InstanceValue LiteralNull LiteralBoolean";
    for kind in kinds.split(' ') {
        assert!(models.contains(&format!("\"uml:{kind}\"")), "{kind}");
    }
    let mut comments = models.split("<body>utran: ").skip(1);
    assert!(comments.all(|code| ["environment", "mailbox", "defer"].iter().any(|word| code.starts_with(word))));
}

#[test]
fn an_edit_of_the_model_changes_the_design() {
    for (text, old, new) in [
        (BEHAVIOUR, r#" name="set()""#, ""),
        (BEHAVIOUR, "utran: defer nothing", "prose"),
        (BEHAVIOUR, r#" kind="internal""#, ""),
        (BEHAVIOUR, "deepHistory", "shallowHistory"),
        (DECLARATIONS, "with weak", "with strong"),
        (DECLARATIONS, "seen[0..3]", "seen[1..4]"),
        (DECLARATIONS, "deferral eager", ""),
    ] {
        let edited = load(to_uml(text).unwrap().replace(old, new)).unwrap_or_else(|error| panic!("{error}"));
        assert_ne!(without_positions(&graph_of(edited.text())), without_positions(&graph_of(text)), "{old}");
    }
}

#[test]
fn a_comment_goes_into_each_state_that_it_is_attached_to() {
    let model = to_uml("class C { machine { defer all  state A { defer nothing }  state B } }  object c: C").unwrap();
    let id = |state: &str| model.split(&format!(r#"" name="{state}""#)).next().unwrap().rsplit('"').next().unwrap();
    let attached = |subjects: &str| {
        let edited = model.replace(&format!(r#"Element="{}""#, id("A")), &format!(r#"Element="{subjects}""#));
        load(edited).unwrap().text().matches("defer nothing").count()
    };
    assert_eq!([attached(id("A")), attached(&[id("A"), id("B")].join(" "))], [1, 2]);
}

#[test]
fn only_the_package_of_controllers_has_every_class_read() {
    let model = to_uml("class Spare {}  class C { machine { state S } }  object c: C").unwrap();
    assert!(load(&model).unwrap().text().contains("class Spare"));
    assert!(!load(model.replace("utran:controllers", "other")).unwrap().text().contains("class Spare"));
}
