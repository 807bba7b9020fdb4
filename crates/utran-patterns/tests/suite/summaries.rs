//! What is derived and stated of each protocol.

use std::fs;

use utran_pattern_files::PROTOCOLS;
use utran_patterns::{Ceilings, Inheritance, Mechanism, Summary, Validation, Waiting};

use crate::common::{in_repository, load};

fn summary_of(text: &str) -> Summary {
    load(&[("mine", text)]).unwrap().library.protocol_named("mine").unwrap().summary
}

/// Returns a locking protocol with these parts, whose `settle_queues` ends with these statements.
fn locking(parts: &str, statements: &str) -> String {
    format!(
        "pattern concurrency_control() {{
           use lock_table()  {parts}
           shared {{ void settle_queues() {{ while (unsettled > 0) grant_in_order(take_unsettled()); {statements} }} }}
           use cc_manager()
         }}"
    )
}

#[test]
fn each_built_in_protocol_has_the_summary_that_the_manual_describes() {
    let library = load(&[]).unwrap().library;
    let rows = library.protocols().into_iter().map(|name| {
        let Summary {
            reads_lock, writes_lock, waiting, inheritance, ceilings, versions, validation, guarantees, ..
        } = library.protocol_named(name).unwrap().summary;
        let locks = [(reads_lock, 'r'), (writes_lock, 'w')].map(|(locks, letter)| if locks { letter } else { '-' });
        let locks = String::from_iter(locks);
        let victims = guarantees.unwrap().victims;
        format!("{name} {locks} {waiting:?} {victims:?} {inheritance:?} {ceilings:?} {versions:?} {validation:?}")
    });
    let expected = [
        "immediate_ceiling rw Always Waiters None RaiseHolders InPlace None",
        "multiversion -w Always Waiters None None LatestCommitted None",
        "no_wait rw Never Waiters None None InPlace None",
        "none -- Never Nobody None None InPlace None",
        "optimistic -- Never Anyone None None LatestCommitted AbortsReaders",
        "priority_ceiling rw Always Waiters Always BlockRequests InPlace None",
        "priority_inheritance rw Always Waiters Always None InPlace None",
        "serializable_snapshot -- Never Anyone None None Snapshot Pivots",
        "snapshot -- Never Anyone None None Snapshot FirstCommitterWins",
        "two_phase_locking rw Always Waiters None None InPlace None",
        "two_phase_locking_hp rw ForUrgent Anyone InRecovery None InPlace None",
        "wait_die rw ForYounger Waiters None None InPlace None",
        "wound_wait rw ForOlder Anyone None None InPlace None",
        "innodb -w Unknown Anyone None None Snapshot None",
        "postgresql -w Unknown Anyone None None Snapshot Unknown",
        "single_writer -w Always Nobody None None Snapshot None",
        "sqlite -- Never Anyone None None Snapshot None",
        "sqlite_wal -- Never Anyone None None Snapshot None",
        "mixed_locking rw Always Waiters Unknown ByRequest InPlace None",
    ];
    assert_eq!(Vec::from_iter(rows), expected);
}

#[test]
fn a_renamed_copy_has_the_summary_of_the_original() {
    for file in PROTOCOLS {
        let library = load(&[("mine", file.text)]).unwrap().library;
        let [copy, original] = ["mine", file.name].map(|name| library.protocol_named(name).unwrap());
        assert_eq!(copy.summary, original.summary, "{}", file.name);
        assert_eq!((copy.is_own, original.is_own, copy.alters_library), (true, false, false));
        assert_eq!(copy.uses("seniority"), ["wait_die", "wound_wait"].contains(&file.name));
    }
}

#[test]
fn each_mechanism_has_exactly_one_built_in_protocol() {
    let library = load(&[("a_copy", PROTOCOLS[1].text)]).unwrap().library;
    for (mechanism, name) in [
        (Mechanism::PlainLocking, "two_phase_locking"),
        (Mechanism::PriorityInheritance, "priority_inheritance"),
        (Mechanism::HighPriority, "two_phase_locking_hp"),
        (Mechanism::CommittedReads, "multiversion"),
        (Mechanism::Snapshots, "snapshot"),
        (Mechanism::SerializableSnapshots, "serializable_snapshot"),
    ] {
        let having = PROTOCOLS.iter().filter(|file| library.protocol_named(file.name).unwrap().summary.has(mechanism));
        assert_eq!(Vec::from_iter(having.map(|file| file.name)), [name]);
        assert_eq!(library.protocol_with(mechanism).unwrap().name, name);
    }
}

#[test]
fn a_design_has_the_protocol_that_it_chooses_or_else_plain_locking() {
    let mut loaded = load(&[]).unwrap();
    for (database, name) in [("", "two_phase_locking"), ("database { concurrency snapshot }", "snapshot")] {
        let graph = loaded.graph(&format!("{database} transaction T {{ begin commit }}"));
        assert_eq!(loaded.library.protocol(&graph).name, name);
    }
}

#[test]
fn what_is_neither_stated_nor_derivable_is_unknown() {
    assert!(summary_of(&locking("", "")).has(Mechanism::PlainLocking));
    assert_eq!(summary_of(&locking("", "abort_job(client, CONFLICT);")).waiting, Waiting::Unknown);
    assert_eq!(summary_of(&locking("use ceilings()", "")).ceilings, Ceilings::Unknown);
    for (parts, statements, inheritance) in [
        ("use inheritance(true)", "inherit_urgencies();", Inheritance::Always),
        ("use inheritance(true)", "", Inheritance::None),
        ("use inheritance(EDF)", "inherit_urgencies();", Inheritance::Unknown),
        ("if EDF { use inheritance(true) }", "inherit_urgencies();", Inheritance::Unknown),
        ("use inheritance(true)", "inherit_urgencies(); urgency[client] = 0;", Inheritance::Unknown),
        ("", "urgency[client]++;", Inheritance::Unknown),
    ] {
        assert_eq!(summary_of(&locking(parts, statements)).inheritance, inheritance, "{parts} {statements}");
    }
    let validating = "option PRIVATE_WRITES = true  pattern validation() { use validate(NO_ITEM) }";
    assert_eq!(summary_of(&(locking("", "") + validating)).validation, Validation::Unknown);
}

#[test]
fn a_protocol_that_states_nothing_has_what_its_parts_show() {
    let summary = summary_of(&fs::read_to_string(in_repository("fixtures/patterns/wait_50.pattern")).unwrap());
    assert_eq!((summary.locks(), summary.validation, summary.guarantees), (false, Validation::AbortsReaders, None));
}

#[test]
fn a_statement_must_fit_its_protocol() {
    let unlocked =
        "option READS_LOCK = false  option WRITES_LOCK = false  pattern concurrency_control() { use abort_relay() }";
    for (text, problem) in [
        (format!("{unlocked} waits for older"), "does not lock"),
        (format!("{unlocked} ceilings raise holders"), "does not use `ceilings()`"),
        (format!("{unlocked} validates pivots"), "does not use `first_committer_wins()`"),
        (locking("", "") + "waits never  waits never", "one each of"),
        (locking("", "") + "waits for ever", "`for older`"),
        ("waits never".into(), "only a protocol"),
    ] {
        let message = load(&[("mine", &text)]).err().unwrap();
        assert!(message.contains(problem), "{text}: {message}");
    }
}

#[test]
fn no_proof_rests_on_a_summary_once_a_part_is_replaced() {
    let library = load(&[("mine", "replace pattern compute(TIME) {}")]).unwrap().library;
    assert!(library.protocol_named("no_wait").unwrap().counting().unwrap_err().contains("is replaced"));
}
