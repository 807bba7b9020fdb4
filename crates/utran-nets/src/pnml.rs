//! Reads PNML and the formulas of the Model Checking Contest. Both are translated into the language of Maria, line by
//! line, and each line knows the element that it stands for.
//!
//! A stored graph is named by the tokens of the translation, so a change to those loses users' searches.

mod colours;
mod formulas;
mod xml;

use foldhash::{HashMap, HashSet};
use roxmltree::Node;
use utran_source::{SourceId, Sources};

use self::colours::Colours;
pub use self::formulas::formulas;
pub use self::xml::is_xml;
use self::xml::{Lines, Read, XmlError, attribute, child, elements, structure, tag, text};
use crate::pn::Parsed;
use crate::spelling::quoted;

/// These labels say nothing about how a net behaves.
const IGNORED_LABELS: [&str; 5] = ["name", "graphics", "toolspecific", "arcpath", "orientation"];

/// Maps the ids of places and transitions to their names.
pub type Aliases = HashMap<String, String>;

struct Reader<'a> {
    by_id: HashMap<&'a str, Node<'a, 'a>>,
    aliases: Aliases,
    colours: Colours<'a>,
}

pub fn net(sources: &mut Sources, name: &str, bytes: &[u8]) -> Parsed<(SourceId, Aliases)> {
    let (lines, aliases) = xml::read(sources, name, bytes, |root, lines| {
        let nets = Vec::from_iter(elements(root).filter(|node| tag(root) == "pnml" && tag(*node) == "net"));
        match nets[..] {
            [net] => Reader::new(net)?.write(net, lines),
            [] => Err(XmlError::new(root, "this is XML, but has no net in PNML", "its root should be `<pnml>`")),
            [_, second, ..] => Err(XmlError::new(second, "this file has several nets", "keep one to a file")),
        }
    })?;
    Ok((lines.add_to(sources), aliases))
}

impl<'a> Reader<'a> {
    fn new(net: Node<'a, 'a>) -> Read<Self> {
        let mut by_id = HashMap::default();
        let mut aliases = Aliases::default();
        let nodes = contents(net);
        let declarations = nodes.iter().filter(|node| tag(**node) == "declaration").flat_map(Node::descendants);
        for node in
            nodes.iter().copied().chain(declarations).filter(|node| !matches!(tag(*node), "arc" | "declaration"))
        {
            if node.attribute("id").is_some_and(|id| by_id.insert(id, node).is_some()) {
                return Err(XmlError::new(node, "another element has this id", "give each its own"));
            }
        }
        // Names are for people, but only ids have to differ.
        for kind in ["place", "transition"] {
            let all = || nodes.iter().copied().filter(|node| tag(*node) == kind);
            let name = |node| child(node, "name").map(text).filter(|name| !name.is_empty());
            let are_distinct = all().filter_map(name).collect::<HashSet<_>>().len() == all().count();
            for node in all() {
                let id = attribute(node, "id")?;
                aliases.insert(id.into(), name(node).filter(|_| are_distinct).unwrap_or_else(|| id.into()));
            }
        }
        Ok(Self { colours: Colours::new(by_id.clone()), by_id, aliases })
    }

    fn write(mut self, net: Node<'a, 'a>, lines: &mut Lines) -> Read<Aliases> {
        let mut nodes = contents(net);
        nodes.sort_by_key(|node| tag(*node) == "arc");
        for node in nodes {
            let line = match tag(node) {
                "place" => self.place(node)?,
                "transition" => self.transition(node)?,
                "arc" => self.arc(node)?,
                "declaration" | "referencePlace" | "referenceTransition" | "finalmarkings" => continue,
                _ => return Err(XmlError::unsupported(node)),
            };
            lines.push(node, &(self.colours.take_definitions() + &line));
        }
        Ok(self.aliases)
    }

    fn name(&self, node: Node) -> Read<String> {
        Ok(quoted(&self.aliases[attribute(node, "id")?]))
    }

