//! Writes the conflicts of a run as an SQL script for several connections.
//!
//! The script keeps the order of the run's statements, and none of its times. Each attempt has a connection, and writes
//! that connection's number, so what a read returns says whose version it sees.

mod dialect;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use utran_graph::{AccessKind, Cause, Columns, DataId, Item, Part, ReadLocks};
use utran_patterns::TraceEvent;

use self::dialect::{Writer, on_one_line};
use crate::history::{Entry, History};

/// A run with more attempts than this in its cast gets no script.
const MAX_CONNECTIONS: usize = 32;

/// One statement of one connection.
struct Statement {
    connection: usize,
    /// The position of the entry at which it is issued.
    issued: usize,
    command: Command,
    waits: bool,
    fails: bool,
}

enum Command {
    Begin,
    Commit,
    Rollback,
    Access {
        kind: AccessKind,
        columns: Columns,
        /// The row, or for a scan one of its table.
        item: Item,
        /// The entries at which it has read its rows.
        reads: Vec<usize>,
    },
}

/// Returns the script for these attempts, if there are any and the protocol is that of a database with SQL.
pub fn script(history: &History, cast: &[usize], title: &str) -> Option<String> {
    let dialect = history.legend.protocol.summary.dialect?;
    let cast = Vec::from_iter(BTreeSet::from_iter(cast.iter().copied()));
    if !(1..=MAX_CONNECTIONS).contains(&cast.len()) {
        return None;
    }
    let writer = Writer { dialect, graph: history.graph };
    let mut statements = Vec::from_iter((1..).zip(&cast).flat_map(|(number, it)| statements(history, *it, number)));
    statements.sort_by_key(|statement| statement.issued);

    let mut text = format!("-- {}\n--\n", on_one_line(title));
    for (number, attempt) in (1..).zip(&cast) {
        _ = writeln!(text, "-- Connection {number} is {}.", on_one_line(&history.attempt_name(*attempt)));
    }
    text += &writer.instructions();
    let rows = first_uses(&statements);
    for data in BTreeSet::<DataId>::from_iter(rows.keys().map(|item| item.data)) {
        let present = rows.iter().filter(|(item, kind)| item.data == data && **kind != AccessKind::Insert);
        writer.table(data, present.map(|(item, _)| *item)).iter().for_each(|sql| _ = writeln!(text, "/* 0 */ {sql}"));
    }
    text += "\n";
    for statement @ Statement { connection, command, .. } in &statements {
        let sql = match command {
            Command::Begin => {
                let transaction = history.transaction_of(&history.attempts[cast[connection - 1]])?;
                writer.begin(transaction, history.legend.protocol.summary.level_of(transaction))
            }
            Command::Commit => "COMMIT;".into(),
            Command::Rollback => "ROLLBACK;".into(),
            Command::Access { kind, columns, item, reads } => {
                let scanned = Vec::from_iter(reads.iter().filter_map(|entry| history.entries[*entry].item));
                let ends = scanned.first().zip(scanned.last()).map_or([*item; 2], |(first, last)| [*first, *last]);
                writer.access(*kind, *columns, ends, *connection)
            }
        };
        _ = writeln!(text, "/* {connection} */ {sql}{}", remark(history, &cast, statement, &rows));
    }
    Some(text)
}

