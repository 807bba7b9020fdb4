//! What a «TemporalCorrectnessSpecification» says, and rules 4, 5, 8 and 9 of the profile.

use utran_graph::keywords::Keyword;
use utran_graph::keywords::RoutineAttribute::{
    Consistent, Deadline, Interarrival, Jitter, MinInterarrival, Offset, Period, Priority, Tolerance,
};
use utran_source::Code;

use super::text::Line;
use super::{Translation, duration, marte, nonzero, statement, verbatim};
use crate::applications::Application;
use crate::element::ElementId;
use crate::marte::{Arrivals, Duration};
use crate::problem::{Checked, Problem};
use crate::profile::keywords::{URGENCY, timing_tags};

impl<'a> Translation<'a> {
    pub(super) fn timing_of_transaction(&mut self, activity: ElementId) -> Checked<Vec<Line>> {
        let Some(&timing) = self.timing.get(&activity) else { return Ok(Vec::new()) };
        let Some(sequences) = self.run_by.get(&activity) else {
            return self.timing_of_actor(timing, arrivals(timing)?);
        };
        let of_sequences: Vec<_> = sequences.iter().map(|sequence| self.timing.get(sequence).copied()).collect();
        let imposed: Vec<_> = of_sequences.iter().filter_map(|timing| timing.as_ref()?.integer("priority")).collect();
        // Some tools write the default, 0, where nothing was set, and others leave it out where it was.
        let own = timing.integer("priority").filter(|own| *own != 0 && !timing.has(URGENCY));
        if own.is_some() && (1..of_sequences.len()).contains(&imposed.len()) {
            let message = "this has a priority, which only some of its sequences override";
            return Err(Problem::rule(8, timing.base, message, "give each of them a priority, or this one none"));
        } else if own.is_some_and(|own| imposed.iter().any(|imposed| own != *imposed)) {
            self.problems.warn(Problem::rule(
                8,
                timing.base,
                "this member's priority is not that of its sequence",
                "the sequence's holds; the tag `urgency` would override it",
            ));
        } else if own.is_some()
            && imposed.is_empty()
            && of_sequences.iter().flatten().any(|timing| timing.omits_defaults)
        {
            self.problems.warn(Problem::rule(
                8,
                timing.base,
                "this member has a priority, and that of its sequence is 0 or not set",
                "the member's own holds; say it with the tag `urgency` to be sure",
            ));
        }
        let priority = priority(timing).filter(|_| imposed.is_empty());
        Ok([deadline(timing)?, Vec::from_iter(priority), self.other_attributes(timing)?].concat())
    }

    pub(super) fn timing_of_sequence(&mut self, sequence: ElementId, members: &[ElementId]) -> Checked<Vec<Line>> {
        let own = self.timing.get(&sequence).copied();
        let mut released = own.map(arrivals).transpose()?.flatten();
        let mut deadlines = 0.0;
        for (position, member) in members.iter().enumerate() {
            let Some(&timing) = self.timing.get(member) else { continue };
            deadlines += deadline_seconds(timing)?.unwrap_or(0.0);
            match (arrivals(timing)?, &released) {
                (Some(repeated), None) if position == 0 => released = Some(repeated),
                (Some((_, repeated)), Some((_, shared))) if position == 0 && repeats(&repeated, shared) => {}
                (Some(fuller), Some((_, shared))) if position == 0 && repeats(shared, &fuller.1) => {
                    released = Some(fuller)
                }
                (Some(_), _) if position > 0 && *member == members[0] => {}
                (Some(_), _) if position == 0 => {
                    return Err(Problem::rule(
                        8,
                        timing.base,
                        "the first member of a sequence has another pattern or period than the sequence",
                        "make them the same, or leave the member's out",
                    ));
                }
                (Some(_), _) => self.problems.warn(Problem::rule(
                    8,
                    timing.base,
                    "a later member of a sequence has a pattern or period of its own",
                    "it starts when the one before it ends, whatever that says",
                )),
                (None, _) => {}
            }
        }
        let Some(own) = own else { return released.map_or(Ok(Vec::new()), |released| self.releases(released)) };
        if deadline_seconds(own)?.is_some_and(|deadline| exceeds(deadlines, deadline)) {
            self.problems.warn(Problem::rule(
                8,
                own.base,
                "the deadlines of the members add up to more than that of the sequence",
                "each is checked as it stands",
            ));
        }
        self.timing_of_actor(own, released)
    }

