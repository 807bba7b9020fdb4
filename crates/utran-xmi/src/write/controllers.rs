//! The types, signals, classes, objects, environments and claims of a spec, as one package.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use utran_graph::keywords::{Declaration, FairnessKeyword, Keyword};
use utran_graph::machines::Fairness;
use utran_syntax::ast::machines::{Attribute, Claim, ClaimKind, Class, Controllers, Object, Term, TermKind};
use utran_syntax::ast::{Expr, ExprKind, Name};
use utran_syntax::{excerpt, written_name};

use super::Writer;
use super::profile::{PRIMITIVES, UNLIMITED};
use super::tree::Node;
use crate::package;

/// The package of controllers while it is being written.
pub struct Package<'w, 'a> {
    pub writer: &'w mut Writer<'a>,
    pub controllers: &'a Controllers,
    /// The ids of the classes and the enumerations, by their names.
    types: HashMap<&'a str, String>,
    /// The ids of the literals and the attributes, by the name of their type and their own.
    members: HashMap<(&'a str, &'a str), String>,
    objects: HashMap<&'a str, String>,
    /// The ids of the ranges that serve as types, by their text.
    ranges: IndexMap<String, String>,
    /// The ids of the signals and of their events, by the signal's name. The answers of transactions are among them.
    pub signals: HashMap<String, [String; 2]>,
    /// The associations, events and answers, which are made when they are first needed.
    pub implied: Vec<Node>,
}

impl<'a> Writer<'a> {
    /// Returns the package of controllers, unless the spec has nothing to put in it.
    pub(super) fn controllers(&mut self) -> Option<Node> {
        let controllers = &self.file.controllers;
        let mut package = Package {
            writer: self,
            controllers,
            types: HashMap::default(),
            members: HashMap::default(),
            objects: HashMap::default(),
            ranges: IndexMap::new(),
            signals: HashMap::default(),
            implied: Vec::new(),
        };
        package.allot_ids();
        let contents = Some(package.contents()).filter(|contents| !contents.is_empty())?;
        let node = Node::typed("packagedElement", "uml:Package", "_controllers");
        Some(node.with_all([("name", "Controllers"), ("URI", package::URI)]).containing(contents))
    }
}

