//! Asks UPPAAL's own `verifyta` the stored queries of an export.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use roxmltree::{Document, Node, ParsingOptions};

use crate::read_back::Answer;

pub fn ask(verifyta: &Path, xml: &str, ids: &[&str], runs: u64) -> Result<Vec<Answer>> {
    let folder = tempfile::tempdir()?;
    let [model, queries] = ["model.xml", "queries.q"].map(|name| folder.path().join(name));
    fs::write(&model, xml)?;
    fs::write(&queries, formulas(xml, ids, runs)?)?;
    let output = Command::new(verifyta).arg(model).arg(queries).output();
    let output = output.with_context(|| format!("cannot run `{}`", verifyta.display()))?;
    ensure!(output.status.success(), "verifyta has failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    let printed = String::from_utf8_lossy(&output.stdout);
    let answers = printed.split("Verifying formula").skip(1).map(answer).collect::<Result<Vec<_>>>()?;
    ensure!(answers.len() == ids.len(), "verifyta has answered {} of {} queries", answers.len(), ids.len());
    Ok(answers)
}

/// Returns the stored formulas with these comments, one to a line. Each statistical one asks for this many runs.
fn formulas(xml: &str, ids: &[&str], runs: u64) -> Result<String> {
    let document = Document::parse_with_options(xml, ParsingOptions { allow_dtd: true, ..Default::default() })?;
    let formula = |id: &&str| {
        let is_its_comment = |node: &Node| node.has_tag_name("comment") && node.text() == Some(id);
        let comment = document.descendants().find(is_its_comment);
        let formula = comment.and_then(|it| it.prev_sibling_element()?.text()).context("no query has this comment")?;
        let counted = formula.starts_with("Pr[").then(|| formula.replacen(']', &format!("; {runs}]"), 1));
        Ok(counted.unwrap_or_else(|| formula.into()) + "\n")
    };
    ids.iter().map(formula).collect()
}

/// Reads what is printed for one formula. UPPAAL 5 counts the runs that have the event. UPPAAL 4.1 gives only an
/// interval, which starts at 0 or ends at 1 just if no run has it or all do.
fn answer(printed: &str) -> Result<Answer> {
    if let Some((before, after)) = printed.split_once(" runs) Pr(") {
        let counts = before.rsplit('(').next().and_then(|counts| counts.split_once('/'));
        let ends = after.split(['[', ']']).nth(1).and_then(|ends| ends.split_once(',')).context("no interval")?;
        return Ok(Answer::Share(match (counts, ends.0.parse::<f64>()?, ends.1.parse::<f64>()?) {
            (Some((count, runs)), ..) => count.parse::<f64>()? / runs.parse::<f64>()?,
            (None, 0.0, _) => 0.0,
            (None, _, 1.0) => 1.0,
            (None, low, high) => low.midpoint(high),
        }));
    }
    Ok(match () {
        () if printed.contains("Formula MAY be satisfied") => Answer::MaybeReached,
        () if printed.contains("Formula is NOT satisfied") => Answer::NotReached,
        () if printed.contains("Formula is satisfied") => Answer::Reached,
        () => bail!("verifyta's answer is not understood: {}", printed.trim()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answers_of_both_versions_are_read() {
        let satisfied = " 1 at queries.q:1\n -- Formula is satisfied.\n";
        for (printed, expected) in [
            ("", Answer::Reached),
            ("(18/72 runs) Pr(<> ...) in [0.155,0.366] (95% CI)", Answer::Share(0.25)),
            ("(7598 runs) Pr(<> ...) in [0,0.000999882]\nwith confidence 0.95.", Answer::Share(0.0)),
            ("(400 runs) Pr(<> ...) in [0.25,0.75]\nwith confidence 0.95.", Answer::Share(0.5)),
        ] {
            assert_eq!(answer(&format!("{satisfied}{printed}")).unwrap(), expected);
        }
        assert_eq!(answer(" -- Formula is NOT satisfied.").unwrap(), Answer::NotReached);
        assert_eq!(answer(" -- Formula MAY be satisfied.").unwrap(), Answer::MaybeReached);
        assert!(answer(" -- Out of memory.").is_err());
    }
}