    pub(super) fn timing_of_compensation(&mut self, activity: ElementId, is_immediate: bool) -> Checked<Vec<Line>> {
        let Some(&timing) = self.timing.get(&activity) else { return Ok(Vec::new()) };
        // The paper's rule 6 would forbid what its rule 5 allows.
        let is_set = |tag: &&str| *tag != Consistent.word() && !nonzero(timing, tag).is_ok_and(|value| value.is_none());
        // Such a comment can say nothing but a priority.
        let is_zero_left_out = timing.omits_defaults && timing.given().next().is_none();
        match timing.given().filter(is_set).find(|tag| is_immediate || !matches!(*tag, "priority" | URGENCY)) {
            Some(tag) if is_immediate => Err(Problem::rule(
                4,
                timing.base,
                format!("an immediate compensation has a `{tag}`"),
                "remove it: that runs in its transaction's place, and `recoverTime` limits it",
            )),
            Some(tag) => Err(Problem::rule(
                5,
                timing.base,
                format!("a deferred compensation has a `{tag}`"),
                "it can have only a priority; `recoverTime` limits its time",
            )),
            None if is_immediate => Ok(verbatim(timing, &timing_tags())),
            None if is_zero_left_out => Ok(vec![statement(timing.base, Priority, 0)]),
            None => Ok([Vec::from_iter(priority(timing)), verbatim(timing, &timing_tags())].concat()),
        }
    }

    fn timing_of_actor(&mut self, timing: &Application, released: Option<(ElementId, Arrivals)>) -> Checked<Vec<Line>> {
        let gap = released.as_ref().and_then(|(_, arrivals)| match arrivals {
            Arrivals::Periodic { period: gap, .. } | Arrivals::Sporadic { least: gap, .. } => gap.as_ref()?.seconds,
            Arrivals::Aperiodic(_) => None,
        });
        if deadline_seconds(timing)?.zip(gap).is_some_and(|(deadline, gap)| exceeds(deadline, gap)) {
            self.problems.warn(Problem::rule(
                9,
                timing.base,
                "the deadline is longer than the period",
                "it is checked as it stands: a job waits for the one before it",
            ));
        }
        let releases = released.map_or(Ok(Vec::new()), |released| self.releases(released))?;
        let priority = priority(timing).filter(|_| timing.integer("priority") != Some(0));
        Ok([releases, deadline(timing)?, Vec::from_iter(priority), self.other_attributes(timing)?].concat())
    }

    fn releases(&mut self, (comment, arrivals): (ElementId, Arrivals)) -> Checked<Vec<Line>> {
        let attributes = match arrivals {
            Arrivals::Periodic { period: period @ Some(_), phase, jitter } => {
                // MARTE's jitter is the most by which a release deviates.
                let up_to = |most: Duration| {
                    if most.to_string().contains("..") { most } else { Duration::formula(format!("0..{most}")) }
                };
                let jitter = jitter.map(up_to);
                vec![(Offset, phase), (Period, period), (Jitter, jitter)]
            }
            Arrivals::Sporadic { least: Some(least), greatest: Some(greatest) } => {
                vec![(Interarrival, Some(Duration::range(least, greatest)))]
            }
            Arrivals::Sporadic { least: Some(least), greatest: None } => {
                vec![(MinInterarrival, Some(least))]
            }
            Arrivals::Aperiodic(gap) => vec![(Interarrival, Some(gap))],
            _ => {
                return Err(Problem::error(
                    Code::BadValue,
                    comment,
                    "this pattern does not say how far apart the releases are",
                    "give it a `period`",
                ));
            }
        };
        Ok(attributes.into_iter().filter_map(|(keyword, value)| Some(statement(comment, keyword, value?))).collect())
    }

