//! The handling of XML that the readers of PNML and of the contest's formulas share.

use std::fmt::Display;

use quick_xml::events::Event;
use roxmltree::{Document, Node, ParsingOptions};
use utran_source::{Code, Diagnostic, Element, SourceId, Sources, Span};

use crate::pn::Parsed;

pub const MAX_DEPTH: usize = 200;

pub type Read<T> = Result<T, XmlError>;

pub struct XmlError {
    code: Code,
    offset: usize,
    message: String,
    hint: String,
}

/// The translation of an XML file, in which each line knows its element.
#[derive(Clone)]
pub struct Lines {
    file: String,
    /// These are the offsets at which the lines of the XML file end.
    breaks: std::rc::Rc<[usize]>,
    text: String,
    elements: Vec<Element>,
}

impl XmlError {
    pub fn new(node: Node, message: impl Display, hint: impl Display) -> Self {
        Self { code: Code::Model, offset: node.range().start, message: message.to_string(), hint: hint.to_string() }
    }

    pub fn unsupported(node: Node) -> Self {
        let hint = "docs/reference/nets.md says what is read of PNML and of the contest's formulas";
        Self { code: Code::Unsupported, ..Self::new(node, format!("`<{}>` is not supported here", tag(node)), hint) }
    }
}

impl Lines {
    pub fn push(&mut self, node: Node, line: &str) {
        self.text.extend([line, "\n"]);
        self.elements.push(self.element(node.range().start, node.attribute("id")));
    }

    pub fn add_to(self, sources: &mut Sources) -> SourceId {
        sources.add_drawn(self.text.trim_end(), self.elements)
    }

    pub fn explain(&self, XmlError { code, offset, message, hint }: XmlError, sources: &mut Sources) -> Diagnostic {
        Diagnostic::error(code, sources.point_at(self.element(offset, None)), message, hint)
    }

    fn element(&self, offset: usize, id: Option<&str>) -> Element {
        let line = 1 + self.breaks.partition_point(|end| *end < offset);
        Element { file: self.file.clone(), line, name: id.map(String::from), id: None }
    }
}

/// Returns whether a text is XML, by a start that nothing in the language of Maria has.
pub fn is_xml(text: &str) -> bool {
    ["<?", "<!", "<pnml", "<property-set"].iter().any(|start| text.trim_start().starts_with(start))
}

/// Parses a file, and lets `reader` translate its root element.
pub fn read<T>(
    sources: &mut Sources,
    name: &str,
    bytes: &[u8],
    reader: impl for<'a> FnOnce(Node<'a, 'a>, &mut Lines) -> Read<T>,
) -> Parsed<(Lines, T)> {
    let mut own = Sources::default();
    let source = utran_uppaal::add_xml(&mut own, name, bytes)?;
    let text = own.text(source);
    let breaks = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let mut lines = Lines { file: name.into(), breaks, text: String::new(), elements: Vec::new() };
    if is_too_deep(text) {
        let message = format!("`{name}` is nested more than {MAX_DEPTH} deep");
        return Err(Diagnostic::error(Code::Limit, None::<Span>, message, "write long sums and conjunctions flat"));
    }
    if text.contains("<!ENTITY") {
        return Err(Diagnostic::error(Code::Unsupported, None, format!("`{name}` defines entities"), "write them out"));
    }
    let start = text.len() - text.trim_start().len();
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let result = match Document::parse_with_options(&text[start..], options) {
        Ok(document) => reader(document.root_element(), &mut lines),
        Err(error) => {
            let offset = lines.breaks.get(error.pos().row as usize - 1).copied().unwrap_or(text.len());
            Err(XmlError {
                code: Code::Syntax,
                offset,
                message: format!("this is not XML: {error}"),
                hint: "save it again".into(),
            })
        }
    };
    result.map_err(|error| lines.explain(error, sources)).map(|read| (lines, read))
}

/// Returns whether the elements nest too deeply for the parser and the readers, which recurse.
fn is_too_deep(text: &str) -> bool {
    let mut reader = quick_xml::Reader::from_str(text);
    let mut depth = 0_usize;
    while depth <= MAX_DEPTH {
        match reader.read_event() {
            Ok(Event::Start(_)) => depth += 1,
            Ok(Event::End(_)) => depth = depth.saturating_sub(1),
            Ok(Event::Eof) | Err(_) => return false,
            Ok(_) => {}
        }
    }
    true
}

pub fn tag<'a>(node: Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

pub fn elements<'a, 'i>(node: Node<'a, 'i>) -> impl Iterator<Item = Node<'a, 'i>> {
    node.children().filter(Node::is_element)
}

pub fn child<'a, 'i>(node: Node<'a, 'i>, name: &str) -> Option<Node<'a, 'i>> {
    elements(node).find(|child| tag(*child) == name)
}

pub fn only_child<'a, 'i>(node: Node<'a, 'i>) -> Read<Node<'a, 'i>> {
    match Vec::from_iter(elements(node))[..] {
        [only] => Ok(only),
        _ => Err(XmlError::new(node, format!("`<{}>` should hold one element", tag(node)), "correct it")),
    }
}

pub fn attribute<'a>(node: Node<'a, '_>, name: &str) -> Read<&'a str> {
    node.attribute(name).ok_or_else(|| XmlError::new(node, format!("this `<{}>` has no `{name}`", tag(node)), "add it"))
}

/// Returns the text of a label, or of an element that holds only text.
pub fn text(label: Node) -> String {
    let holder = child(label, "text").or_else(|| child(label, "value")).unwrap_or(label);
    String::from_iter(holder.children().filter(Node::is_text).filter_map(|piece| piece.text())).trim().into()
}

/// Returns the `<structure>` of a label, which says what the label means and not how it is shown.
pub fn structure<'a, 'i>(label: Node<'a, 'i>) -> Read<Node<'a, 'i>> {
    let missing =
        || XmlError::new(label, "this label has only text, and no `<structure>`", "export it as a symmetric net");
    only_child(child(label, "structure").ok_or_else(missing)?)
}

pub fn count(node: Node, text: &str) -> Read<u32> {
    text.trim()
        .parse()
        .map_err(|_| XmlError::new(node, format!("`{text}` is no count"), "write a whole number below 2^32"))
}

/// Joins the parts by an operator as a balanced tree, so that the brackets do not nest deeply.
pub fn joined(parts: Vec<String>, operator: &str, if_none: &str) -> String {
    crate::expr::balanced(parts, |a, b| format!("({a} {operator} {b})")).unwrap_or_else(|| if_none.into())
}
