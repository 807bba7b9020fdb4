//! Draws patterns of the library in Graphviz's DOT language, for the manual.
//!
//! A figure shows a pattern as its file has it, before any argument is put in. Only `tell` and `record` are left out,
//! since they change no run.

use std::fmt::Write;

use foldhash::HashSet;
use utran_automata::{Direction, Edge, Expr, Location, LocationKind, Name, RECORD};
use utran_pattern_files::PATTERNS;
use utran_source::{Diagnostic, Sources, Spanned};

use crate::notation::{self, Arrow, Item, Pattern, TELL, Used};

/// The patterns that the manual shows.
const DRAWN: [&str; 5] = ["work_unit", "locking", "cc_manager", "atomicity_manager", "data_age"];

/// One drawing.
#[derive(Debug, Clone)]
pub struct Figure {
    pub pattern: &'static str,
    pub dot: String,
}

/// Returns the drawings of the main patterns, made from the embedded files.
pub fn figures() -> Result<Vec<Figure>, Diagnostic> {
    let mut sources = Sources::default();
    let mut figures = Vec::new();
    for file in PATTERNS {
        for pattern in notation::parse(sources.add(file.path, file.text), file.text)?.patterns {
            if let Some(name) = DRAWN.into_iter().find(|name| pattern.name == *name) {
                figures.push(Figure { pattern: name, dot: draw(&pattern, file.path) });
            }
        }
    }
    Ok(figures)
}

