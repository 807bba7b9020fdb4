//! The elements of an XMI file, and the kinds of their namespaces.

use smol_str::SmolStr;

/// A position among the elements of all files.
pub type ElementId = usize;

#[derive(Default)]
pub struct Element {
    pub file: usize,
    pub line: usize,
    pub parent: Option<ElementId>,
    pub children: Vec<ElementId>,
    /// The XML tag without its prefix, which is the feature that holds the element or, with a profile, the stereotype.
    pub tag: SmolStr,
    /// The prefix and the namespace of the tag, if that is neither UML's nor XMI's.
    pub profile: Option<SmolStr>,
    /// The element's metaclass, such as `Activity`.
    pub kind: SmolStr,
    /// The XML attributes. Their names have no prefixes, but for `xmi:id`.
    pub attributes: Box<[(SmolStr, SmolStr)]>,
    pub text: String,
}

impl Element {
    pub fn get(&self, attribute: &str) -> Option<&str> {
        self.attributes().find(|(name, _)| *name == attribute).map(|(_, value)| value)
    }

    pub fn attributes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.attributes.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn id(&self) -> Option<&str> {
        self.get("xmi:id")
    }
}

/// The kind of an XML namespace. It is told by the shape of the URI, since each version of each tool has its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Namespace {
    None,
    Xmi,
    Uml,
    Diagram,
    Other,
}

impl Namespace {
    pub fn of(uri: &str) -> Self {
        let uri = uri.trim_end_matches(|char: char| char.is_ascii_digit() || "./".contains(char));
        match uri.rsplit('/').next().filter(|_| uri.contains("omg.org") || uri.contains("eclipse.org")) {
            Some("XMI") => Self::Xmi,
            Some("UML") => Self::Uml,
            Some("notation" | "UMLDI" | "DI" | "DC") => Self::Diagram,
            _ => Self::Other,
        }
    }
}
