//! Verdicts on controllers, alone and with their transactions.

use std::f64::consts::E;

use utran::Verdict::{self, Holds, Undecided, Violated};
use utran::{Check, Method, Report, Spec, Target};

use crate::common::{self, fixture};

fn checked(text: &str, check: Check) -> Report {
    Spec::parse(text).and_then(|spec| spec.check(check)).unwrap_or_else(|error| panic!("{error}"))
}

fn proved(text: &str) -> Report {
    checked(text, Check::new().method(Method::Exhaustive))
}

fn verdict(report: &Report, id: &str) -> Verdict {
    report.outcome(id).and_then(|outcome| outcome.verdict()).unwrap_or_else(|| panic!("there is no `{id}`"))
}

/// Puts each text in place of `$` in the spec, and asserts the verdict. The default method must agree with a search.
#[track_caller]
fn expect(spec: &str, id: &str, variants: &[(&str, Verdict)]) {
    for (variant, expected) in variants {
        let text = spec.replace('$', variant);
        assert_eq!(verdict(&proved(&text), id), *expected, "with `{variant}`");
        let report = checked(&text, Check::new().method(Method::Auto).max_runs(200));
        assert_eq!(verdict(&report, id), *expected, "by default, with `{variant}`");
        Spec::parse(&text).unwrap().explain(&report).unwrap();
    }
}

fn vacuous(report: &Report) -> usize {
    report.warnings().iter().filter(|warning| warning.code() == "vacuous").count()
}

#[test]
fn the_train_doors_have_the_verdicts_of_the_paper() {
    for doors in 2..=4 {
        let spec = common::spec("train-doors.utran", &format!("DOORS={doors}"));
        let report = spec.check(Check::new().method(Method::Exhaustive)).unwrap();
        assert_eq!(verdict(&report, "invariant/no_door_open"), Holds);
        assert_eq!(verdict(&report, "invariant/all_doors_closed"), Violated);
        assert_eq!(vacuous(&report), 0);
        let [account] = &spec.explain(&report).unwrap()[..] else { panic!() };
        assert!(account.summary.contains("traction.speed is 5 and door[1].status is enabled"), "{}", account.summary);
        assert!(account.timeline.events.iter().any(|event| event.text == "sends enable to traction"));
    }
}

#[test]
fn the_verdicts_on_the_doors_depend_on_the_environment() {
    let text = fixture("train-doors.utran");
    let last = "  send disableDoors to tcms\n";
    let opening = text.replace(last, &format!("{last}send limitReached to door[1]\n"));
    let guarded = opening.replace("-> MovingTrain {", "when forall d in Door: d.status == closed -> MovingTrain {");
    let cases = [
        (text.replace(last, ""), [Holds, Holds], 2),
        (text.clone(), [Holds, Violated], 0),
        (opening, [Violated, Violated], 0),
        (guarded, [Holds, Holds], 2),
    ];
    for (text, expected, warnings) in cases {
        for report in [proved(&text), checked(&text, Check::new().runs(300))] {
            assert_eq!(
                ["no_door_open", "all_doors_closed"].map(|it| verdict(&report, &format!("invariant/{it}"))),
                expected
            );
            assert_eq!(vacuous(&report), warnings);
        }
    }
}

#[test]
fn a_discarded_message_can_be_asked_about() {
    let spec = "signal m1, m2
        class C { machine { deferral $  state S1 { on m1 -> S2 }  state S2 { on m2 -> S3 }  state S3 } }
        object o: C
        environment { send m1 to o  send m2 to o }
        invariant kept { not discarded(o, m2) }
        invariant first_kept { not discarded(o, m1) }";
    expect(spec, "invariant/kept", &[("lazy", Holds), ("eager", Violated)]);
    expect(spec, "invariant/first_kept", &[("eager", Holds)]);
}

#[test]
fn a_claim_never_sees_the_middle_of_a_step_and_does_see_the_start() {
    let spec =
        "class C { attribute x: 0..1  attribute y: 0..1  machine { $ } }  object o: C  invariant same { o.x == o.y }";
    let variants = [
        ("state A { -> B { x = 1 } }  state B { entry { y = 1 } }", Holds),
        ("state A { -> B { x = 1 } }  state B { do { y = 1 } }", Violated),
        ("state A { do { x = 1  y = 1 } }", Holds),
        ("state A { do { x = 1  wait 1s  y = 1 } }", Violated),
        ("state A { entry { x = 1 }  -> B { y = 1 } }  state B", Violated),
    ];
    expect(spec, "invariant/same", &variants);
}

