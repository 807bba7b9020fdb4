//! The reachability and LTL formulas of the Model Checking Contest.

use roxmltree::Node;
use utran_source::{Sources, Span};

use super::Aliases;
use super::xml::{self, Read, XmlError, child, count, elements, joined, only_child, tag, text};
use crate::pn::{Lexer, Parsed};
use crate::spelling::quoted;

/// Returns the id and the translation of each formula in a file. One that is not understood does not stop the others.
pub fn formulas(
    sources: &mut Sources,
    name: &str,
    bytes: &[u8],
    aliases: &Aliases,
) -> Parsed<Vec<(String, Parsed<Span>)>> {
    let (file, properties) = xml::read(sources, name, bytes, |root, none| {
        if tag(root) != "property-set" {
            return Err(XmlError::new(root, "this is XML, but has no formulas", "its root should be `<property-set>`"));
        }
        let property = |node| {
            let part = |name| {
                child(node, name)
                    .ok_or_else(|| XmlError::new(node, format!("this property has no `<{name}>`"), "add it"))
            };
            let id = text(part("id")?);
            let mut lines = none.clone();
            let written = part("formula").and_then(only_child).and_then(|formula| query(formula, aliases));
            Ok((id, written.map(|query| lines.push(node, &query)).map(|()| lines)))
        };
        elements(root).filter(|node| tag(*node) == "property").map(property).collect::<Read<Vec<_>>>()
    })?;
    let mut add = |lines: Read<xml::Lines>| match lines.map(|lines| lines.add_to(sources)) {
        Ok(source) => Ok(Lexer::whole(sources, source)),
        Err(error) => Err(file.explain(error, sources)),
    };
    Ok(properties.into_iter().map(|(id, lines)| (id, add(lines))).collect())
}

fn query(node: Node, aliases: &Aliases) -> Read<String> {
    match (tag(node), only_child(node)) {
        ("all-paths", inner) => term(inner?, aliases),
        ("exists-path", Ok(inner)) if tag(inner) == "finally" => {
            Ok(format!("E<> {}", term(only_child(inner)?, aliases)?))
        }
        _ => Err(XmlError::unsupported(node)),
    }
}

/// Returns the text of a term, in a form that can stand beside any operator.
fn term(node: Node, aliases: &Aliases) -> Read<String> {
    let operands = || elements(node).map(|operand| term(operand, aliases)).collect::<Read<Vec<_>>>();
    let prefixed = |operator| Ok(format!("({operator} {})", term(only_child(node)?, aliases)?));
    let each = |what: &str| {
        let name = |id: String| quoted(aliases.get(&id).unwrap_or(&id));
        Vec::from_iter(elements(node).map(|element| format!("({what} {})", name(text(element)))))
    };
    let between = |operator| match &operands()?[..] {
        [a, b] => Ok(format!("({a} {operator} {b})")),
        _ => Err(XmlError::new(node, format!("`<{}>` should hold two elements", tag(node)), "correct it")),
    };
    match tag(node) {
        "globally" => prefixed("[]"),
        "finally" => prefixed("<>"),
        "next" => prefixed("()"),
        "negation" => prefixed("!"),
        "until" => {
            let side = |name| term(only_child(child(node, name).ok_or_else(|| XmlError::unsupported(node))?)?, aliases);
            Ok(format!("({} until {})", side("before")?, side("reach")?))
        }
        "conjunction" => Ok(joined(operands()?, "&&", "true")),
        "disjunction" => Ok(joined(operands()?, "||", "false")),
        "true" | "false" | "deadlock" => Ok(tag(node).into()),
        "is-fireable" => Ok(joined(each("enabled"), "||", "false")),
        "tokens-count" => Ok(joined(each("cardinality place"), "+", "0")),
        "integer-constant" => count(node, &text(node)).map(|number| number.to_string()),
        "integer-sum" => Ok(joined(operands()?, "+", "0")),
        "integer-le" => between("<="),
        _ => Err(XmlError::unsupported(node)),
    }
}
