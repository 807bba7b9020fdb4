//! One XMI file, read as a stream. Diagrams and tools' extensions, which are most of a file, are passed over.

use std::fmt::Display;

use quick_xml::encoding::DecodingReader;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesDecl, BytesRef, BytesStart, Event};
use quick_xml::name::{NamespaceResolver, ResolveResult};
use quick_xml::{NsReader, XmlVersion};
use smol_str::SmolStr;
use utran_source::Code;

use crate::element::{Element, ElementId, Namespace};
use crate::problem::Failure;
use crate::tool::ToolHints;

/// The greatest size of all the files of one model together.
pub const MAX_BYTES: usize = 256 << 20;
const MAX_ELEMENTS: usize = 2_000_000;
const MAX_DEPTH: usize = 500;
const MAX_NAMESPACES: usize = 1_000;
const UTF_8_MARK: &[u8] = b"\xef\xbb\xbf";

/// Returns whether a file starts with `<`, as no spec does. Blanks, byte-order marks and the zeros of UTF-16 are
/// skipped.
pub fn is_xml(bytes: &[u8]) -> bool {
    bytes.iter().find(|byte| !byte.is_ascii_whitespace() && !b"\xef\xbb\xbf\xfe\xff\0".contains(byte)) == Some(&b'<')
}

struct Reading<'a> {
    name: &'a str,
    file: usize,
    line: usize,
    elements: &'a mut Vec<Element>,
    open: Vec<ElementId>,
    /// How deep the reader is inside an element that it passes over.
    skipped: usize,
    hints: ToolHints,
}

/// Adds the file's elements, its root first.
pub fn read(name: &str, file: usize, bytes: &[u8], elements: &mut Vec<Element>) -> Result<ToolHints, Failure> {
    let mut reading =
        Reading { name, file, line: 1, elements, open: Vec::new(), skipped: 0, hints: ToolHints::default() };
    let mut reader = NsReader::from_reader(DecodingReader::new(bytes));
    let mut buffer = Vec::new();
    reader.resolver_mut().set_max_namespace_bindings(MAX_NAMESPACES);
    // A byte-order mark overrides the declaration, and only a declaration at the very start counts.
    let mut may_declare = !bytes.starts_with(UTF_8_MARK);
    loop {
        match reader.read_event_into(&mut buffer).map_err(|error| reading.unreadable(&error))? {
            Event::Decl(declaration) if may_declare => reading.declared(&declaration, reader.get_mut())?,
            Event::Start(tag) => reading.start(&tag, reader.resolver())?,
            Event::Empty(tag) => reading.start(&tag, reader.resolver()).map(|()| reading.end())?,
            Event::End(_) => reading.end(),
            Event::Text(text) => reading.text(&text),
            Event::CData(text) => reading.text(&text),
            Event::GeneralRef(reference) => reading.entity(&reference)?,
            Event::PI(instruction) => reading.hints.note_instruction(&instruction),
            Event::Eof => return reading.finish(),
            Event::Decl(_) | Event::Comment(_) | Event::DocType(_) => {}
        }
        reading.line += buffer.iter().filter(|byte| **byte == b'\n').count();
        buffer.clear();
        may_declare = false;
    }
}