#[test]
fn a_choice_that_leaves_a_state_stops_what_its_other_regions_would_fire() {
    let spec = "signal go
        class C { attribute n: 0..1  machine {
          state P { region { state A { on go -> K }  choice K { else -> $ } }
                    region { state B { on go -> B2 { n = 1 } }  state B2 } }
          state Out } }
        object o: C  environment { send go to o }
        reachable first { o in Out and o.n == 0 }
        reachable second { o in Out and o.n == 1 }";
    expect(spec, "reachable/first", &[("Out", Holds), ("A", Violated)]);
    expect(spec, "reachable/second", &[("Out", Holds)]);
}

#[test]
fn many_objects_start_one_after_the_other_and_are_judged_one_by_one() {
    let text = "class C { machine { state A { -> K }  choice K { when true -> A  when true -> B }  state B } }
        class Idle { machine { state S } }
        object c: C  object idle[1..40]: Idle
        property rests { forall it in Idle: always (it in S or eventually c in B) }
        property ends { eventually c in B }";
    expect(text, "property/rests", &[("", Holds)]);
    expect(text, "property/ends", &[("", Violated)]);
    assert!(proved(text).proof().unwrap().states < 1_000);
}

#[test]
fn without_time_a_sweep_searches() {
    let text = "const N = 1  class C { attribute x: 0..5000  machine { state A { when x < 5000 -> A { x = x + 1 } } } }
        object c: C  invariant i { c.x < N }";
    let points =
        utran::Loader::new("spec").sweep(text, &utran::Sweep::new().vary("N", "5000,5001"), Check::new()).unwrap();
    assert_eq!(Vec::from_iter(points.iter().map(|point| point.report.as_ref().unwrap().verdict())), [Violated, Holds]);
}

#[test]
fn an_environment_has_just_the_orders_that_it_names() {
    let spec = "signal a, b
        class C { machine { state S { on a -> A  on b -> B }  state A  state B { on a -> BA }  state BA } }
        object o: C
        environment { $ }
        reachable b_then_a { o in BA }";
    let variants = [
        ("send a to o  send b to o", Violated),
        ("send b to o  send a to o", Holds),
        ("any order { send a to o  send b to o }", Holds),
        ("one of { send a to o  send b to o }", Violated),
        ("repeat { settle  one of { send a to o  send b to o } }", Holds),
        ("send a to o } environment { send b to o", Holds),
        ("wait 1s  send a to o } environment { wait 2s..3s  send b to o", Violated),
        ("wait 2.5s  send a to o } environment { wait 2s..3s  send b to o", Holds),
    ];
    expect(spec, "reachable/b_then_a", &variants);
}

#[test]
fn random_arrivals_beat_a_timer_as_often_as_they_should() {
    let spec = "signal kick
        class C { machine { state S { after 1s -> Late  on kick -> Kicked }  state Late  state Kicked } }
        object o: C
        environment { repeat { wait exponential($)  send kick to o } }
        invariant in_time { not o in Late }";
    common::check(spec, "invariant/in_time", &[("1s", 1.0 / E), ("500ms", 1.0 / (E * E))]);
}

#[test]
fn a_full_mailbox_is_a_violation() {
    let spec = "signal a
        class C { machine { mailbox 2  state S { on a -> S } } }
        object o: C
        environment { $ }";
    let variants = [
        ("for i in 1..2 { send a to o }", Holds),
        ("for i in 1..3 { send a to o }", Violated),
        ("repeat { send a to o }", Violated),
        ("repeat { settle  send a to o }", Holds),
        ("repeat { wait 1ms  send a to o }", Holds),
    ];
    expect(spec, "mailbox/C", &variants);
}

const LAMP: &str = "signal press
    class Lamp { machine { state Off { on press -> On }  state On { on press -> Off } } }
    object lamp: Lamp";

#[test]
fn a_property_is_about_every_whole_run() {
    let once = format!("{LAMP}  environment {{ send press to lamp }}  property p {{ $ }}");
    let variants = [
        ("eventually lamp in On", Holds),
        ("eventually always lamp in On", Holds),
        ("lamp in Off until lamp in On", Holds),
        ("not (lamp in Off until lamp in On)", Violated),
        ("always eventually lamp in Off", Violated),
        ("always lamp in Off", Violated),
        ("lamp in On leads_to lamp in Off", Violated),
        ("lamp in Off leads_to lamp in On", Holds),
    ];
    expect(&once, "property/p", &variants);
    let for_ever =
        |pause| format!("{LAMP}  environment {{ repeat {{ {pause}  send press to lamp }} }}  property p {{ $ }}");
    let variants = [("forall l in Lamp: l in On leads_to l in Off", Holds), ("eventually always lamp in On", Violated)];
    ["settle", "wait 1s..2s"].iter().for_each(|pause| expect(&for_ever(pause), "property/p", &variants));
}

