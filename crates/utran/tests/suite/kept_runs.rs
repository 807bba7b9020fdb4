//! The text of a kept run, and what it does on a design that has been edited.

use utran::worst_case::{KeptRun, Replay};
use utran::{Check, Simulation, Spec};

use crate::common::{spec, utf_16};

const SPEC: &str = "data row[1..9]
    transaction T { period 10ms  deadline 5ms
      begin  write row[any]  choose { 9 => { compute takes 1ms..2ms }  1 => { delay 2ms..6ms } }  commit }";
const RUN: &str = "utran run 1
shows deadline/T
until 25ms

T: pick = 7
T: delay = 1..2: 3ms - 1 instant, longest
T: choose = 2
";

fn read(text: impl AsRef<[u8]>) -> Result<KeptRun, utran::Error> {
    KeptRun::from_bytes("t.run", text)
}

fn replay(spec: &str, run: &str) -> Replay {
    Spec::parse(spec).unwrap().replay(&[read(run).unwrap()]).unwrap().remove(0)
}

fn times_of_misses(replay: &Replay) -> Vec<f64> {
    replay.violations.iter().map(|account| account.time).collect()
}

#[test]
fn a_run_does_what_its_text_says() {
    assert_eq!(read(RUN).unwrap().to_string(), RUN);
    let timeline = Spec::parse(SPEC).unwrap().simulate(&Simulation::new().replay(read(RUN).unwrap())).unwrap();
    let commits = timeline.events.iter().filter(|event| event.kind == "commit");
    assert_eq!(Vec::from_iter(commits.take(3).map(|event| (event.time * 1e3).round())), [3.0, 13.0, 26.0]);
    assert!(timeline.events.iter().filter_map(|event| event.item.as_deref()).all(|item| item == "row[7]"));
    assert_eq!(times_of_misses(&replay(SPEC, RUN)), [0.025]);
    assert!(replay(SPEC, &RUN.replace("choose = 2", "choose = 1")).violations.is_empty());
}

#[test]
fn a_run_that_was_found_is_read_back_as_it_is() {
    let spec = spec("gains.utran", "");
    let report = spec.check(Check::new().max_runs(20)).unwrap();
    let runs = spec.keep(&report, &["deadline/Control", "age/Control/level"], Check::new()).unwrap();
    assert_eq!(Vec::from_iter(runs.iter().map(KeptRun::shows)), ["deadline/Control", "age/Control/level"]);
    assert!(runs.iter().all(|run| read(run.to_string()).unwrap() == *run));
    assert!(runs[0].to_string().lines().count() <= 12, "{}", runs[0]);
    // What is proved has no run, and what does not exist is a mistake.
    assert!(spec.keep(&report, &["deadline/Sample"], Check::new()).unwrap().is_empty());
    assert!(spec.keep(&report, &["deadline/Contrl"], Check::new()).unwrap_err().to_string().contains("Control"));
}

#[test]
fn a_run_that_an_editor_has_saved_is_the_same() {
    let loose = RUN.replace(" = ", "\t=  ").replace("\nuntil", " // the third job\n  until");
    let saved = [utf_16(RUN), format!("\u{feff}{RUN}").into(), RUN.replace('\n', "\r\n").into(), loose.into()];
    assert!(saved.iter().all(|bytes| read(bytes).unwrap() == read(RUN).unwrap()));
}

#[test]
fn a_run_follows_an_edit_of_the_design() {
    let longer = replay(&SPEC.replace("2ms..6ms", "2ms..9ms").replace("deadline 5ms", "deadline 4ms"), RUN);
    assert!(times_of_misses(&longer) == [0.024] && longer.misfits.is_empty());
    let mended = replay(&SPEC.replace("2ms..6ms", "2ms..5ms"), RUN);
    assert!(mended.applies && mended.violations.is_empty());
    let with_more = replay(&format!("transaction New {{ offset 7ms  begin compute takes 1ms commit }} {SPEC}"), RUN);
    assert_eq!(times_of_misses(&with_more), [0.025]);
}

#[test]
fn a_run_never_does_what_the_design_does_not_allow() {
    let wishful = replay(&SPEC.replace("2ms..6ms", "2ms..5ms"), &RUN.replace("longest", "8ms"));
    assert!(wishful.violations.is_empty());
    assert_eq!(wishful.misfits, ["`T: delay` cannot be 8ms, and is 5ms instead"]);

    assert_eq!(
        replay(SPEC, &RUN.replace("pick = 7", "pick = 77")).misfits,
        ["`T: pick` cannot be 77, and is 9 instead"]
    );
}

#[test]
fn a_run_that_may_test_nothing_any_more_says_so() {
    let edits = [
        ("delay 2ms..6ms", "compute takes 1ms", "the design has no `T: delay`"),
        ("delay 2ms..6ms", "delay 0..3ms delay 0..3ms", "and `T: delay #1 of 2` is taken for it"),
        ("deadline 5ms", "", "the design has no `deadline/T`"),
        ("period 10ms", "period 10ms  offset 1s", "`T` is not released in it"),
    ];
    for (before, after, misfit) in edits {
        let replay = replay(&SPEC.replace(before, after), RUN);
        assert!(!replay.applies && replay.misfits.iter().any(|it| it.contains(misfit)), "{replay:?}");
    }
    assert!(replay(SPEC, RUN).applies && replay(SPEC, &RUN.replace("deadline/T", "response/T")).applies);
}

#[test]
fn any_name_can_be_kept() {
    for name in ["a//b", "a///b", "a  b", " a", "shows x", "until", "a: b = c", "a #1 of 2"] {
        let text = format!("transaction \"{name}\" {{ deadline 9.99ms  begin compute takes 1ms..10ms commit }}");
        let spec = Spec::parse(&text).unwrap();
        let (report, id) = (spec.check(Check::new().max_runs(5)).unwrap(), format!("deadline/{name}"));
        let replay = replay(&text, &spec.keep(&report, &[&id], Check::new()).unwrap()[0].to_string());
        assert!(replay.applies && replay.shows == id && replay.violations.len() == 1, "{name}: {:?}", replay.misfits);
    }
}

#[test]
fn a_faulty_run_is_refused_at_its_line() {
    let faults = [
        ("run 1", "run 2", "format 2", 1),
        ("utran run 1", "system S", "no kept run", 1),
        ("until 25ms", "until soon", "`soon` is no value", 3),
        ("T: pick = 7", "T picks 7", "no line of a kept run", 5),
        ("T: choose", "T: pick", "`T: pick` twice", 7),
        ("1..2:", "2..1:", "no draws `2..1`", 6),
        ("1..2:", "1..4000000000:", "more than 2000000 draws", 6),
        ("longest", "longest, 9: 3ms", "follows the last value", 6),
    ];
    for (right, wrong, message, line) in faults {
        let error = read(RUN.replace(right, wrong)).unwrap_err().to_string();
        assert!(error.contains(message) && error.contains(&format!("t.run:{line}:")), "{error}");
    }
    let in_no_unit = read(RUN.replace("25ms", "25")).unwrap();
    assert!(Spec::parse(SPEC).unwrap().replay(&[in_no_unit]).unwrap_err().to_string().contains("no unit"));
}
