//! A timeline as a sequence diagram: a lifeline for each object, and an arrow where each message is sent.

mod notations;
mod text;

use indexmap::IndexSet;
use utran::Timeline;
use utran::timeline::Event;

use crate::number::instant;

/// A diagram shows these events of jobs, since a controller can observe or cause them.
const JOB_EVENTS: [&str; 9] = ["read", "write", "commit", "abort", "drop", "expire", "miss", "stale", "inconsistent"];

pub struct Diagram {
    lifelines: IndexSet<String>,
    rows: Vec<Row>,
}

struct Row {
    /// A row shows its time only if that differs from the time of the row before.
    time: Option<String>,
    shape: Shape,
    text: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// An arrow goes from one lifeline to another, or to itself.
    Arrow(usize, usize),
    Note(usize),
    /// A banner goes across all lifelines.
    Banner,
}

impl Diagram {
    pub fn of(timeline: &Timeline, in_seconds: bool) -> Self {
        let mut diagram = Self { lifelines: IndexSet::new(), rows: Vec::new() };
        if timeline.events.iter().any(|event| event.to.is_some() && event.actor.as_deref() == Some("environment")) {
            diagram.lifelines.insert("environment".into());
        }
        let mut last_time = None;
        for event in &timeline.events {
            let Some((shape, text)) = diagram.shape(event) else { continue };
            let time = (timeline.is_timed && last_time.replace(event.time) != Some(event.time))
                .then(|| instant(event.time, timeline.to - timeline.from, in_seconds));
            let starts_a_step = time.is_some() || matches!(event.kind, "take" | "timeout" | "discard");
            match diagram.rows.last_mut() {
                Some(last) if !starts_a_step && last.shape == shape && last.can_hold(&text) => {
                    last.text += &format!(", {text}")
                }
                _ => diagram.rows.push(Row { time, shape, text }),
            }
        }
        diagram
    }

    /// Returns the diagram of a timeline, if an object does something in it.
    pub(crate) fn of_controllers(timeline: &Timeline, in_seconds: bool) -> Option<Self> {
        let has_objects = timeline.events.iter().any(|event| event.subject.is_some());
        has_objects.then(|| Self::of(timeline, in_seconds))
    }

    /// Keeps only the last rows of the diagram, and says how many are left out.
    pub(crate) fn shortened(mut self, most: usize) -> Self {
        if let Some(earlier) = self.rows.len().checked_sub(most).filter(|earlier| *earlier > 1) {
            let text = format!("{earlier} earlier lines are left out");
            self.rows.splice(..earlier, [Row { time: None, shape: Shape::Banner, text }]);
        }
        self
    }

    fn shape(&mut self, event: &Event) -> Option<(Shape, String)> {
        let mut lifeline = |name: &Option<String>| name.clone().map(|name| self.lifelines.insert_full(name).0);
        let subject = event.subject.clone().unwrap_or_default();
        let text = match event.kind {
            "violation" => return Some((Shape::Banner, format!("violates {}", event.property.as_ref()?))),
            "circle" => return Some((Shape::Banner, event.text.clone())),
            "send" | "request" => {
                let text = if subject.is_empty() { "run".into() } else { subject };
                return Some((Shape::Arrow(lifeline(&event.actor)?, lifeline(&event.to)?), text));
            }
            "leave_state" => return None,
            "enter_state" => format!("[{subject}]"),
            "set" | "note" => subject,
            kind if event.subject.is_some() || JOB_EVENTS.contains(&kind) => event.text.clone(),
            _ => return None,
        };
        Some((Shape::Note(lifeline(&event.actor)?), text))
    }
}

impl Row {
    fn can_hold(&self, more: &str) -> bool {
        const LONGEST_NOTE: usize = 60;
        matches!(self.shape, Shape::Note(_)) && self.text.len() + more.len() < LONGEST_NOTE
    }
}
