//! Every attribute in the table of keywords is parsed, formatted and placed as its row says.

use utran_graph::keywords::{Attribute, Clause, Keyword, Place, RoutineAttribute, StepKeyword, ValueKind};

use crate::common::{format, load};

fn statement(attribute: impl Attribute) -> String {
    let value = match attribute.value() {
        ValueKind::Flag => return attribute.word().into(),
        ValueKind::Columns => "a, b",
        ValueKind::Integer | ValueKind::Time | ValueKind::Duration => "1",
        ValueKind::CpuTime => "takes 1",
        ValueKind::Word(words) if attribute.word() == "on_overrun" => {
            return format!("budget 1  on_overrun {}", words[0]);
        }
        ValueKind::Word(words) => words[0],
        ValueKind::Protocol => "none",
        ValueKind::Percent | ValueKind::Requirement => "90%",
        ValueKind::Tolerance => return format!("deadline 1 {} 1 of 2 jobs", attribute.word()),
        ValueKind::Modes => "up",
        ValueKind::Partition => "P",
        ValueKind::Transaction => "Other",
        ValueKind::Device => return format!("waits 1 {} disk", attribute.word()),
        ValueKind::Commits => "Other commits",
        ValueKind::Items => "x",
        ValueKind::Recovery => "rollback",
        ValueKind::Consistency => "x, y within 1",
    };
    format!("{} {value}", attribute.word())
}

#[track_caller]
fn is_misplaced(routines: &str) -> bool {
    let text = format!("modes up  device disk  data x  data y  transaction Other {{ begin commit }}  {routines}\n");
    assert_eq!(
        format(&text).unwrap().split_whitespace().collect::<Vec<_>>(),
        text.split_whitespace().collect::<Vec<_>>()
    );
    load(&text).is_err_and(|error| error.diagnostics().iter().any(|found| found.code() == "misplaced"))
}

#[test]
fn an_attribute_of_a_routine_is_accepted_only_in_its_places() {
    let compensated = "compensation C { $ begin commit }  transaction T { on_abort compensate C";
    let places = [
        (Place::LoneTransaction, "transaction T { $ begin commit }".into()),
        (Place::Sequence, "sequence S { $ run T }  transaction T { begin commit }".into()),
        (Place::Member, "sequence S { run T }  transaction T { $ begin commit }".into()),
        (Place::ImmediateCompensation, format!("{compensated} begin commit }}")),
        (Place::DeferredCompensation, format!("{compensated} deferred begin commit }}")),
    ];
    for &attribute in RoutineAttribute::ALL {
        for (place, spec) in &places {
            let spec = spec.replace('$', &statement(attribute));
            assert_eq!(is_misplaced(&spec), !attribute.places().contains(place), "{spec}");
        }
    }
}

#[test]
fn a_clause_is_accepted_only_after_its_steps() {
    use StepKeyword::{Abort, Begin, Commit, Compute, Delete, Insert, Read, Scan, Update, Write};
    let accesses = [Read, Write, Update, Scan, Insert, Delete].map(|step| (step, "x"));
    for &clause in Clause::ALL {
        for (step, item) in [Begin, Compute, Commit, Abort].map(|step| (step, "")).into_iter().chain(accesses) {
            let spec = format!("transaction T {{ {} {item} {} }}", step.word(), statement(clause));
            assert_eq!(is_misplaced(&spec), !clause.places().contains(&Place::Step(step)), "{spec}");
        }
    }
}

#[test]
fn a_setting_that_takes_words_lists_them() {
    assert_eq!(utran_syntax::words_of("preemption", &[]), Some(&["between_operations", "full"][..]));
    assert_eq!(utran_syntax::words_of("concurrency", &["own"]), Some(&["own"][..]));
    assert_eq!(utran_syntax::words_of("cpus", &[]), None);
}