impl<'a> Package<'_, 'a> {
    /// Gives an id to everything that can be referred to before it is written.
    fn allot_ids(&mut self) {
        let Controllers { enumerations, signals, classes, objects, .. } = self.controllers;
        let literals = enumerations.iter().map(|(name, literals)| (name, Vec::from_iter(literals)));
        let attributes = classes.iter().map(|it| (&it.name, it.attributes.iter().map(|it| &it.name).collect()));
        for (name, members) in literals.chain(attributes) {
            self.types.insert(&name.value, self.writer.id());
            for member in members {
                self.members.insert((&name.value, &member.value), self.writer.id());
            }
        }
        for (name, _) in signals {
            self.signals.insert(name.value.clone(), [self.writer.id(), self.writer.id()]);
        }
        for object in objects {
            self.objects.insert(&object.name.value, self.writer.id());
        }
    }

    fn contents(&mut self) -> Vec<Node> {
        let Controllers { enumerations, signals, classes, objects, environments, claims, requested: _, sent: _ } =
            self.controllers;
        let mut nodes = Vec::new();
        for environment in environments {
            let steps = String::from_iter(self.lines(&environment.value).iter().map(|step| format!("  {step}\n")));
            nodes.push(self.comment("_controllers", &format!("{} {{\n{steps}}}", Declaration::Environment.word())));
        }
        nodes.extend(claims.iter().map(|claim| self.claim(claim)));
        nodes.extend(enumerations.iter().map(|(name, literals)| self.enumeration(name, literals)));
        nodes.extend(signals.iter().flat_map(|(name, parameters)| self.signal(name, parameters)));
        nodes.extend(classes.iter().map(|class| self.class(class)));
        nodes.extend(objects.iter().map(|object| self.object(object)));
        let range = |(range, id): (&String, &String)| packaged("uml:PrimitiveType", id).with("name", range);
        nodes.extend(self.ranges.iter().map(range));
        nodes.append(&mut self.implied);
        nodes
    }

    fn claim(&mut self, Claim { name, kind, body }: &Claim) -> Node {
        let body = self.term(body);
        let property = Declaration::Property.word();
        let fair = |fairness: FairnessKeyword| format!("{property} with {} fairness {{ {body} }}", fairness.word());
        let text = match kind {
            ClaimKind::Invariant => body.clone(),
            ClaimKind::Reachable => format!("{} {{ {body} }}", Declaration::Reachable.word()),
            ClaimKind::Property(Fairness::None) => format!("{property} {{ {body} }}"),
            ClaimKind::Property(Fairness::Weak) => fair(FairnessKeyword::Weak),
            ClaimKind::Property(Fairness::Strong) => fair(FairnessKeyword::Strong),
        };
        let id = self.writer.id();
        self.constraint(&id, text).with("name", self.writer.name(name))
    }

    fn enumeration(&self, name: &'a Name, literals: &'a [Name]) -> Node {
        let literals = literals.iter().map(|literal| {
            Node::typed("ownedLiteral", "uml:EnumerationLiteral", self.member(name, literal))
                .with("name", self.writer.name(literal))
        });
        let node = packaged("uml:Enumeration", &self.types[name.value.as_str()]);
        node.with("name", self.writer.name(name)).containing(literals)
    }

    fn signal(&mut self, name: &Name, parameters: &[(Name, Expr)]) -> [Node; 2] {
        if package::split_answer(&name.value).is_some() {
            self.writer.refuse(name, "a signal of such a name is the answer of a transaction");
        }
        let mut taken = HashSet::default();
        let attributes = Vec::from_iter(parameters.iter().map(|(parameter, sort)| {
            if !taken.insert(&parameter.value) {
                self.writer.refuse(parameter, "the parameters of a signal need different names");
            }
            let property = Node::typed("ownedAttribute", "uml:Property", &self.writer.id());
            self.typed(property.with("name", self.writer.name(parameter)), sort)
        }));
        let [signal, event] = signal_and_event(self.writer.name(name), &self.signals[&name.value]);
        [signal.containing(attributes), event]
    }

    fn class(&mut self, Class { name, attributes, machines }: &'a Class) -> Node {
        let attributes = Vec::from_iter(attributes.iter().map(|attribute| self.attribute(name, attribute)));
        let ids = Vec::from_iter(machines.iter().map(|_| self.writer.id()));
        let machines = Vec::from_iter(machines.iter().zip(&ids).map(|(machine, id)| self.machine(machine, id)));
        packaged("uml:Class", &self.types[name.value.as_str()])
            .with("name", self.writer.name(name))
            .with_all(ids.first().into_iter().flat_map(|id| [("classifierBehavior", &**id), ("isActive", "true")]))
            .containing(attributes.into_iter().chain(machines))
    }

    fn attribute(&mut self, class: &'a Name, Attribute { name, rows, sort, initial }: &'a Attribute) -> Node {
        let id = self.member(class, name).to_owned();
        let rows = rows.as_ref().map(|rows| self.writer.text(rows));
        // A multiplicity says only how many rows there are, and one of 1 is no array.
        let count = rows.as_ref().and_then(|rows| integer(rows.strip_prefix("1..")?)).filter(|count| *count > 1);
        let bounds = match count {
            Some(count) => Some([count.to_string(), count.to_string()]),
            None => rows.as_ref().map(|_| ["1".into(), UNLIMITED.into()]),
        };
        let name = self.indexed(name, rows.filter(|_| count.is_none()));
        let mut property = self.typed(Node::typed("ownedAttribute", "uml:Property", &id).with("name", name), sort);
        if let Some([lower, upper]) = bounds {
            property = property.with_all([("isOrdered", "true"), ("isUnique", "false")]).containing([
                Node::typed("lowerValue", "uml:LiteralInteger", &self.writer.id()).with("value", lower),
                Node::typed("upperValue", "uml:LiteralUnlimitedNatural", &self.writer.id()).with("value", upper),
            ]);
        }
        if self.controllers.classes.iter().any(|class| name_in(sort) == Some(&class.name.value)) {
            property = property.with("association", self.association(class, &id));
        }
        property.containing(initial.iter().map(|value| self.value("defaultValue", value, sort)))
    }

    /// Adds the association of a link, which any number of objects can have to the same object, and returns its id.
    fn association(&mut self, class: &Name, link: &str) -> String {
        let [id, end] = [self.writer.id(), self.writer.id()];
        let bounds = [
            Node::typed("lowerValue", "uml:LiteralInteger", &self.writer.id()),
            Node::typed("upperValue", "uml:LiteralUnlimitedNatural", &self.writer.id()).with("value", UNLIMITED),
        ];
        let owner = Node::typed("ownedEnd", "uml:Property", &end).with("type", &self.types[class.value.as_str()]);
        let association = packaged("uml:Association", &id).with("memberEnd", format!("{link} {end}"));
        self.implied.push(association.containing([owner.with("association", &id).containing(bounds)]));
        id
    }

    fn typed(&mut self, property: Node, sort: &Expr) -> Node {
        let name = name_in(sort);
        let is_constant = self.writer.file.constants.iter().any(|(constant, _)| name == Some(&constant.value));
        let primitive = |name| [Node::link("type", "uml:PrimitiveType", format!("{PRIMITIVES}#{name}"))];
        match name {
            Some(name) if let Some(id) = self.types.get(name) => property.with("type", id),
            Some("bool") if !is_constant => property.containing(primitive("Boolean")),
            Some("int") if !is_constant => property.containing(primitive("Integer")),
            _ => property.with("type", &*self.ranges.entry(self.writer.text(sort)).or_insert_with(|| self.writer.id())),
        }
    }

    fn object(&mut self, Object { name, indices, class, values }: &'a Object) -> Node {
        let indices = indices.as_ref().map(|(index, range)| match index {
            Some(index) => format!("{} in {}", excerpt(self.writer.sources, index.span), self.writer.text(range)),
            None => self.writer.text(range),
        });
        let classes = self.controllers.classes.iter().filter(|it| it.name.value == class.value);
        let attributes = HashMap::from_iter(classes.flat_map(|it| &it.attributes).map(|it| (&it.name.value, &it.sort)));
        let slots = Vec::from_iter(values.iter().map(|(attribute, value)| {
            // A single value of a slot stands for all rows, so a list of one keeps its brackets.
            let values = match &value.value {
                TermKind::List(items) if items.len() > 1 => items,
                _ => std::slice::from_ref(value),
            };
            Node::typed("slot", "uml:Slot", &self.writer.id())
                .with("definingFeature", self.member(class, attribute))
                .containing(values.iter().map(|value| self.value("value", value, attributes[&attribute.value])))
        }));
        packaged("uml:InstanceSpecification", &self.objects[name.value.as_str()])
            .with("name", self.indexed(name, indices))
            .with("classifier", &self.types[class.value.as_str()])
            .containing(slots)
    }

    /// Returns the name of an attribute or an object, followed by its indices if it has any.
    fn indexed(&self, name: &Name, indices: Option<String>) -> String {
        let own = self.writer.name(name);
        if own.contains('[') {
            self.writer.refuse(name, "a `[` in the name of an attribute or an object starts its indices");
        } else if indices.is_some() && own.trim() != own {
            self.writer.refuse(name, "the name of an array cannot start or end with a blank");
        }
        indices.map_or(own.into(), |indices| format!("{own}[{indices}]"))
    }

    /// Returns an initial value. It is a literal or an instance only if that is read as the very same text.
    fn value(&mut self, feature: &str, value: &Term, sort: &Expr) -> Node {
        let text = self.term(value);
        let id = self.writer.id();
        let instance = match &value.value {
            TermKind::Name(name) if written_name(name) == text => {
                let enumeration = self.controllers.enumerations.iter().find(|it| name_in(sort) == Some(&it.0.value));
                let literal = enumeration.and_then(|(owner, _)| self.members.get(&(&*owner.value, &**name)));
                literal.or(self.objects.get(name.as_str()))
            }
            _ => None,
        };
        match (instance, text.as_str()) {
            (Some(instance), _) => Node::typed(feature, "uml:InstanceValue", &id).with("instance", instance),
            (None, "true" | "false") => Node::typed(feature, "uml:LiteralBoolean", &id).with("value", text),
            (None, "none") => Node::typed(feature, "uml:LiteralNull", &id),
            _ if integer(&text).is_some() => Node::typed(feature, "uml:LiteralInteger", &id).with("value", text),
            _ => opaque(Node::typed(feature, "uml:OpaqueExpression", &id), text),
        }
    }

    fn member(&self, owner: &'a Name, name: &'a Name) -> &str {
        &self.members[&(owner.value.as_str(), name.value.as_str())]
    }

    pub fn constraint(&mut self, id: &str, text: String) -> Node {
        let specification = Node::typed("specification", "uml:OpaqueExpression", &self.writer.id());
        Node::typed("ownedRule", "uml:Constraint", id).containing([opaque(specification, text)])
    }

    /// Returns a comment on the subject, which holds a piece of a spec.
    pub fn comment(&mut self, subject: &str, code: &str) -> Node {
        Node::typed("ownedComment", "uml:Comment", &self.writer.id())
            .with("annotatedElement", subject)
            .containing([Node::new("body").saying(format!("utran: {code}"))])
    }

    pub fn term(&self, term: &Term) -> String {
        excerpt(self.writer.sources, term.span)
    }
}

pub fn packaged(kind: &str, id: &str) -> Node {
    Node::typed("packagedElement", kind, id)
}

/// Returns a signal without parameters, and the event of its arrival.
pub fn signal_and_event(name: &str, [signal, event]: &[String; 2]) -> [Node; 2] {
    [
        packaged("uml:Signal", signal).with("name", name),
        packaged("uml:SignalEvent", event).with("name", name).with("signal", signal),
    ]
}

/// Gives an opaque behaviour or expression its body.
pub fn opaque(node: Node, code: String) -> Node {
    node.containing([Node::new("language").saying("utran"), Node::new("body").saying(code)])
}

fn name_in(sort: &Expr) -> Option<&str> {
    if let ExprKind::Name(name) = &sort.value { Some(name) } else { None }
}

/// Returns the number that a text is, if UML would write it in the same way.
fn integer(text: &str) -> Option<i32> {
    text.parse().ok().filter(|number: &i32| number.to_string() == text)
}
