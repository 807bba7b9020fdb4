//! Verdicts on a broadcast protocol, with their evidence.

use serde_json::{Map, Value, json};
use utran::Verdict as Plain;
use utran_cover::{Algorithm, Goal, Invariant, Proof, Run, System, Vector, Verdict};

use crate::columns::Align::Left;
use crate::columns::{BOLD, lined_up, plain};
use crate::number::counted;
use crate::terminal::verdict_cell;
use crate::{Document, verdict_word};

/// Formats the verdicts on a broadcast protocol as a table, followed by their runs, with ANSI styles.
pub fn table(name: &str, system: &System, algorithm: Algorithm, verdicts: &[(&Goal, Verdict)]) -> String {
    let row = |(goal, verdict): &(&Goal, Verdict)| {
        let evidence = match verdict {
            Verdict::Holds(Proof { basis: Some(basis), invariants }) => {
                format!(
                    "checked by a basis of {} and {}",
                    counted(basis.len() as u64, "vector"),
                    counted(invariants.len() as u64, "invariant")
                )
            }
            Verdict::Holds(_) => "its basis is too large to write out and check again".into(),
            Verdict::Violated(run) => match run.processes(system) {
                0 => format!("in {}", counted(run.steps.len() as u64, "step")),
                1 => "with 1 process".into(),
                processes => format!("with {processes} processes"),
            },
            Verdict::Undecided(doubt) => doubt.to_string(),
        };
        [plain(&goal.name), verdict_cell(Some(plain_verdict(verdict))), plain(evidence)]
    };
    let table = lined_up([("property", Left), ("verdict", Left), ("", Left)], verdicts.iter().map(row));
    let runs = verdicts.iter().filter_map(|(goal, verdict)| match verdict {
        Verdict::Violated(run) => Some(format!("\n{BOLD}{}{BOLD:#}\n{}", goal.name, steps(system, run))),
        _ => None,
    });
    let by = if matches!(algorithm, Algorithm::Backward { .. }) { "a backward search" } else { "decision diagrams" };
    format!("{BOLD}{name}{BOLD:#}: any number of processes, by {by}\n\n{table}{}", String::from_iter(runs))
}

fn steps(system: &System, Run { start, steps }: &Run) -> String {
    let show = |vector: &Vector| {
        // Without shared variables their one state says nothing.
        let is_shown = |it: &&(u32, u32)| !system.is_shared(it.0) || system.is_shared(1);
        let each = vector.iter().filter(is_shown).map(|&(state, count)| match &system.states[state as usize].name {
            name if count == 1 => name.clone(),
            name => format!("{count} × {name}"),
        });
        Vec::from_iter(each).join(", ")
    };
    let steps = steps
        .iter()
        .zip(1..)
        .map(|((rule, after), nth)| [plain(format!("{nth:>2} {}", system.rules[*rule].name)), plain(show(after))]);
    lined_up(
        [("   step", Left), ("afterwards", Left)],
        [[plain("   at first"), plain(show(start))]].into_iter().chain(steps),
    )
}

pub fn json<'a>(
    document: Document<'a>,
    system: &System,
    algorithm: Algorithm,
    verdicts: &[(&Goal, Verdict)],
) -> Document<'a> {
    let counts = |vector: &Vector| {
        Map::from_iter(vector.iter().map(|&(state, count)| (system.states[state as usize].name.clone(), count.into())))
    };
    let result = |(goal, verdict): &(&Goal, Verdict)| {
        let evidence = match verdict {
            Verdict::Holds(Proof { basis, invariants }) => {
                let invariant =
                    |Invariant { weights, bound }: &Invariant| json!({ "weights": counts(weights), "bound": bound });
                let basis = basis.as_ref().map(|basis| Vec::from_iter(basis.iter().map(counts)));
                vec![("basis", basis.into()), ("invariants", invariants.iter().map(invariant).collect())]
            }
            Verdict::Violated(run @ Run { start, steps }) => {
                let name = |rule: &usize| &*system.rules[*rule].name;
                let steps = steps.iter().map(|(rule, after)| json!({ "rule": name(rule), "after": counts(after) }));
                let trace = json!({ "initial": counts(start), "steps": Vec::from_iter(steps) });
                vec![("processes", run.processes(system).into()), ("trace", trace)]
            }
            Verdict::Undecided(doubt) => vec![("remark", doubt.to_string().into())],
        };
        let algorithm = if matches!(algorithm, Algorithm::Backward { .. }) { "backward" } else { "bdd" };
        let always = [
            ("id", &*goal.name),
            ("verdict", verdict_word(plain_verdict(verdict))),
            ("method", "parameterized"),
            ("algorithm", algorithm),
        ];
        always.into_iter().map(|(field, text)| (field, Value::from(text))).chain(evidence).collect::<Value>()
    };
    document.with("results", verdicts.iter().map(result).collect::<Value>())
}

pub fn plain_verdict(verdict: &Verdict) -> Plain {
    match verdict {
        Verdict::Holds(_) => Plain::Holds,
        Verdict::Violated(_) => Plain::Violated,
        Verdict::Undecided(_) => Plain::Undecided,
    }
}
