//! The elements of a file, as deep as a model needs them.

use std::fmt::Display;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use utran_automata::Name;
use utran_source::{Code, Diagnostic, SourceId, Span};

use super::Parsed;
use super::text::Text;

/// Elements are kept down to the depth of a label or a formula. Below it lie only saved results, which can be most of a
/// file.
const DEPTH: usize = 4;
const MAX_ELEMENTS: usize = 5_000_000;

pub struct Element {
    pub tag: Name,
    /// The span of the start tag.
    pub span: Span,
    attributes: Vec<(Name, Name)>,
    pub text: Text,
    pub children: Vec<Element>,
}

impl Element {
    pub fn get(&self, attribute: &str) -> Option<&Name> {
        self.attributes.iter().find(|(name, _)| name == attribute).map(|(_, value)| value)
    }

    pub fn children<'a>(&'a self, tag: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.tag == tag)
    }

    /// Returns the text of the first child with this tag that is not blank.
    pub fn text_of<'a>(&'a self, tag: &'a str) -> Option<&'a Text> {
        self.children(tag).map(|child| &child.text).find(|text| !text.is_blank())
    }
}

#[derive(Default)]
struct Tree {
    open: Vec<Element>,
    /// How deep the reader is inside an element that is skipped.
    skipped: usize,
    count: usize,
    root: Option<Element>,
}

/// Parses a file, and returns its root, which must be `<nta>`.
pub fn parse(source: SourceId, file: &str) -> Parsed<Element> {
    let mut reader = Reader::from_str(file);
    let mut tree = Tree::default();
    let span = |start: u64, end: u64| {
        let [start, end] = [start, end].map(|offset| file.floor_char_boundary(offset as usize));
        Span::new(source, start..end)
    };
    loop {
        let start = reader.buffer_position();
        let event = reader.read_event();
        let end = reader.buffer_position();
        let failed_at = reader.error_position();
        match event.map_err(|error| malformed(span(failed_at, failed_at), error))? {
            Event::Start(tag) => tree.start(&tag, span(start, end))?,
            Event::Empty(tag) => tree.start(&tag, span(start, end)).map(|()| tree.end())?,
            Event::End(_) => tree.end(),
            Event::Text(text) => tree.text(&text, span(start, end)),
            Event::CData(text) => tree.text(&text, span(start + "<![CDATA[".len() as u64, end - "]]>".len() as u64)),
            Event::GeneralRef(reference) => tree.entity(&reference, span(start, end))?,
            Event::Decl(_) | Event::Comment(_) | Event::DocType(_) | Event::PI(_) => {}
            Event::Eof if let Some(open) = tree.open.last() => {
                return Err(malformed(open.span, format!("the file ends inside `<{}>`", open.tag)));
            }
            Event::Eof => return Err(not_a_model(span(0, 0))),
        }
        if let Some(root) = tree.root {
            return Ok(root);
        }
    }
}

impl Tree {
    fn start(&mut self, tag: &BytesStart, span: Span) -> Parsed<()> {
        let name = Name::new(tag.local_name());
        if self.open.is_empty() && name != "nta" {
            return Err(not_a_model(span));
        } else if self.skipped > 0 || self.open.len() == DEPTH || matches!(&*name, "result" | "nail") {
            self.skipped += 1;
            return Ok(());
        }
        self.count += 1;
        if self.count > MAX_ELEMENTS {
            let message = format!("the model has more than {MAX_ELEMENTS} elements");
            return Err(Diagnostic::error(Code::Limit, span, message, "make similar processes from one template"));
        }
        let mut attributes = Vec::new();
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(|error| malformed(span, error))?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(|error| malformed(span, error))?;
            attributes.push((Name::new(attribute.key.local_name()), Name::new(value)));
        }
        self.open.push(Element { tag: name, span, attributes, text: Text::empty(span), children: Vec::new() });
        Ok(())
    }

    fn end(&mut self) {
        if self.skipped > 0 {
            self.skipped -= 1;
            return;
        }
        let element = self.open.pop();
        match self.open.last_mut() {
            Some(parent) => parent.children.extend(element),
            None => self.root = element,
        }
    }

    fn text(&mut self, text: &str, span: Span) {
        if let Some(element) = self.open.last_mut().filter(|element| self.skipped == 0 && element.children.is_empty()) {
            element.text.push(text, span);
        }
    }

    fn entity(&mut self, reference: &BytesRef, span: Span) -> Parsed<()> {
        match (reference.resolve_char_ref().map_err(|error| malformed(span, error))?, resolve_xml_entity(reference)) {
            (Some(char), _) => self.text(char.encode_utf8(&mut [0; 4]), span),
            (_, Some(text)) => self.text(text, span),
            _ if self.skipped > 0 => {}
            _ => {
                let message = format!("the entity `&{};` is not expanded", &**reference);
                return Err(Diagnostic::error(Code::Unsupported, span, message, "write its text in its place"));
            }
        }
        Ok(())
    }
}

fn malformed(span: Span, cause: impl Display) -> Diagnostic {
    let hint = "write `<` as `&lt;` and `&` as `&amp;`, or save the model again from UPPAAL";
    Diagnostic::error(Code::Syntax, span, format!("this is not well-formed XML: {cause}"), hint)
}

fn not_a_model(span: Span) -> Diagnostic {
    let hint = "save it from UPPAAL as XML, whose root is `<nta>`; the `.xta` format is not read";
    Diagnostic::error(Code::Syntax, span, "this is not an UPPAAL model", hint)
}
