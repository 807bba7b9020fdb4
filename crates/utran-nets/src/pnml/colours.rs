//! Translates the sorts (colour sets) and terms of symmetric nets.

use foldhash::HashMap;
use indexmap::IndexSet;
use roxmltree::{Node, NodeId};

use super::xml::{MAX_DEPTH, Read, XmlError, attribute, count, elements, joined, only_child, tag};
use crate::spelling::quoted;

const OPERATORS: [(&str, &str); 11] = [
    ("and", "&&"),
    ("or", "||"),
    ("imply", "=>"),
    ("equality", "=="),
    ("inequality", "!="),
    ("lessthan", "<"),
    ("lessthanorequal", "<="),
    ("greaterthan", ">"),
    ("greaterthanorequal", ">="),
    ("subtract", "minus"),
    ("contains", "subset"),
];

pub struct Colours<'a> {
    by_id: HashMap<&'a str, Node<'a, 'a>>,
    are_variables_named_apart: bool,
    /// This maps each sort to the name of its type.
    sorts: HashMap<NodeId, String>,
    types: IndexSet<String>,
    /// These type definitions have not been written yet.
    definitions: String,
    variables: IndexSet<String>,
    iterators: usize,
    depth: usize,
}

impl<'a> Colours<'a> {
    pub fn new(by_id: HashMap<&'a str, Node<'a, 'a>>) -> Self {
        let variables = || by_id.values().filter(|node| tag(**node) == "variabledecl");
        let names = variables().filter_map(|node| node.attribute("name")).filter(|name| !name.is_empty());
        let are_variables_named_apart = IndexSet::<_>::from_iter(names).len() == variables().count();
        Self {
            by_id,
            are_variables_named_apart,
            sorts: HashMap::default(),
            types: IndexSet::new(),
            definitions: String::new(),
            variables: IndexSet::new(),
            iterators: 0,
            depth: 0,
        }
    }

    /// Returns the definitions of the types that have been needed since the last call.
    pub fn take_definitions(&mut self) -> String {
        std::mem::take(&mut self.definitions)
    }

    /// Returns a block that declares the variables that have been used since the last call.
    pub fn take_variables(&mut self) -> String {
        format!("{{ {} }}", String::from_iter(self.variables.drain(..)))
    }

    fn declared(&self, node: Node, by: &str, kind: &str) -> Read<Node<'a, 'a>> {
        let id = attribute(node, by)?;
        match self.by_id.get(id) {
            Some(found) if tag(*found) == kind => Ok(*found),
            Some(found) => Err(XmlError::unsupported(*found)),
            None => Err(XmlError::new(node, format!("nothing is declared as `{id}`"), format!("add a `<{kind}>`"))),
        }
    }

    /// Returns the name of the type for a sort, and defines that type if it is new.
    pub fn sort(&mut self, node: Node<'a, 'a>) -> Read<String> {
        match self.sorts.get(&node.id()) {
            Some(name) => return Ok(name.clone()),
            None if self.depth == MAX_DEPTH => {
                return Err(XmlError::new(node, "this sort is made of itself", "break the circle"));
            }
            None => self.depth += 1,
        }
        let definition = self.definition(node)?;
        self.depth -= 1;
        let (number, is_new) = self.types.insert_full(definition);
        if is_new {
            self.definitions += &format!("typedef {} sort{number}; ", self.types[number]);
        }
        Ok(self.sorts.entry(node.id()).or_insert(format!("sort{number}")).clone())
    }

    fn definition(&mut self, sort: Node<'a, 'a>) -> Read<String> {
        Ok(match tag(sort) {
            "usersort" => self.sort(only_child(self.declared(sort, "declaration", "namedsort")?)?)?,
            "dot" => "struct {}".into(),
            "bool" => "bool".into(),
            "finiteintrange" => format!("int ({}..{})", integer(sort, "start")?, integer(sort, "end")?),
            "cyclicenumeration" | "finiteenumeration" => {
                let names = |by| {
                    elements(sort).map(|constant| attribute(constant, by).map(quoted)).collect::<Read<IndexSet<_>>>()
                };
                let names = names("name")
                    .ok()
                    .filter(|names| names.len() == elements(sort).count())
                    .map_or_else(|| names("id"), Ok)?;
                format!("enum {{ {} }}", Vec::from_iter(names).join(", "))
            }
            "productsort" => match &elements(sort).map(|part| self.sort(part)).collect::<Read<Vec<_>>>()?[..] {
                [only] => only.clone(),
                parts => format!(
                    "struct {{ {} }}",
                    String::from_iter(parts.iter().zip(1..).map(|(ty, nth)| format!("{ty} _{nth}; ")))
                ),
            },
            _ => return Err(XmlError::unsupported(sort)),
        })
    }

