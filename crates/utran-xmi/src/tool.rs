//! Which tool wrote a file. Only the meaning of an omitted tag depends on that.

use crate::element::{Element, Namespace};

#[derive(Default)]
pub struct ToolHints {
    pub has_uml: bool,
    /// The tool's name, as `xmi:Documentation` gives it.
    exporter: Option<String>,
    /// Whether the tool is based on Eclipse, and so leaves out a tag that has its default value.
    pub is_eclipse: bool,
    /// Whether the file is a fragment, in which RSA keeps a part of a model.
    pub is_fragment: bool,
    is_rsa: bool,
    is_modelio: bool,
    omits_types: bool,
}

impl ToolHints {
    pub fn note_instruction(&mut self, instruction: &str) {
        self.is_rsa |= instruction.starts_with("com.ibm.xtools");
        self.is_fragment |= instruction.contains("com.ibm.xtools.uml.msl.fragment");
    }

    pub fn note_element(&mut self, element: &Element, space: Namespace, uri: &str) {
        self.has_uml |= space == Namespace::Uml;
        self.is_eclipse |= space == Namespace::Uml && uri.contains("eclipse.org");
        self.is_modelio |= element.tag == "eAnnotations" && element.get("source") == Some("Objing");
        self.omits_types |= space == Namespace::None && element.kind.is_empty() && element.id().is_some();
    }

    /// Notes an element that has been read to its end. Some tools give their name as an attribute, and some as a child.
    pub fn note_end(&mut self, element: &Element) {
        let exporter = match element.tag.as_str() {
            "Documentation" => element.get("exporter"),
            "exporter" => Some(element.text.as_str()),
            _ => None,
        };
        self.exporter = self.exporter.take().or(exporter.map(|name| name.replace(char::is_control, " ")));
    }

    pub fn tool(&self) -> String {
        match &self.exporter {
            Some(exporter) if exporter.contains("MagicDraw") || exporter.contains("Cameo") => "MagicDraw or Cameo",
            Some(exporter) => exporter,
            None if self.is_rsa => "IBM RSA",
            None if self.is_modelio => "Modelio",
            // Neither signs its files, but Papyrus gives every element its type.
            None if self.is_eclipse && self.omits_types => "UML Designer, or another Eclipse tool",
            None if self.is_eclipse => "Papyrus",
            None => "an unknown tool",
        }
        .into()
    }
}
