//! The answers to the commands of an interactive run.

use anstyle::AnsiColor;
use utran::Timeline;
use utran::session::Object;
use utran::timeline::Event;

use crate::columns::BOLD;
use crate::number::instant;

/// Formats the states, attributes and mailboxes of each object on a line, with ANSI styles.
pub fn objects(objects: &[Object]) -> String {
    let line = |Object { name, states, attributes, mailboxes, .. }: &Object| {
        let attributes = Vec::from_iter(attributes.iter().map(|(name, value)| format!("{name} = {value}")));
        let waiting =
            mailboxes.iter().filter(|mailbox| !mailbox.is_empty()).map(|it| format!("waiting: {}", it.join(", ")));
        let parts =
            [states.join(", "), attributes.join(", ")].into_iter().chain(waiting).filter(|part| !part.is_empty());
        format!("{BOLD}{name}{BOLD:#}: {}\n", Vec::from_iter(parts).join("; "))
    };
    objects.iter().map(line).collect()
}

/// Formats the events that a command has brought about, with ANSI styles. They are the latest of the timeline.
pub fn happenings(events: &[Event], timeline: &Timeline, in_seconds: bool) -> String {
    let red = AnsiColor::Red.on_default().bold();
    let lines = events.iter().map(|event| {
        let when = if timeline.is_timed {
            format!("at {}, ", instant(event.time, timeline.to, in_seconds))
        } else {
            String::new()
        };
        match event.job.as_ref().or(event.actor.as_ref()) {
            Some(who) => format!("  {when}{who} {}\n", event.text),
            None => format!("  {when}{red}that violates {}{red:#}\n", event.text),
        }
    });
    if events.is_empty() { "  Nothing happens.\n".into() } else { lines.collect() }
}
