//! Reads a template, with its locations and edges.

use foldhash::HashMap;
use utran_automata::{Automaton, Edge, Expr, Label, Location, LocationKind, Name, Operator, Parser, Template};
use utran_source::{Code, Diagnostic, Diagnostics, Span, one_of};

use super::text::Text;
use super::xml::Element;
use super::{Parsed, declarations};

/// The position of each location, by its id.
type Positions<'a> = HashMap<&'a Name, usize>;

pub fn template(element: &Element, problems: &mut Diagnostics) -> Option<Template> {
    let name = element.text_of("name").ok_or_else(|| missing(element, "a name")).and_then(name);
    let parameters = element
        .text_of("parameter")
        .map(|text| text.parse(|parser| parser.separated(|parser| parser.spanned(Parser::parameter))));
    let declarations = element.text_of("declaration").map(|text| text.parse(declarations::local));
    let name = problems.keep(name);
    let parameters = problems.keep(parameters.transpose());
    let declarations = problems.keep(declarations.transpose());

    let nodes = problems.keep(nodes(element))?;
    let positions = problems.keep(positions(&nodes))?;
    let locations = nodes.iter().filter_map(|node| problems.keep(location(node))).collect();
    let edges = element.children("transition").filter_map(|it| problems.keep(edge(it, &positions))).collect();
    let declarations = declarations?.unwrap_or_default();
    let origin = Some(element.span);
    let automaton = Automaton { name: name?, origin, declarations, locations, edges, ..Automaton::default() };
    Some(Template { parameters: parameters?.unwrap_or_default(), automaton })
}

fn name(text: &Text) -> Parsed<Name> {
    text.parse(|parser| parser.name())
}

/// Returns the locations and branchpoints, with the initial one first.
fn nodes(template: &Element) -> Parsed<Vec<&Element>> {
    let mut nodes: Vec<_> = template.children("location").chain(template.children("branchpoint")).collect();
    // UPPAAL saves a template that has not been drawn yet, and it matters only if it is used.
    if !nodes.is_empty() {
        let init = template.children("init").next().ok_or_else(|| missing(template, "an initial location"))?;
        let initial = target(init, &positions(&nodes)?)?;
        nodes[..=initial].rotate_right(1);
    }
    Ok(nodes)
}

fn positions<'a>(nodes: &[&'a Element]) -> Parsed<Positions<'a>> {
    let mut positions = Positions::default();
    for (position, node) in nodes.iter().enumerate() {
        let id = node.get("id").ok_or_else(|| missing(node, "an `id`"))?;
        if positions.insert(id, position).is_some() {
            let message = format!("the id `{id}` is used twice");
            return Err(Diagnostic::error(Code::Duplicate, node.span, message, "give each location its own id"));
        }
    }
    Ok(positions)
}

fn target(reference: &Element, positions: &Positions) -> Parsed<usize> {
    let id = reference.get("ref").ok_or_else(|| missing(reference, "a `ref`"))?;
    positions.get(id).copied().ok_or_else(|| {
        let message = format!("no location of this template has the id `{id}`");
        Diagnostic::error(Code::Reference, reference.span, message, "give the id of one that it has")
    })
}

fn location(element: &Element) -> Parsed<Location> {
    let is = |tag| element.children(tag).next().is_some();
    let kind = match element.tag.as_str() {
        "branchpoint" => LocationKind::Branchpoint,
        _ if is("committed") => LocationKind::Committed,
        _ if is("urgent") => LocationKind::Urgent,
        _ => LocationKind::Normal,
    };
    // UPPAAL names an unnamed location after its id.
    let unnamed = || Ok(format!("_{}", element.get("id").map_or("", Name::as_str)).into());
    let name = element.text_of("name").map_or_else(unnamed, name)?;
    let mut labels = Labels::of(element, &["invariant", "exponentialrate"])?;
    Ok(Location {
        name,
        kind,
        invariant: labels.read("invariant", Label::Invariant, |parser| parser.expression())?,
        rate: labels.read("exponentialrate", Label::Rate, rate)?,
        written: Some(element.span),
        labels: labels.places,
        ..Location::default()
    })
}

/// Parses a rate, which is `r` or the ratio `r : q`.
fn rate(parser: &mut Parser) -> Parsed<Expr> {
    let rate = parser.expression()?;
    if !parser.eat(":") {
        return Ok(rate);
    }
    Ok(Expr::Real(1.0).binary(Operator::Multiply, rate).binary(Operator::Divide, parser.expression()?))
}

fn edge(element: &Element, positions: &Positions) -> Parsed<Edge> {
    let end =
        |tag| target(element.children(tag).next().ok_or_else(|| missing(element, &format!("a {tag}")))?, positions);
    let mut labels = Labels::of(element, &["select", "guard", "synchronisation", "assignment", "probability"])?;
    let selects = labels.read("select", Label::Select, |parser| parser.separated(Parser::binder))?;
    let guard = labels.read("guard", Label::Guard, |parser| parser.expression())?;
    let sync = labels.read("synchronisation", Label::Sync, |parser| parser.sync())?;
    let updates = labels.read("assignment", Label::Update, |parser| parser.separated(Parser::expression))?;
    Ok(Edge {
        source: end("source")?,
        target: end("target")?,
        selects: selects.unwrap_or_default(),
        guard,
        sync,
        updates: updates.unwrap_or_default(),
        weight: labels.read("probability", Label::Weight, |parser| parser.expression())?,
        origin: Some(element.span),
        written: None,
        labels: labels.places,
    })
}

/// Reads the labels of an element, and notes where they are.
struct Labels<'a> {
    element: &'a Element,
    places: Vec<(Label, Span)>,
}

impl<'a> Labels<'a> {
    /// Refuses a label that is not of one of these kinds, since to skip it would be to check another model.
    fn of(element: &'a Element, kinds: &[&str]) -> Parsed<Self> {
        for label in element.children("label").filter(|label| !label.text.is_blank()) {
            let kind = label.get("kind").map_or("", Name::as_str);
            if !kinds.contains(&kind) && kind != "comments" && !kind.starts_with("testcode") {
                let hint = format!("a `<{}>` has {}", element.tag, one_of(kinds.iter().copied()));
                return Err(Diagnostic::unknown("kind of label", kind, label.span, kinds.iter().copied(), hint));
            }
        }
        Ok(Self { element, places: Vec::new() })
    }

    fn read<T>(&mut self, kind: &str, label: Label, parse: impl Fn(&mut Parser) -> Parsed<T>) -> Parsed<Option<T>> {
        let is_wanted = |it: &&Element| it.get("kind").is_some_and(|its| its == kind) && !it.text.is_blank();
        let mut found = self.element.children("label").filter(is_wanted);
        let Some(Element { text, .. }) = found.next() else { return Ok(None) };
        if let Some(second) = found.next() {
            let message = format!("this is a second label of the kind `{kind}`");
            return Err(Diagnostic::error(Code::Duplicate, second.span, message, "join the two"));
        }
        self.places.push((label, text.span()));
        text.parse(parse).map(Some)
    }
}

fn missing(element: &Element, what: &str) -> Diagnostic {
    Diagnostic::error(
        Code::Model,
        element.span,
        format!("this `<{}>` lacks {what}", element.tag),
        format!("give it {what}"),
    )
}
