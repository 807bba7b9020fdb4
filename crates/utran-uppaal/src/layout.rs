//! Coordinates for UPPAAL's editor, such that no label covers another or is crossed by an edge.
//!
//! Locations stand in one column, in the order of the automaton. An edge to the next location goes straight down,
//! with its labels on the left. Any other edge runs to the right under its labels, on a row of its own, and then
//! along a lane that all edges to its target share.

use std::collections::BTreeMap;

use utran_automata::{Declaration, Edge, Listed, Location, LocationKind};
use utran_templates::{Label, Point, UppaalAutomaton, UppaalLocation, UppaalTransition};

use crate::folding::{Template, comment};

const LINE: i64 = 17;
const CHARACTER: i64 = 8;
const MARGIN: i64 = 34;
/// Labels are broken near this many characters.
const WIDTH: usize = 64;

type Texts = Vec<(&'static str, String)>;

pub fn draw(Template { parameters, automaton }: &Template) -> UppaalAutomaton {
    // XML wants an id to be unique in the whole file.
    let ids =
        Vec::from_iter(automaton.locations.iter().map(|location| format!("{}.{}", automaton.name, location.name)));
    let mut leaving = vec![Vec::new(); ids.len()];
    automaton.edges.iter().for_each(|edge| leaving[edge.source].push(edge));
    let mut y = 0;
    let mut nodes = Vec::new();
    let mut routes = Vec::new();
    for (number, (location, edges)) in automaton.locations.iter().zip(leaving).enumerate() {
        let node = node(location, ids[number].clone(), y);
        let straight = edges.iter().position(|edge| edge.target == number + 1);
        let mut left = y + LINE;
        let mut right = y + LINE;
        for (n, edge) in edges.into_iter().enumerate() {
            let texts = edge_texts(edge);
            let (labels, row) = if Some(n) == straight {
                (stack(-LINE - width(texts.iter().map(|(_, text)| text)), &mut left, texts), None)
            } else {
                let labels = stack(2 * MARGIN, &mut right, texts);
                right += LINE;
                (labels, Some(right - LINE + 4))
            };
            routes.push((edge, labels, row));
        }
        y = left.max(right) + 3 * LINE;
        nodes.push(node);
    }

    let labels = routes.iter().flat_map(|(_, labels, _)| labels).chain(nodes.iter().flat_map(|node| &node.labels));
    let first_lane = labels.map(|label| label.at.x + width([&label.text])).fold(6 * MARGIN, i64::max) + LINE;
    let lanes = lanes(routes.iter().filter_map(|(edge, _, row)| Some((edge.target, nodes[edge.target].at.y, (*row)?))));
    let transitions = routes.into_iter().map(|(edge, labels, row)| {
        let nails = row.map(|y| {
            let x = first_lane + LINE * lanes[&edge.target];
            vec![Point { x: 2 * MARGIN - 8, y }, Point { x, y }, Point { x, y: nodes[edge.target].at.y }]
        });
        UppaalTransition {
            source: ids[edge.source].clone(),
            target: ids[edge.target].clone(),
            labels,
            nails: nails.unwrap_or_default(),
        }
    });
    let transitions = transitions.collect();
    let mut kinds = automaton.locations.iter().map(|location| location.kind);
    let (branchpoints, locations) = nodes.into_iter().partition(|_| kinds.next() == Some(LocationKind::Branchpoint));
    let declaration =
        format!("{}\n{}", comment(&automaton.family.comment), Declaration::listing(&automaton.declarations));
    let parameters = Listed(parameters).to_string();
    UppaalAutomaton { name: automaton.name.to_string(), parameters, declaration, locations, branchpoints, transitions }
}

/// Places a location. Its name and its labels stand in one line, above the edges that come in from the right.
fn node(location: &Location, id: String, y: i64) -> UppaalLocation {
    let mut x = LINE;
    let mut label = |kind, text: String| {
        let at = Point { x, y: y - LINE - 4 };
        x += width([&text]) + LINE;
        Label { kind, text, at }
    };
    let name = label("name", location.name.to_string());
    let invariant = location.invariant.as_ref().map(ToString::to_string);
    let labels = [("invariant", invariant), ("exponentialrate", location.rate.as_ref().map(ToString::to_string))];
    UppaalLocation {
        id,
        at: Point { x: 0, y },
        name,
        labels: labels.into_iter().filter_map(|(kind, text)| Some(label(kind, text?))).collect(),
        urgent: location.kind == LocationKind::Urgent,
        committed: location.kind == LocationKind::Committed,
    }
}

fn edge_texts(edge: &Edge) -> Texts {
    let texts = [
        ("select", Listed(&edge.selects).to_string()),
        ("guard", wrap(&Listed(edge.guard.as_slice()).to_string(), "&& ")),
        ("synchronisation", Listed(edge.sync.as_slice()).to_string()),
        ("assignment", wrap(&Listed(&edge.updates).to_string(), ", ")),
        ("probability", Listed(edge.weight.as_slice()).to_string()),
    ];
    texts.into_iter().filter(|(_, text)| !text.is_empty()).collect()
}

/// Breaks long lines after a separator.
fn wrap(text: &str, separator: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for piece in text.split_inclusive(separator) {
        match lines.last_mut() {
            Some(line) if line.len() + piece.len() <= WIDTH => line.push_str(piece),
            _ => lines.push(piece.into()),
        }
    }
    lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n")
}

fn width<'a>(texts: impl IntoIterator<Item = &'a String>) -> i64 {
    CHARACTER * texts.into_iter().flat_map(|text| text.lines()).map(str::len).max().unwrap_or(0) as i64
}

/// Places labels one under the other from `y`, and moves `y` below the last.
fn stack(x: i64, y: &mut i64, texts: Texts) -> Vec<Label> {
    let place = |(kind, text): (_, String)| {
        let at = Point { x, y: *y };
        *y += LINE * text.lines().count() as i64;
        Label { kind, text, at }
    };
    texts.into_iter().map(place).collect()
}

/// Gives each target a lane that no other uses at the same height. An edge is given as its target, the target's height,
/// and its row.
fn lanes(edges: impl Iterator<Item = (usize, i64, i64)>) -> BTreeMap<usize, i64> {
    let mut extents = BTreeMap::new();
    for (target, y, row) in edges {
        let (top, bottom) = extents.entry(target).or_insert((y, y));
        *top = row.min(*top);
        *bottom = row.max(*bottom);
    }
    let mut extents: Vec<_> = extents.into_iter().collect();
    extents.sort_by_key(|(_, (top, _))| *top);
    let mut free_from = Vec::new();
    let assign = |(target, (top, bottom))| {
        let lane = free_from.iter().position(|&y| y < top).unwrap_or(free_from.len());
        free_from.resize(free_from.len().max(lane + 1), 0);
        free_from[lane] = bottom;
        (target, lane as i64)
    };
    extents.into_iter().map(assign).collect()
}
