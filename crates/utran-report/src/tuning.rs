//! What the searches for a value, for slack and for priorities have found.

use utran::Verdict;
use utran::bounds::BoundKind;
use utran::tune::{Holding, Priorities, Priority, Probe, Search, Slack, Slacks};

use crate::columns::Align::{Left, Right};
use crate::columns::{BOLD, Cell, lined_up, plain};
use crate::number::{given_percent, grouped, percent, time};
use crate::terminal::verdict_cell;

/// Formats the result of a search for a parameter's value, with ANSI styles.
pub fn search(search @ Search { name, step, probes, confidence, .. }: &Search) -> String {
    let row = |probe: &Probe| {
        [
            plain(&probe.value.text),
            verdict_cell(Some(probe.verdict)),
            grounds_cell(probe.verdict == Verdict::Holds, probe.is_proved),
            plain(if probe.runs > 0 { grouped(probe.runs) } else { String::new() }),
            plain(listed(&probe.because)),
        ]
    };
    let columns = [(name.as_str(), Right), ("verdict", Left), ("by", Left), ("runs", Right), ("", Left)];
    let holding = || probes.iter().filter(|probe| probe.verdict == Verdict::Holds);
    let is_undecided = probes.iter().any(|probe| probe.verdict == Verdict::Undecided);
    let has_runs = probes.iter().any(|probe| probe.runs > 0);
    let of_whole = has_runs.then(|| format!(", and the confidence of the whole search {}", given_percent(*confidence)));
    format!(
        "{}\n{BOLD}{}{BOLD:#}\n{}{}{}The step is {}{}.\n{}",
        lined_up(columns, probes.iter().map(row)),
        answer(search, if is_undecided { "is shown to meet" } else { "meets" }),
        grounds(search),
        in_time(search),
        if is_undecided {
            "The undecided values may meet them too; `check` with one of them says what is known, and what to do.\n"
        } else {
            ""
        },
        step.text,
        of_whole.unwrap_or_default(),
        bound(holding().filter_map(|probe| probe.bound).reduce(f64::max)),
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

/// Says whether the answer is a guarantee.
fn grounds(Search { holding, probes, .. }: &Search) -> String {
    match stretches(probes, |probe| probe.is_proved) {
        _ if holding.is_empty() => String::new(),
        _ if holding.iter().all(|range| range.is_proved) => "Each value that holds is proved.\n".into(),
        Some(proved) => format!("Those {proved} are proved. The others that hold rest on random runs.\n"),
        None => "That rests on random runs, and is not proved.\n".into(),
    }
}

/// Gives the limits that time sets, if other properties keep them from being the answer.
fn in_time(Search { probes, .. }: &Search) -> String {
    let is_held_back = probes.iter().any(|probe| probe.is_timely && probe.verdict != Verdict::Holds);
    let timely = stretches(probes, |probe| probe.is_timely).filter(|_| is_held_back);
    timely.map(|timely| format!("The properties about time are proved for the values {timely}.\n")).unwrap_or_default()
}

fn stretches(probes: &[Probe], is_chosen: fn(&Probe) -> bool) -> Option<String> {
    let chosen = probes.chunk_by(|a, b| is_chosen(a) == is_chosen(b)).filter(|alike| is_chosen(&alike[0]));
    let ranges = chosen.map(|alike| format!("from {} to {}", alike[0].value.text, alike[alike.len() - 1].value.text));
    Some(Vec::from_iter(ranges).join(", and ")).filter(|ranges| !ranges.is_empty())
}

/// Formats the slack of each actor, with ANSI styles.
pub fn slacks(Slacks { actors, confidence, bound: high, unproved, .. }: &Slacks) -> String {
    let change = |factor: f64| format!("{:+.0}%", (factor - 1.0) * 100.0);
    let of_rest = |slack: &Slack| slack.partial_factor.filter(|it| slack.is_undecided() && Some(*it) > slack.factor);
    let rows = actors.iter().map(|slack @ Slack { actor, factor, violated_at, limited_by, .. }| {
        let shown = match (*factor, slack.is_undecided()) {
            (None, true) => "undecided".into(),
            (None, false) => "none found".into(),
            (Some(factor), false) if !limited_by.is_empty() => change(factor),
            (Some(factor), _) => format!("{} or more", change(factor)),
        };
        let failing =
            violated_at.filter(|_| slack.is_undecided()).map(|factor| format!("violated at {}", change(factor)));
        [
            plain(actor),
            plain(shown),
            grounds_cell(factor.is_some(), slack.is_proved),
            plain(of_rest(slack).map(change).unwrap_or_default()),
            plain(listed(limited_by)),
            plain(failing.unwrap_or_default()),
        ]
    });
    let columns =
        [("actor", Left), ("slack", Right), ("by", Left), ("of the rest", Right), ("limited by", Left), ("", Left)];
    let growths = || actors.iter().filter(|slack| slack.factor > Some(1.0));
    let notes = [
        (
            true,
            "Slack is how much one actor's CPU times could grow, in the spec as it stands, with everything holding.",
        ),
        match growths().all(|slack| slack.is_proved_throughout) {
            true => (growths().next().is_some(), "Every smaller growth is proved too."),
            false => (true, "It is the largest growth that was checked, and not every smaller one need have been."),
        },
        (
            actors.iter().any(|slack| of_rest(slack).is_some()),
            &format!("`of the rest` is the slack that is proved for all properties but {}.", listed(unproved)),
        ),
        (
            actors.iter().any(Slack::is_undecided),
            "Some growths are undecided: what they are limited by is neither proved nor shown to be violated.\n\
             `--method auto` gives each a whole check, and `--method statistical` goes by runs.",
        ),
    ];
    let notes = String::from_iter(notes.iter().filter(|(applies, _)| *applies).map(|(_, note)| format!("{note}\n")));
    let rests_on_runs = actors.iter().any(|it| it.factor.map_or(it.violated_at.is_some(), |_| !it.is_proved));
    let together = rests_on_runs
        .then(|| format!("The confidence of all these figures together is {}.\n", given_percent(*confidence)));
    format!("{}\n{notes}{}{}", lined_up(columns, rows), together.unwrap_or_default(), bound(*high))
}

/// Formats the priorities that were found, and what their check has shown, with ANSI styles.
pub fn priorities(Priorities { actors, removed, are_kept, is_proved, report, .. }: &Priorities) -> String {
    let shown = |it: Option<f64>| plain(it.map(|it| time(it, report.is_in_seconds())).unwrap_or_default());
    let rows = actors.iter().map(|Priority { actor, priority, .. }| {
        let response = report.bounds().iter().find(|it| it.kind == BoundKind::Response && it.actor == *actor);
        [
            plain(actor),
            plain(if *are_kept { String::new() } else { format!("priority {priority}") }),
            response
                .filter(|it| it.time.is_none())
                .map_or(shown(response.and_then(|it| it.time)), |_| plain("no bound")),
            shown(response.and_then(|it| it.limit)),
        ]
    });
    let table =
        lined_up([("actor", Left), ("attribute", Left), ("response at most", Right), ("deadline", Right)], rows);
    let answer = match report.verdict() {
        Verdict::Holds if *are_kept => {
            "The spec's own priorities hold, and none of the orders that were tried is proved."
        }
        Verdict::Holds if *is_proved => "With these priorities, every property is proved.",
        Verdict::Holds => "With these priorities every property holds, but some only on the strength of random runs.",
        _ => "No priorities were found with which everything is shown to hold. These are the best that were tried.",
    };
    let with = |verdict, word: &str| {
        let outcomes = report.outcomes().iter().filter(|outcome| outcome.verdict() == Some(verdict));
        let ids = Vec::from_iter(outcomes.map(|outcome| outcome.id().to_owned()));
        (!ids.is_empty()).then(|| format!("{word} with them: {}.\n", listed(&ids)))
    };
    let notes = [
        with(Verdict::Violated, "Violated"),
        with(Verdict::Undecided, "Undecided"),
        Some(match report.verdict() {
            Verdict::Holds if *are_kept => "Leave the spec as it is.\n".into(),
            Verdict::Holds => "Give each actor its attribute, in place of any `priority` that it has.\n".into(),
            _ => "Other priorities may still work: the search is not complete, and analysis is not exact.\n".into(),
        }),
        (!removed.is_empty())
            .then(|| format!("Remove the `priority` of {}, to leave that of the actor.\n", removed.join(", "))),
    ];
    format!("{table}\n{BOLD}{answer}{BOLD:#}\n{}", String::from_iter(notes.into_iter().flatten()))
}

/// Says what a `holds` rests on.
pub(crate) fn grounds_cell(holds: bool, is_proved: bool) -> Cell {
    plain(match (holds, is_proved) {
        (false, _) => "",
        (true, true) => "proof",
        (true, false) => "runs",
    })
}

fn bound(high: Option<f64>) -> String {
    let sentence = |high| {
        format!(
            "Where it holds, an event with no `require` has a probability of at most {}.\n",
            percent(high, f64::ceil)
        )
    };
    high.filter(|high| *high > 0.0).map(sentence).unwrap_or_default()
}

fn listed(ids: &[String]) -> String {
    let more = ids.len().checked_sub(4).map(|more| format!(" and {} more", more + 1));
    ids[..ids.len().min(3)].join(", ") + &more.unwrap_or_default()
}