/// Lists the statements of one attempt. One that locks, or takes a snapshot, is issued when its step starts, and any
/// other when its step takes effect.
fn statements(history: &History, attempt: usize, connection: usize) -> Vec<Statement> {
    let summary = &history.legend.protocol.summary;
    let reads_lock = history.transaction_of(&history.attempts[attempt]).is_some_and(|transaction| {
        summary.locks_database || summary.treatment(transaction).read_locks != ReadLocks::None
    });
    let mut statements = Vec::<Statement>::new();
    let (mut is_under_way, mut is_fixed) = (false, false);
    for (issued, Entry { event, item, operation, .. }) in
        history.entries.iter().enumerate().filter(|(_, it)| it.attempt == Some(attempt))
    {
        let has_only_begun = statements.len() == 1;
        let mut issue =
            |command| statements.push(Statement { connection, issued, command, waits: false, fails: false });
        match (event, item.zip(*operation)) {
            (TraceEvent::Begins, _) => issue(Command::Begin),
            (TraceEvent::Addresses, Some((item, (kind, columns)))) => {
                issue(Command::Access { kind, columns, item, reads: Vec::new() });
                (is_under_way, is_fixed) = (true, reads_lock || kind.is_exclusive());
            }
            // Only a commit waits outside a step on data.
            (TraceEvent::IsBlocked, _) if operation.is_none() && !has_only_begun && !is_under_way => {
                statements.push(Statement { connection, issued, command: Command::Commit, waits: true, fails: false });
                is_under_way = true;
            }
            (TraceEvent::Commits, _) if !is_under_way || has_only_begun => issue(Command::Commit),
            (TraceEvent::Aborts, _) => {
                let is_conflict = matches!(history.attempts[attempt].abort, Some((Cause::Conflict, _)));
                if is_conflict && !is_under_way {
                    issue(Command::Commit);
                }
                statements.last_mut().into_iter().for_each(|last| last.fails = is_conflict);
                statements.push(Statement {
                    connection,
                    issued,
                    command: Command::Rollback,
                    waits: false,
                    fails: false,
                });
                break;
            }
            _ => {}
        }
        let Some(last) = statements.last_mut() else { continue };
        match (event, &mut last.command) {
            (TraceEvent::IsBlocked, _) => (last.waits, is_under_way) = (true, true),
            (TraceEvent::TakesSnapshot, Command::Begin) => is_under_way = false,
            (TraceEvent::TakesSnapshot, _) => is_fixed = true,
            (TraceEvent::Reads, Command::Access { reads, .. }) => {
                last.issued = if is_fixed { last.issued } else { issued };
                reads.push(issued);
                is_under_way = false;
            }
            (TraceEvent::Writes, _) => is_under_way = false,
            _ => {}
        }
    }
    statements
}

/// Lists each row that a statement names, with the kind of the first statement that changes or finds it.
fn first_uses(statements: &[Statement]) -> BTreeMap<Item, AccessKind> {
    let mut rows = BTreeMap::new();
    for statement in statements {
        if let Command::Access { kind, item, .. } = statement.command {
            let first = rows.entry(item).or_insert(kind);
            if *first == AccessKind::Scan {
                *first = kind;
            }
        }
    }
    rows
}

/// Says what to expect of a statement, as a comment.
fn remark(history: &History, cast: &[usize], statement: &Statement, rows: &BTreeMap<Item, AccessKind>) -> String {
    let attempt = &history.attempts[cast[statement.connection - 1]];
    let writer = |version: Option<usize>| {
        cast.iter().position(|it| Some(*it) == version.map(|seen| history.versions[seen].writer)).map_or(0, |it| it + 1)
    };
    let mut clauses = Vec::from_iter(statement.waits.then(|| "waits".to_owned()));
    if let Command::Access { kind, reads, .. } = &statement.command {
        let own = attempt.reads.iter().filter(|read| reads.contains(&read.entry) && rows.contains_key(&read.item));
        let is_shown = |part| matches!(part, Part::Value(_)) && *kind != AccessKind::Update;
        let seen = own.filter(|read| is_shown(history.part(read.cell())));
        let seen = seen.map(|read| match (writer(read.version), read.version) {
            (0, _) if rows[&read.item] == AccessKind::Insert => format!("no {}", history.item_name(read.item)),
            (_, Some(version))
                if history.entries[history.versions[version].entry]
                    .operation
                    .is_some_and(|it| it.0 == AccessKind::Delete) =>
            {
                format!("no {}", history.item_name(read.item))
            }
            (number, _) => format!("{} = {number}", history.cell_name(read.cell())),
        });
        let mut seen = Vec::from_iter(seen);
        seen.dedup();
        clauses.extend((!seen.is_empty()).then(|| format!("sees {}", seen.join("; "))));
    }
    clauses.extend(statement.fails.then(|| "fails".to_owned()));
    if clauses.is_empty() { String::new() } else { format!(" -- {}", on_one_line(&clauses.join(", and "))) }
}