impl Reading<'_> {
    fn fail(&self, code: Code, message: impl Display, hint: impl Display) -> Failure {
        let place = utran_source::Element { file: self.name.into(), line: self.line, name: None, id: None };
        Failure::new(code, place, message, hint)
    }

    fn malformed(&self, cause: impl Display) -> Failure {
        self.fail(Code::Syntax, format!("this is not well-formed XML: {cause}"), "save or export the model again")
    }

    fn unreadable(&self, error: &quick_xml::Error) -> Failure {
        match error {
            quick_xml::Error::Io(_) | quick_xml::Error::Encoding(_) => self.fail(
                Code::Encoding,
                "from about here on, the file has bytes that are not in the encoding that it declares",
                "export the model again, or save it in UTF-8 and declare that",
            ),
            other => self.malformed(other),
        }
    }

    fn declared(&self, declaration: &BytesDecl, decoder: &mut DecodingReader<&[u8]>) -> Result<(), Failure> {
        match (declaration.encoder(), declaration.encoding()) {
            (Some(encoding), _) if encoding.is_ascii_compatible() => decoder.set_encoding(encoding),
            (None, Some(Ok(name))) => {
                return Err(self.fail(
                    Code::Encoding,
                    format!("unknown encoding `{name}`"),
                    "export the model in UTF-8",
                ));
            }
            _ => {}
        }
        Ok(())
    }

    fn start(&mut self, tag: &BytesStart, namespaces: &NamespaceResolver) -> Result<(), Failure> {
        if self.open.len() + self.skipped >= MAX_DEPTH || self.elements.len() >= MAX_ELEMENTS {
            let message = format!(
                "the model has over {MAX_ELEMENTS} elements besides its diagrams, or is nested over {MAX_DEPTH} deep"
            );
            return Err(self.fail(Code::Limit, message, "export only the package with the transactions"));
        }
        if self.skipped > 0 {
            self.skipped += 1;
            return Ok(());
        }
        let namespace = namespaces.resolve_element(tag.name()).0;
        let uri = if let ResolveResult::Bound(uri) = namespace { uri.0 } else { "" };
        let space =
            if tag.name().prefix().is_none() && !self.open.is_empty() { Namespace::None } else { Namespace::of(uri) };
        let element = self.element(tag, space, uri)?;
        self.hints.note_element(&element, space, uri);
        if matches!(
            (space, element.tag.as_str()),
            (Namespace::Diagram, _) | (Namespace::Xmi, "Extension") | (_, "eAnnotations")
        ) {
            self.skipped = 1;
            return Ok(());
        }
        let id = self.elements.len();
        if let Some(parent) = element.parent {
            self.elements[parent].children.push(id);
        }
        self.elements.push(element);
        self.open.push(id);
        Ok(())
    }

    fn element(&self, tag: &BytesStart, space: Namespace, uri: &str) -> Result<Element, Failure> {
        let local = SmolStr::new(tag.local_name());
        let mut attributes = Vec::new();
        let mut kind = (space == Namespace::Uml).then(|| local.clone());
        // Real exports repeat attributes, and checking for that takes quadratic time.
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(|error| self.malformed(error))?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(|error| self.malformed(error))?;
            match (attribute.key.prefix().is_some(), attribute.key.local_name().as_ref()) {
                _ if attribute.key.as_namespace_binding().is_some() => {}
                (true, "type") => kind = value.rsplit(':').next().map(SmolStr::new),
                (true, "id") => attributes.push(("xmi:id".into(), value.into())),
                (true, "version" | "uuid" | "label" | "schemaLocation" | "nil") => {}
                (_, name) => attributes.push((name.into(), value.into())),
            }
        }
        let prefix = tag.name().prefix().filter(|_| space == Namespace::Other);
        let profile = prefix.map(|prefix| format!("{} {uri}", prefix.as_ref()).into());
        let kind = kind.unwrap_or_else(|| implied_kind(&local).into());
        let file = self.file;
        let line = self.line;
        let parent = self.open.last().copied();
        Ok(Element {
            file,
            line,
            parent,
            tag: local,
            profile,
            kind,
            attributes: attributes.into(),
            ..Element::default()
        })
    }

    fn end(&mut self) {
        if self.skipped > 0 {
            self.skipped -= 1;
        } else if let Some(element) = self.open.pop().map(|id| &mut self.elements[id]) {
            element.text = element.text.trim().into();
            self.hints.note_end(element);
        }
    }

    fn text(&mut self, text: &str) {
        if let (0, Some(&id)) = (self.skipped, self.open.last())
            && self.elements[id].children.is_empty()
        {
            self.elements[id].text += text;
        }
    }

    fn entity(&mut self, reference: &BytesRef) -> Result<(), Failure> {
        match (reference.resolve_char_ref().map_err(|error| self.malformed(error))?, resolve_xml_entity(reference)) {
            (Some(char), _) => self.text(char.encode_utf8(&mut [0; 4])),
            (_, Some(text)) => self.text(text),
            _ if self.skipped > 0 => {}
            _ => {
                return Err(self.fail(
                    Code::Unsupported,
                    format!("the entity `&{};` is not expanded", &**reference),
                    "write its text in its place",
                ));
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<ToolHints, Failure> {
        if !self.open.is_empty() || self.skipped > 0 {
            return Err(self.fail(
                Code::Syntax,
                "the file ends in the middle of the model",
                "it may have been cut short: save or export it again",
            ));
        }
        if !self.hints.has_uml {
            return Err(self.fail(
                Code::WrongKind,
                "this XML holds no UML 2 model",
                "export the model as XMI 2.1 or later",
            ));
        }
        Ok(self.hints)
    }
}

/// Returns the metaclass of an element without `xmi:type`. Eclipse-based tools leave that out where the feature has
/// that very type.
fn implied_kind(feature: &str) -> &'static str {
    match feature {
        "ownedComment" => "Comment",
        "structuredNode" => "StructuredActivityNode",
        "edge" => "ControlFlow",
        "nestedPackage" => "Package",
        _ => "",
    }
}
