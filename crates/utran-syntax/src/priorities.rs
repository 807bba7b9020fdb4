//! Writing priorities into the text of a spec.

use utran_graph::keywords::RoutineAttribute;
use utran_source::{Diagnostics, Sources};

use crate::{parse, token_ranges};

/// Returns the text in which the named actors have these priorities and nothing else states one, and the names of the
/// other transactions and compensations that did state one. The text must be a spec without errors.
pub fn with_priorities(text: &str, priorities: &[(String, i64)]) -> (String, Vec<String>) {
    let mut sources = Sources::default();
    let source = sources.add("", text);
    let text = sources.text(source);
    let file = parse::file(&sources, source, &mut Diagnostics::default());
    let tokens = Vec::from_iter(token_ranges(text));
    let mut edited = String::new();
    let mut copied = 0;
    let mut removed = Vec::new();
    for routine in &file.routines {
        let stated = routine.settings.iter().find(|setting| setting.key.value == RoutineAttribute::Priority);
        let stated = stated.map(|setting| setting.key.span.to(setting.value.span).bytes());
        let wanted = priorities.iter().find(|(actor, _)| *actor == routine.name.value);
        let (place, words) = match (stated, wanted) {
            (None, None) => continue,
            (Some(place), Some((_, priority))) => (place, format!("priority {priority}")),
            (Some(place), None) => {
                removed.push(routine.name.value.clone());
                let after = &text[place.end..];
                (place.start..text.len() - after.trim_start().len(), String::new())
            }
            (None, Some((_, priority))) => {
                let name = tokens.partition_point(|token| token.start < routine.name.span.bytes().end);
                let body = tokens[name..].iter().skip_while(|token| &text[(*token).clone()] != "{").nth(1);
                let Some(first) = body else { continue };
                (first.start..first.start, format!("priority {priority}  "))
            }
        };
        edited.extend([&text[copied..place.start], &words]);
        copied = place.end;
    }
    (edited + &text[copied..], removed)
}
