//! What a search and the slacks have found.

use utran::Verdict;
use utran::tune::{Holding, Search, Slack, Slacks};

use crate::columns::Align::{Left, Right};
use crate::columns::{BOLD, lined_up, plain};
use crate::number::{given_percent, grouped, percent};
use crate::terminal::verdict_cell;

const MOST_PERCENT: u32 = 1_000;

/// With ANSI styles.
pub fn search(search @ Search { name, step, holding, probes, confidence, .. }: &Search) -> String {
    let rows = probes.iter().map(|probe| {
        [
            plain(&probe.value),
            verdict_cell(Some(probe.verdict)),
            plain(grouped(probe.runs)),
            plain(listed(&probe.because)),
        ]
    });
    let table = lined_up([(name.as_str(), Right), ("verdict", Left), ("runs", Right), ("", Left)], rows);
    let [first, last] = [probes.first(), probes.last()].map(|probe| probe.map_or("", |probe| &probe.value));
    let answer = match &holding[..] {
        [] => format!("No value of {name} that was tried meets the requirements."),
        [Holding { from, to, .. }] if (from.as_str(), to.as_str()) == (first, last) => {
            format!("Every value of {name} that was tried meets the requirements.")
        }
        [Holding { from, to, .. }] if to == last => {
            format!("The smallest {name} that meets the requirements is {from}.")
        }
        [Holding { from, to, .. }] if from == first => {
            format!("The largest {name} that meets the requirements is {to}.")
        }
        several => {
            let ranges = Vec::from_iter(several.iter().map(|Holding { from, to, .. }| format!("from {from} to {to}")))
                .join(", and ");
            let caution = if search.is_monotonic {
                ""
            } else {
                " That is not monotonic, so there may be more gaps between the values that were tried."
            };
            format!("The requirements are met with {name} {ranges}.{caution}")
        }
    };
    let bound =
        probes.iter().filter(|probe| probe.verdict == Verdict::Holds).filter_map(|probe| probe.bound).reduce(f64::max);
    let bound = bound.map(|high| {
        format!(
            "Where it holds, an event with no `require` has a probability of at most {}.\n",
            percent(high, f64::ceil)
        )
    });
    let is_undecided = probes.iter().any(|probe| probe.verdict == Verdict::Undecided);
    format!(
        "{table}\n{BOLD}{answer}{BOLD:#}\nThe step is {step}, and the confidence of the whole search {}.\n{}{}",
        given_percent(*confidence),
        bound.unwrap_or_default(),
        if is_undecided {
            "The true threshold lies among the undecided values; more --runs narrow them down.\n"
        } else {
            ""
        }
    )
}

/// With ANSI styles.
pub fn slacks(Slacks { actors, confidence, .. }: &Slacks) -> String {
    let rows = actors.iter().map(|Slack { actor, percent, limited_by, .. }| {
        let change = match *percent {
            None => "no change helps".into(),
            Some(MOST_PERCENT) => format!("+{}% or more", MOST_PERCENT - 100),
            Some(percent) => format!("{:+}%", i64::from(percent) - 100),
        };
        [plain(actor), plain(change), plain(listed(limited_by))]
    });
    format!(
        "{}\nSlack is how much one actor's CPU times could grow, in the spec as it stands, with everything holding.\n\
         The confidence of all these figures together is {}.\n",
        lined_up([("actor", Left), ("slack", Right), ("limited by", Left)], rows),
        given_percent(*confidence)
    )
}

fn listed(ids: &[String]) -> String {
    let more = ids.len().checked_sub(4).map(|more| format!(" and {} more", more + 1));
    ids[..ids.len().min(3)].join(", ") + &more.unwrap_or_default()
}
