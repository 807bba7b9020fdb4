//! Which tool wrote a file. Only the meaning of an omitted tag depends on that.

use crate::document::{Element, Space};

#[derive(Default)]
pub struct Signs {
    pub has_uml: bool,
    /// As `xmi:Documentation` names it.
    exporter: Option<String>,
    /// Such tools leave out a tag that has its default value.
    pub is_eclipse: bool,
    /// RSA keeps a part of a model in it.
    pub is_fragment: bool,
    is_rsa: bool,
    is_modelio: bool,
    omits_types: bool,
}

impl Signs {
    pub fn note_instruction(&mut self, instruction: &str) {
        self.is_rsa |= instruction.starts_with("com.ibm.xtools");
        self.is_fragment |= instruction.contains("com.ibm.xtools.uml.msl.fragment");
    }

    pub fn note_element(&mut self, element: &Element, space: Space, uri: &str) {
        self.has_uml |= space == Space::Uml;
        self.is_eclipse |= space == Space::Uml && uri.contains("eclipse.org");
        self.is_modelio |= element.tag == "eAnnotations" && element.get("source") == Some("Objing");
        self.omits_types |= space == Space::None && element.kind.is_empty() && element.id().is_some();
    }

    /// Some tools give their name as an attribute, and some as a child.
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