    /// Returns the text of a term, in a form that can stand beside any operator.
    pub fn term(&mut self, node: Node<'a, 'a>) -> Read<String> {
        Ok(match tag(node) {
            "dotconstant" => "{}".into(),
            "empty" => "empty".into(),
            "booleanconstant" => matches!(attribute(node, "value")?, "true" | "1").to_string(),
            "numberconstant" => count(node, attribute(node, "value")?)?.to_string(),
            "finiteintrangeconstant" => format!("(is {} ({}))", self.sort(only_child(node)?)?, integer(node, "value")?),
            "useroperator" => {
                let constant = self.declared(node, "declaration", "feconstant")?;
                let sort = self.sort(constant.parent_element().unwrap_or(constant))?;
                format!("(is {sort} {})", constant.prev_siblings().filter(Node::is_element).count() - 1)
            }
            "variable" => {
                let variable = self.declared(node, "refvariable", "variabledecl")?;
                let name = variable.attribute("name").filter(|_| self.are_variables_named_apart);
                let name = quoted(name.unwrap_or(attribute(variable, "id")?));
                let sort = self.sort(only_child(variable)?)?;
                self.variables.insert(format!("{sort} {name}; "));
                name
            }
            "all" => {
                let sort = self.sort(only_child(node)?)?;
                let each = self.iterator();
                format!("({sort} {each}: {each})")
            }
            "tuple" => self.tuple(node)?,
            _ => self.operation(node)?,
        })
    }

    fn operation(&mut self, node: Node<'a, 'a>) -> Read<String> {
        let operator = OPERATORS.iter().find(|(name, _)| *name == tag(node)).map(|(_, symbol)| *symbol);
        let known = ["add", "numberof", "scalarproduct", "not", "successor", "predecessor"];
        if operator.is_none() && !known.contains(&tag(node)) {
            return Err(XmlError::unsupported(node));
        }
        let operands = subterms(node)?.into_iter().map(|operand| self.term(operand)).collect::<Read<Vec<_>>>()?;
        Ok(match (tag(node), operator, &operands[..]) {
            ("add", _, [_, ..]) | ("numberof", _, [_]) => format!("({})", operands.join(", ")),
            ("numberof" | "scalarproduct", _, [count, tokens @ ..]) => format!("({count}#({}))", tokens.join(", ")),
            ("not", _, [operand]) => format!("(!{operand})"),
            ("successor", _, [operand]) => format!("(+{operand})"),
            ("predecessor", _, [operand]) => format!("(|{operand})"),
            ("contains", _, [whole, part]) => format!("({part} subset {whole})"),
            ("subtract", _, [first, rest @ ..]) => format!("({first} minus ({}))", rest.join(", ")),
            ("and" | "or", Some(symbol), [_, ..]) => joined(operands, symbol, ""),
            (_, Some(symbol), [a, b]) => format!("({a} {symbol} {b})"),
            _ => {
                return Err(XmlError::new(
                    node,
                    format!("`<{}>` cannot have {} subterms", tag(node), operands.len()),
                    "correct it",
                ));
            }
        })
    }

    /// Returns the text of a tuple. One that has multisets among its parts stands for their Cartesian product.
    fn tuple(&mut self, node: Node<'a, 'a>) -> Read<String> {
        let parts = subterms(node)?;
        if let [only] = parts[..] {
            return self.term(only);
        }
        let mut loops = String::new();
        let mut values = Vec::new();
        let mut depth = 0;
        for part in parts {
            let term = self.term(part)?;
            if part
                .descendants()
                .any(|it| matches!(tag(it), "all" | "add" | "subtract" | "numberof" | "scalarproduct" | "empty"))
            {
                let count = self.iterator();
                let each = self.iterator();
                loops += &format!("(map {count}#{each} {{ {term} }} {count}#");
                values.push(each);
                depth += 1;
            } else {
                values.push(term);
            }
        }
        Ok(format!("{loops}{{{}}}{}", values.join(", "), ")".repeat(depth)))
    }

    /// Returns a fresh name for an iterator, which no XML file can hold.
    fn iterator(&mut self) -> String {
        self.iterators += 1;
        quoted(&format!("\0{}", self.iterators))
    }
}

fn subterms<'a>(node: Node<'a, 'a>) -> Read<Vec<Node<'a, 'a>>> {
    elements(node)
        .map(|it| if tag(it) == "subterm" { only_child(it) } else { Err(XmlError::unsupported(it)) })
        .collect()
}

fn integer(node: Node, name: &str) -> Read<i32> {
    let text = attribute(node, name)?;
    text.trim().parse().map_err(|_| XmlError::new(node, format!("`{text}` is no integer of 32 bits"), "correct it"))
}
