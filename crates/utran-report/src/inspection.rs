//! What `utran inspect` has found, for people and for Graphviz.

use std::collections::{BTreeMap, BTreeSet};

use utran::{DataUse, Inspection, Spec, UmlContents};

use crate::columns::Align::Left;
use crate::columns::{BOLD, lined_up, plain};

pub fn inspection(Inspection { uml, spec, .. }: &Inspection) -> String {
    uml.iter().map(contents).chain(spec.iter().map(data_uses)).collect::<Vec<_>>().join("\n")
}

fn contents(uml: &UmlContents) -> String {
    let listed = |counts: &BTreeMap<String, usize>| match Vec::from_iter(
        counts.iter().map(|(name, count)| format!("{count} «{name}»")),
    ) {
        none if none.is_empty() => "none".into(),
        some => some.join(", "),
    };
    let rows = [
        ("written by", uml.tool.clone()),
        ("read with", uml.other_files.join(", ")),
        ("activities", uml.activities.to_string()),
        ("state machines", uml.state_machines.to_string()),
        ("stereotypes applied", uml.stereotype_applications.to_string()),
        ("recognised", listed(&uml.recognised)),
        ("ignored", listed(&uml.ignored)),
    ];
    rows.into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(label, value)| format!("{BOLD}{label:19}{BOLD:#}  {value}\n"))
        .collect()
}

fn data_uses(spec: &Spec) -> String {
    let uses = spec.data_uses();
    let rows = uses.chunk_by(|a, b| a.actor == b.actor).map(|own| {
        let names = |is_so: fn(&&DataUse) -> bool| {
            plain(Vec::from_iter(own.iter().filter(is_so).map(|used| used.data.as_str())).join(", "))
        };
        [plain(&own[0].actor), names(|used| used.reads), names(|used| used.writes)]
    });
    let table = if uses.is_empty() {
        "Nothing is read or written.\n".into()
    } else {
        lined_up([("actor", Left), ("reads", Left), ("writes", Left)], rows)
    };
    format!("{BOLD}{}{BOLD:#}\n\n{table}", spec.name())
}

/// Draws a design for Graphviz. The arrows go the way that data flows.
pub fn dot(spec: &Spec) -> String {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;"));
    let mut nodes = BTreeSet::new();
    let mut arrows = String::new();
    for DataUse { actor, data, reads, writes, .. } in spec.data_uses() {
        // An actor and an item may have the same name.
        let [actor, data] = [("actor", actor, "box"), ("data", data, "cylinder")].map(|(kind, name, shape)| {
            let id = quoted(&format!("{kind} {name}"));
            nodes.insert(format!("  {id} [label={}, shape={shape}]\n", quoted(&name)));
            id
        });
        arrows.extend(
            [(reads, &data, &actor), (writes, &actor, &data)]
                .into_iter()
                .filter(|(is_so, ..)| *is_so)
                .map(|(_, from, to)| format!("  {from} -> {to}\n")),
        );
    }
    format!("digraph {} {{\n  rankdir=LR\n{}{arrows}}}\n", quoted(spec.name()), String::from_iter(nodes))
}