    fn place(&mut self, node: Node<'a, 'a>) -> Read<String> {
        ensure_only(node, &["type", "initialMarking", "hlinitialMarking"])?;
        let sort = child(node, "type").map(|ty| self.colours.sort(structure(ty)?)).transpose()?;
        let tokens = self.tokens(node, "initialMarking", "hlinitialMarking")?.unwrap_or_else(|| "empty".into());
        Ok(format!("place {} {}: {tokens};", self.name(node)?, sort.as_deref().unwrap_or("struct {}")))
    }

    fn transition(&mut self, node: Node<'a, 'a>) -> Read<String> {
        ensure_only(node, &["condition"])?;
        let gate = child(node, "condition").map(|condition| self.colours.term(structure(condition)?)).transpose()?;
        Ok(format!(
            "trans {} {} gate {};",
            self.name(node)?,
            self.colours.take_variables(),
            gate.as_deref().unwrap_or("true")
        ))
    }

    fn arc(&mut self, node: Node<'a, 'a>) -> Read<String> {
        ensure_only(node, &["type", "inscription", "hlinscription"])?;
        let kind = child(node, "type").map(|ty| ty.attribute("value").map_or_else(|| text(ty), String::from));
        if let Some(kind) = kind.as_deref().or(node.attribute("type")).filter(|kind| *kind != "normal") {
            return Err(XmlError::new(
                node,
                format!("an arc of the type `{kind}` is not supported"),
                "use only ordinary arcs",
            ));
        }
        let source = self.end(node, "source")?;
        let target = self.end(node, "target")?;
        let (place, transition, side) = match (tag(source), tag(target)) {
            ("place", "transition") => (source, target, "in"),
            ("transition", "place") => (target, source, "out"),
            _ => {
                return Err(XmlError::new(node, "this arc does not join a place and a transition", "correct its ends"));
            }
        };
        let tokens = self.tokens(node, "inscription", "hlinscription")?.unwrap_or_else(|| "{}".into());
        let variables = self.colours.take_variables();
        Ok(format!("trans {} {variables} {side} {{ {}: {tokens}; }};", self.name(transition)?, self.name(place)?))
    }

    /// Returns the place or transition at one end of an arc, following any reference nodes.
    fn end(&self, arc: Node<'a, 'a>, which: &str) -> Read<Node<'a, 'a>> {
        let mut id = attribute(arc, which)?;
        for _ in 0..xml::MAX_DEPTH {
            match self.by_id.get(id) {
                Some(node) if tag(*node).starts_with("reference") => id = attribute(*node, "ref")?,
                Some(node) => return Ok(*node),
                None => break,
            }
        }
        Err(XmlError::new(
            arc,
            format!("there is no place or transition `{id}`"),
            format!("correct the `{which}` of this arc"),
        ))
    }

    fn tokens(&mut self, node: Node<'a, 'a>, plain: &str, coloured: &str) -> Read<Option<String>> {
        match (child(node, coloured), child(node, plain)) {
            (Some(label), _) => self.colours.term(structure(label)?).map(Some),
            (None, Some(label)) => xml::count(label, &text(label)).map(|count| Some(format!("{count}#{{}}"))),
            (None, None) => Ok(None),
        }
    }
}

/// Returns the elements of a net or a page, with those of the pages in it.
fn contents<'a>(page: Node<'a, 'a>) -> Vec<Node<'a, 'a>> {
    let inner = |node| if tag(node) == "page" { contents(node) } else { vec![node] };
    elements(page).filter(|node| !IGNORED_LABELS.contains(&tag(*node))).flat_map(inner).collect()
}

/// Refuses any other label or attribute, since one such as a capacity or a priority might change what the net does.
fn ensure_only(node: Node, labels: &[&str]) -> Read<()> {
    let is_foreign = |name: &&str| !["id", "source", "target", "type", "name", "x", "y"].contains(name);
    if let Some(name) = node.attributes().filter(|it| it.namespace().is_none()).map(|it| it.name()).find(is_foreign) {
        return Err(XmlError::new(
            node,
            format!("the attribute `{name}` is not supported"),
            "export the net as standard PNML",
        ));
    }
    let is_unknown = |label: &Node| !labels.contains(&tag(*label)) && !IGNORED_LABELS.contains(&tag(*label));
    elements(node).find(is_unknown).map_or(Ok(()), |label| Err(XmlError::unsupported(label)))
}