    fn other_attributes(&mut self, timing: &Application) -> Checked<Vec<Line>> {
        let items: Vec<_> = timing.integers("relValGroup").map(|did| self.data_name(did, timing.base)).collect();
        let group = match (duration(timing, "relValidity")?, &items[..]) {
            (Some(within), [_, _, ..]) => {
                Some(statement(timing.base, Consistent, format!("{} within {within}", items.join(", "))))
            }
            (within, []) if within.as_ref().is_none_or(Duration::is_zero) => None,
            _ => {
                return Err(Problem::error(
                    Code::BadValue,
                    timing.base,
                    "`relValidity` and a `relValGroup` of two or more items go together",
                    "give both, or neither",
                ));
            }
        };
        Ok(group.into_iter().chain(verbatim(timing, &timing_tags())).collect())
    }
}

/// Returns the arrival pattern that the tags `pattern` and `period` give together, with their comment.
fn arrivals(timing: &Application) -> Checked<Option<(ElementId, Arrivals)>> {
    let pattern = marte(timing, "pattern", Arrivals::parse, "write it like `periodic(period=(value=20,unit=ms))`")?;
    let Some(period) = nonzero(timing, "period")? else { return Ok(pattern.map(|pattern| (timing.base, pattern))) };
    let mut arrivals = pattern.unwrap_or(Arrivals::Periodic { period: None, phase: None, jitter: None });
    let agrees = match &mut arrivals {
        Arrivals::Periodic { period: gap, .. } | Arrivals::Sporadic { least: gap, .. } => {
            *gap.get_or_insert_with(|| period.clone()) == period
        }
        Arrivals::Aperiodic(_) => false,
    };
    if !agrees {
        return Err(Problem::error(
            Code::BadValue,
            timing.base,
            format!("`period` is {period}, and `pattern` says otherwise"),
            "make them the same, or leave one out",
        ));
    }
    Ok(Some((timing.base, arrivals)))
}

/// Returns whether a member's arrival pattern says nothing that its sequence's does not.
fn repeats(member: &Arrivals, sequence: &Arrivals) -> bool {
    let agrees = |part: &Option<Duration>, whole: &Option<Duration>| part.is_none() || part == whole;
    match (member, sequence) {
        (Arrivals::Periodic { period, phase, jitter }, Arrivals::Periodic { period: a, phase: b, jitter: c }) => {
            agrees(period, a) && agrees(phase, b) && agrees(jitter, c)
        }
        (Arrivals::Sporadic { least, greatest }, Arrivals::Sporadic { least: a, greatest: b }) => {
            agrees(least, a) && agrees(greatest, b)
        }
        _ => member == sequence,
    }
}

fn deadline(timing: &Application) -> Checked<Vec<Line>> {
    let text = match (duration(timing, "relDeadline")?, timing.text(Tolerance.word())) {
        (Some(deadline), Some(jobs)) => format!("{deadline} {} {jobs}", Tolerance.word()),
        (Some(deadline), None) => deadline.to_string(),
        (None, Some(_)) => {
            let message = "`for` says how many jobs must meet the deadline, and there is none";
            return Err(Problem::error(Code::Misplaced, timing.base, message, "give it a `relDeadline`"));
        }
        (None, None) => return Ok(Vec::new()),
    };
    Ok(vec![statement(timing.base, Deadline, text)])
}

/// Returns the deadline in seconds, if it is one known time.
fn deadline_seconds(timing: &Application) -> Checked<Option<f64>> {
    Ok(duration(timing, "relDeadline")?.and_then(|deadline| deadline.seconds))
}

/// Translates the tag `priority`, in which the smaller number is the more urgent.
fn priority(timing: &Application) -> Option<Line> {
    timing
        .integer("priority")
        .filter(|_| !timing.has(URGENCY))
        .map(|priority| statement(timing.base, Priority, -priority))
}

/// Returns whether a time is above a limit by more than rounding can explain.
fn exceeds(time: f64, limit: f64) -> bool {
    time > limit * (1.0 + 1e-12)
}