#[test]
fn fairness_leaves_out_runs_in_which_a_machine_is_passed_over() {
    let spec = |guard| {
        format!(
            "class Busy {{ attribute is_on: bool  machine {{ state S {{ -> S {{ is_on = not is_on }} }} }} }}
             class Shy {{ machine {{ state Waiting {{ when {guard} -> Done }}  state Done }} }}
             object busy: Busy  object shy: Shy
             property p $ {{ eventually shy in Done }}"
        )
    };
    let weak = "with weak fairness";
    let strong = "with strong fairness";
    expect(&spec("true"), "property/p", &[("", Violated), (weak, Holds), (strong, Holds)]);
    expect(&spec("busy.is_on"), "property/p", &[("", Violated), (weak, Violated), (strong, Holds)]);
    expect(&spec("false"), "property/p", &[(strong, Violated)]);
}

#[test]
fn runs_alone_decide_nothing_that_they_have_not_seen() {
    let text = format!(
        "{LAMP}  environment {{}}  property p {{ always lamp in Off }}
         reachable on {{ lamp in On }}  reachable off {{ lamp in Off }}"
    );
    let report = checked(&text, Check::new().runs(50));
    assert_eq!(
        ["property/p", "reachable/on", "reachable/off"].map(|id| verdict(&report, id)),
        [Undecided, Undecided, Holds]
    );
}

#[test]
#[ignore = "it is in `cargo xtask slow`"]
fn a_controller_acts_on_stale_data_unless_it_waits_for_the_commit() {
    let spec = fixture("stale-brake.utran").replace("COMMIT = 0", "COMMIT = $");
    expect(&spec, "freshness/Brake/speed", &[("0", Violated), ("1", Holds)]);
    let without_the_report = spec.replace("10ms..30ms", "1ms");
    expect(&without_the_report, "freshness/Brake/speed", &[("0", Holds)]);
}

#[test]
fn the_object_that_runs_a_job_hears_how_it_has_ended() {
    let spec = "transaction T { $ }
        class C { attribute runs: bool
          machine { state S { entry { if runs { run T } }  on T commits -> Committed  on T aborts -> Aborted }
                    state Committed  state Aborted } }
        object idle: C  object caller: C { runs = true }
        invariant left_alone { idle in S }
        property commits { eventually caller in Committed }
        property aborts { eventually caller in Aborted }";
    let commits = "begin  compute takes 2ms  commit";
    let aborts = "begin  abort";
    let expires = format!("deadline 1ms  on_deadline abort  {commits}");
    expect(spec, "property/commits", &[(commits, Holds), (aborts, Violated), (&expires, Violated)]);
    expect(spec, "property/aborts", &[(commits, Violated), (aborts, Holds), (&expires, Holds)]);
    expect(spec, "invariant/left_alone", &[(commits, Holds)]);
}

#[test]
fn a_job_that_finds_no_room_counts_as_aborted() {
    let spec = "transaction T { queue $  begin  compute takes 2ms  commit }
        class C { machine { state S { entry { run T  run T }  on T aborts -> Lost }  state Lost } }
        object o: C
        invariant served { not o in Lost }";
    expect(spec, "invariant/served", &[("0", Violated), ("1", Holds)]);
}

#[test]
fn the_exported_models_give_the_same_verdicts() {
    for (file, id) in
        [("train-doors.utran", "invariant/all_doors_closed"), ("stale-brake.utran", "freshness/Brake/speed")]
    {
        let spec = common::spec(file, "");
        let report = spec.check(Check::new().method(Method::Exhaustive)).unwrap();
        let xml = spec.compile(Target::Symbolic).unwrap().to_uppaal_xml().unwrap();
        let model = utran_smc::Model::from_xml("model.xml", xml).unwrap();
        let answers = model.query(&utran_smc::Queries::new(), Check::new()).unwrap();
        let ours = report.outcomes().iter().filter(|it| !it.id().starts_with("re")).map(|it| it.is_possible());
        let theirs =
            answers.answers().iter().filter(|it| !it.comment().starts_with("re")).map(|it| it.verdict() == Some(Holds));
        assert!(ours.zip(theirs).all(|(ours, theirs)| ours == Some(theirs)));
        assert_eq!(verdict(&report, id), Violated);
    }
    let text = format!("{LAMP}  property p {{ always lamp in Off }}");
    let xml = Spec::parse(&text).unwrap().compile(Target::Symbolic).unwrap().to_uppaal_xml().unwrap();
    assert!(!xml.contains("property/p"), "no query of UPPAAL's stands for it");
}
