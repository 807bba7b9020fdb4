//! XML elements, and their text.

use std::fmt::Write;

use quick_xml::escape::escape;

pub struct Node {
    tag: String,
    attributes: Vec<(String, String)>,
    children: Vec<Self>,
    text: String,
}

impl Node {
    pub fn new(tag: impl Into<String>) -> Self {
        Self { tag: tag.into(), attributes: Vec::new(), children: Vec::new(), text: String::new() }
    }

    pub fn typed(feature: &str, kind: &str, id: &str) -> Self {
        Self::new(feature).with("xmi:type", kind).with("xmi:id", id)
    }

    /// Returns a reference to an element of another file.
    pub fn link(feature: &str, kind: &str, href: impl Into<String>) -> Self {
        Self::new(feature).with("xmi:type", kind).with("href", href)
    }

    pub fn tag(&self) -> &str {
        &self.tag
    }

    pub fn with(mut self, attribute: impl Into<String>, value: impl Into<String>) -> Self {
        self.attributes.push((attribute.into(), value.into()));
        self
    }

    pub fn with_all<'a>(self, attributes: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        attributes.into_iter().fold(self, |node, (attribute, value)| node.with(attribute, value))
    }

    pub fn containing(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self
    }

    pub fn saying(self, text: impl Into<String>) -> Self {
        Self { text: text.into(), ..self }
    }

    pub fn to_document(&self) -> String {
        let mut document = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
        self.write(0, &mut document).map_or(String::new(), |()| document)
    }

    fn write(&self, indent: usize, out: &mut String) -> std::fmt::Result {
        let Self { tag, attributes, children, text } = self;
        write!(out, "{:indent$}<{tag}", "")?;
        attributes.iter().try_for_each(|(name, value)| write!(out, " {name}=\"{}\"", escape(value)))?;
        match (&children[..], text.as_str()) {
            ([], "") => writeln!(out, "/>"),
            ([], text) => writeln!(out, ">{}</{tag}>", escape(text)),
            _ => {
                writeln!(out, ">")?;
                children.iter().try_for_each(|child| child.write(indent + 2, out))?;
                writeln!(out, "{:indent$}</{tag}>", "")
            }
        }
    }
}