fn draw(pattern: &Pattern, path: &str) -> String {
    let mut drawing = Drawing::default();
    drawing.items(&pattern.items, &[]);
    let outer = ["entry", "exit"].map(Name::from).into_iter().chain(pattern.joins.iter().cloned());
    for place in outer.filter(|place| drawing.ends.contains(place)) {
        _ = writeln!(drawing.nodes, "  \"{place}\" [shape=plaintext, style=\"\", label=<<i>{place}</i>>]");
    }
    if drawing.ends.contains("entry") {
        drawing.nodes += "  { rank=source; \"entry\" }\n";
    }
    let Drawing { nodes, edges, .. } = drawing;
    let name = &pattern.name;
    format!(
        "// Made from patterns/{path} by `cargo xtask draw`.
digraph {name} {{
  graph [nodesep=0.45, ranksep=0.3, pad=0.15]
  node [fontname=\"Helvetica\", fontsize=11, shape=box, style=\"rounded,filled\", fillcolor=\"#dbe7f5\", height=0.3]
  edge [fontname=\"Helvetica\", fontsize=10, arrowsize=0.7, color=\"#555555\"]
{nodes}{edges}}}
"
    )
}

#[derive(Default)]
struct Drawing {
    nodes: String,
    edges: String,
    /// The places at which an edge starts or ends.
    ends: HashSet<Name>,
    /// The number of nodes so far that are no places.
    boxes: usize,
    /// Whether the next place is the first of an automaton.
    is_initial: bool,
}

impl Drawing {
    /// `conditions` are those of the `if`s around the items.
    fn items(&mut self, items: &[Spanned<Item>], conditions: &[Expr]) {
        for item in items {
            match &item.value {
                Item::Automaton { items, .. } => {
                    self.is_initial = true;
                    self.items(items, conditions);
                }
                Item::If { condition, then, otherwise } => {
                    self.items(then, &[conditions, std::slice::from_ref(condition)].concat());
                    self.items(otherwise, &[conditions, &[!condition.clone()]].concat());
                }
                Item::Points(names) => names.iter().for_each(|name| self.place(name, name, ", fillcolor=\"white\"")),
                Item::Location { location, .. } => self.location(location),
                Item::Edge(arrow) => self.arrow(arrow, conditions),
                Item::Use { chain, from, to } => self.chain(chain, from, to, conditions),
                Item::Shared(_) | Item::Local(_) | Item::Query(_) | Item::Shows { .. } | Item::Refuse { .. } => {}
            }
        }
    }

    fn place(&mut self, name: &Name, label: &str, style: &str) {
        let border = if std::mem::take(&mut self.is_initial) { ", peripheries=2" } else { "" };
        _ = writeln!(self.nodes, "  \"{name}\" [label=<{label}>{style}{border}]");
    }

    fn location(&mut self, Location { name, kind, invariant, .. }: &Location) {
        let mark = match kind {
            LocationKind::Normal => "",
            LocationKind::Urgent => " (U)",
            LocationKind::Committed => " (C)",
            LocationKind::Branchpoint => " (branch)",
        };
        let invariant = invariant.iter().map(|bound| format!("<br/>{}", escaped(&bound.to_string())));
        self.place(name, &format!("{name}{mark}{}", String::from_iter(invariant)), "");
    }

    /// The labels are a node on the way of the edge, so that the layout keeps them clear of everything else.
    fn arrow(&mut self, Arrow { source, target, labels, due, .. }: &Arrow, conditions: &[Expr]) {
        let Edge { guard, sync, updates, .. } = labels;
        let is_shown = |update: &&Expr| !matches!(update, Expr::Call(name, _) if name == TELL || name == RECORD);
        let mut lines = Vec::from_iter(condition_line(conditions));
        lines.extend(due.then(|| coloured("#1a7f37", "due")));
        lines.extend(guard.iter().map(|guard| coloured("#1a7f37", &guard.to_string())));
        lines.extend(sync.iter().map(|sync| {
            let mark = match sync.direction {
                Direction::Send => '!',
                Direction::Receive => '?',
            };
            coloured("#b3261e", &format!("{}{mark}", sync.channel))
        }));
        lines.extend(updates.iter().filter(is_shown).map(|update| coloured("#1f3f9e", &update.to_string())));
        if lines.is_empty() {
            return self.line(source, target, conditions, true);
        }
        let label = self.add_box(&lines, "shape=plain, style=\"\", fontsize=10");
        self.line(source, &label, conditions, false);
        self.line(&label, target, conditions, true);
    }

    fn chain(&mut self, chain: &[Used], from: &Name, to: &Name, conditions: &[Expr]) {
        let mut last = from.clone();
        for Used { name, arguments, condition } in chain {
            let arguments = arguments.as_ref().map(|all| Vec::from_iter(all.iter().map(Expr::to_string)).join(", "));
            let call = arguments.map_or_else(|| name.to_string(), |arguments| format!("{name}({arguments})"));
            let own = Some(condition.clone()).filter(|condition| *condition != Expr::Bool(true));
            let conditions = Vec::from_iter(conditions.iter().cloned().chain(own));
            let lines = Vec::from_iter(condition_line(&conditions).into_iter().chain([escaped(&call)]));
            let used = self.add_box(&lines, "style=filled, fillcolor=\"#fdf1c7\"");
            self.line(&last, &used, &conditions, true);
            last = used;
        }
        self.line(&last, to, conditions, true);
    }

    fn add_box(&mut self, lines: &[String], style: &str) -> Name {
        self.boxes += 1;
        _ = writeln!(self.nodes, "  \"{}\" [{style}, label=<{}>]", self.boxes, lines.join("<br/>"));
        self.boxes.to_string().into()
    }

    fn line(&mut self, from: &Name, to: &Name, conditions: &[Expr], has_head: bool) {
        self.ends.extend([from.clone(), to.clone()]);
        let style = if conditions.is_empty() { "solid" } else { "dashed" };
        let head = if has_head { "normal" } else { "none" };
        _ = writeln!(self.edges, "  \"{from}\" -> \"{to}\" [style={style}, arrowhead={head}]");
    }
}

fn condition_line(conditions: &[Expr]) -> Option<String> {
    (!conditions.is_empty()).then(|| coloured("#666666", &format!("if {}", Expr::all(conditions.iter().cloned()))))
}

fn coloured(colour: &str, text: &str) -> String {
    format!("<font color=\"{colour}\">{}</font>", escaped(text))
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
