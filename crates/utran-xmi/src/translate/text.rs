//! Lines of a spec that know their elements, and their layout.

use crate::element::ElementId;

#[derive(Debug, Clone)]
pub struct Line {
    pub element: ElementId,
    pub text: String,
    /// The lines that stand in curly brackets after this one, if it starts a block.
    pub body: Option<Vec<Line>>,
}

impl Line {
    pub fn new(element: ElementId, text: impl Into<String>) -> Self {
        Self { element, text: text.into(), body: None }
    }

    pub fn block(element: ElementId, text: impl Into<String>, body: Vec<Self>) -> Self {
        Self { body: Some(body), ..Self::new(element, text) }
    }

    fn lay_out(&self, depth: usize, rows: &mut Vec<(String, ElementId)>) {
        let indent = "  ".repeat(depth);
        let text = &self.text;
        match self.body.as_deref() {
            None => rows.push((format!("{indent}{text}"), self.element)),
            Some([]) => rows.push((format!("{indent}{text} {{}}"), self.element)),
            Some([only @ Self { body: None, .. }]) => {
                rows.push((format!("{indent}{text} {{ {} }}", only.text), only.element))
            }
            Some(body) => {
                rows.push((format!("{indent}{text} {{"), self.element));
                body.iter().for_each(|line| line.lay_out(depth + 1, rows));
                rows.push((format!("{indent}}}"), self.element));
            }
        }
    }
}

pub fn format(paragraphs: &[Vec<Line>]) -> (String, Vec<ElementId>) {
    let mut rows = Vec::new();
    for paragraph in paragraphs {
        rows.extend(paragraph.first().filter(|_| !rows.is_empty()).map(|first| (String::new(), first.element)));
        paragraph.iter().for_each(|line| line.lay_out(0, &mut rows));
    }
    rows.into_iter().map(|(text, element)| (text + "\n", element)).unzip()
}
