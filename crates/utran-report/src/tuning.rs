//! What a search and the slacks have found.

use utran::Verdict;
use utran::tune::{Holding, Probe, Search, Slack, Slacks};

use crate::columns::Align::{Left, Right};
use crate::columns::{BOLD, lined_up, plain};
use crate::number::{given_percent, grouped, percent};
use crate::terminal::verdict_cell;

/// Formats the result of a search for a parameter's value, with ANSI styles.
pub fn search(search @ Search { name, step, probes, confidence, .. }: &Search) -> String {
    let row = |probe: &Probe| {
        [
            plain(&probe.value.text),
            verdict_cell(Some(probe.verdict)),
            plain(if probe.runs > 0 { grouped(probe.runs) } else { String::new() }),
            plain(listed(&probe.because)),
        ]
    };
    let table =
        lined_up([(name.as_str(), Right), ("verdict", Left), ("runs", Right), ("", Left)], probes.iter().map(row));
    let high =
        probes.iter().filter(|probe| probe.verdict == Verdict::Holds).filter_map(|probe| probe.bound).reduce(f64::max);
    let is_undecided = probes.iter().any(|probe| probe.verdict == Verdict::Undecided);
    format!(
        "{table}\n{BOLD}{}{BOLD:#}\n{}The step is {}, and the confidence of the whole search {}.\n{}",
        answer(search, if is_undecided { "is shown to meet" } else { "meets" }),
        if is_undecided {
            "The undecided values may meet them too; `check` with one of them says what is known, and what to do.\n"
        } else {
            ""
        },
        step.text,
        given_percent(*confidence),
        bound(high),
    )
}

fn answer(Search { name, holding, probes, is_monotonic, .. }: &Search, meets: &str) -> String {
    let [first, last] = [probes.first(), probes.last()].map(|probe| probe.map(|probe| &probe.value));
    match &holding[..] {
        [] => format!("No value of {name} that was tried {meets} the requirements."),
        [Holding { from, to, .. }] if (Some(from), Some(to)) == (first, last) => {
            format!("Every value of {name} that was tried {meets} the requirements.")
        }
        [Holding { from, to, .. }] if Some(to) == last => {
            format!("Of those tried, the smallest {name} that {meets} the requirements is {}.", from.text)
        }
        [Holding { from, to, .. }] if Some(from) == first => {
            format!("Of those tried, the largest {name} that {meets} the requirements is {}.", to.text)
        }
        several => {
            let ranges = several.iter().map(|Holding { from, to, .. }| format!("from {} to {}", from.text, to.text));
            let caution = if *is_monotonic {
                ""
            } else {
                " That is not monotonic, so there may be more gaps between the values that were tried."
            };
            format!("{name} {meets} the requirements {}.{caution}", Vec::from_iter(ranges).join(", and "))
        }
    }
}

/// Formats the slack of each actor, with ANSI styles.
pub fn slacks(Slacks { actors, confidence, bound: high, .. }: &Slacks) -> String {
    let change = |factor: f64| format!("{:+.0}%", (factor - 1.0) * 100.0);
    let rows = actors.iter().map(|slack @ Slack { actor, factor, violated_at, limited_by, .. }| {
        let shown = match (*factor, slack.is_undecided()) {
            (None, true) => "undecided".into(),
            (None, false) => "no change helps".into(),
            (Some(factor), false) if !limited_by.is_empty() => change(factor),
            (Some(factor), _) => format!("{} or more", change(factor)),
        };
        let failing =
            violated_at.filter(|_| slack.is_undecided()).map(|factor| format!("violated at {}", change(factor)));
        [plain(actor), plain(shown), plain(listed(limited_by)), plain(failing.unwrap_or_default())]
    });
    format!(
        "{}\nSlack is how much one actor's CPU times could grow, in the spec as it stands, with everything holding.\n\
         It is the largest growth that was checked, and not every smaller one need have been.\n\
         {}The confidence of all these figures together is {}.\n{}",
        lined_up([("actor", Left), ("slack", Right), ("limited by", Left), ("", Left)], rows),
        if actors.iter().any(Slack::is_undecided) {
            "Some values are undecided; `--method exhaustive` searches for longer, and `--method statistical` goes by runs.\n"
        } else {
            ""
        },
        given_percent(*confidence),
        bound(*high),
    )
}

fn bound(high: Option<f64>) -> String {
    let sentence = |high| match high {
        0.0 => "Where it holds, an event with no `require` cannot happen.\n".into(),
        _ => format!(
            "Where it holds, an event with no `require` has a probability of at most {}.\n",
            percent(high, f64::ceil)
        ),
    };
    high.map(sentence).unwrap_or_default()
}

fn listed(ids: &[String]) -> String {
    let more = ids.len().checked_sub(4).map(|more| format!(" and {} more", more + 1));
    ids[..ids.len().min(3)].join(", ") + &more.unwrap_or_default()
}
