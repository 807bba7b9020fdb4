//! Steps as the nodes and edges of an activity.

use indexmap::IndexMap;
use utran_graph::keywords::{Clause, Keyword};
use utran_source::Span;
use utran_syntax::ast::{Expr, Setting, Step, StepKind, Values};
use utran_syntax::{excerpt, written_name};

use super::tree::Node;
use super::{Tags, Writer, activity_id};
use crate::marte::Duration;
use crate::profile::Stereotype;
use crate::profile::keywords::{KeywordTag, stereotype_of_step, tag_of_clause};

/// What is inside one activity or structured node.
#[derive(Default)]
pub struct Drawing {
    /// The nodes by their ids, each with the ids of its incoming and its outgoing edges.
    nodes: IndexMap<String, (Node, [Vec<String>; 2])>,
    edges: Vec<Node>,
    /// The ids of the «AbortOP»s. Like `calls`, which has the `tid`s that are called, it includes nested ones.
    pub aborts: Vec<String>,
    pub calls: Vec<usize>,
}

/// An edge that has no target yet.
pub struct OpenEdge {
    source: String,
    weight: Option<String>,
    delay: Option<Tags>,
}

/// What the steps that are being drawn belong to.
#[derive(Clone, Copy)]
struct Owner {
    tid: usize,
    /// Whether the steps are in a structured node, and not right in the activity.
    is_nested: bool,
}

impl Drawing {
    /// Puts the drawing into an activity. Eclipse UML2 keeps the nodes that an activity has apart from those that it
    /// owns, so they are listed too, and its structured nodes are also its groups.
    pub fn fill(self, activity: Node) -> Node {
        let groups = self.nodes.iter().filter(|(_, (node, _))| node.tag() == "structuredNode").map(|(id, _)| &**id);
        let groups = Vec::from_iter(groups).join(" ");
        let nodes = Vec::from_iter(self.nodes.keys().map(String::as_str)).join(" ");
        let lists = [("node", &*nodes), ("group", &*groups)].into_iter().filter(|(_, ids)| !ids.is_empty());
        activity.with_all(lists).containing(self.finish())
    }

    /// Returns the drawing that has nothing but a structured node, with this drawing inside.
    pub fn enclosed(self, id: &str, name: &str) -> Self {
        let node = Node::typed("structuredNode", "uml:StructuredActivityNode", id).with("name", name);
        let nodes = [(id.into(), (node.containing(self.finish()), Default::default()))].into();
        Self { nodes, ..Self::default() }
    }

    fn finish(self) -> Vec<Node> {
        let nodes = self.nodes.into_values().map(|(node, edges)| {
            let lists = ["incoming", "outgoing"].into_iter().zip(edges).filter(|(_, edges)| !edges.is_empty());
            lists.fold(node, |node, (feature, edges)| node.with(feature, edges.join(" ")))
        });
        self.edges.into_iter().chain(nodes).collect()
    }
}

impl Writer<'_> {
    pub(super) fn draw(&mut self, steps: &[Step], tid: usize, is_nested: bool) -> Drawing {
        let mut drawing = Drawing::default();
        let start = self.start(&mut drawing);
        let ends = self.chain(&mut drawing, start, steps, Owner { tid, is_nested });
        self.end(&mut drawing, ends, is_nested);
        drawing
    }

    pub(super) fn start(&mut self, drawing: &mut Drawing) -> OpenEdge {
        self.node(drawing, [], "node", "uml:InitialNode", |node| node)
    }

    pub(super) fn end(&mut self, drawing: &mut Drawing, tails: Vec<OpenEdge>, is_nested: bool) {
        self.node(
            drawing,
            tails,
            "node",
            if is_nested { "uml:FlowFinalNode" } else { "uml:ActivityFinalNode" },
            |node| node,
        );
    }

    /// Draws the steps one after another, and returns the ends of the paths through them.
    fn chain(&mut self, drawing: &mut Drawing, mut tail: OpenEdge, steps: &[Step], owner: Owner) -> Vec<OpenEdge> {
        for (position, step) in steps.iter().enumerate() {
            let keyword = step.value.keyword();
            let stereotype = stereotype_of_step(keyword);
            tail = match &step.value {
                StepKind::Choose(branches) if position + 1 == steps.len() => {
                    return self.decision(drawing, tail, branches, owner);
                }
                // A node around it says where its branches meet again.
                StepKind::Choose(_) => {
                    self.structured(drawing, tail, keyword.word(), std::slice::from_ref(step), owner)
                }
                StepKind::For { name, values, body } => {
                    let values = match values {
                        Values::List(values) => {
                            format!("[{}]", Vec::from_iter(values.iter().map(|value| self.text(value))).join(", "))
                        }
                        Values::Range(range) => self.text(range),
                    };
                    let variable = written_name(&name.value);
                    let node = self.structured(
                        drawing,
                        tail,
                        &format!("{} {variable} in {values}", keyword.word()),
                        body,
                        owner,
                    );
                    self.apply(stereotype, &node.source, vec![("variable", variable), ("values", values)]);
                    node
                }
                StepKind::Delay(delay) => {
                    // An edge has one delay.
                    let tail = if tail.delay.is_some() {
                        self.node(drawing, [tail], "node", "uml:MergeNode", |node| node)
                    } else {
                        tail
                    };
                    OpenEdge { delay: Some(delay_tags(self.text(delay))), ..tail }
                }
                StepKind::Run(call) => {
                    let tid = self.number(&self.tids, &call.name);
                    let name = excerpt(self.sources, step.span);
                    let node = self.node(drawing, [tail], "node", "uml:CallBehaviorAction", |node| {
                        node.with("name", name).with("behavior", activity_id(tid))
                    });
                    if !call.arguments.is_empty() {
                        self.apply(
                            stereotype,
                            &node.source,
                            call.arguments.iter().map(|argument| ("arguments", self.text(argument))).collect(),
                        );
                    }
                    drawing.calls.push(tid);
                    node
                }
                StepKind::Pick { names, rows, skew } => {
                    let rows =
                        skew.iter().fold(self.text(rows), |rows, skew| format!("zipf({rows}, {})", self.text(skew)));
                    let names = Vec::from_iter(names.iter().map(|name| written_name(&name.value))).join(", ");
                    self.action(drawing, tail, step.span, stereotype, vec![("variable", names), ("rows", rows)])
                }
                StepKind::Enter(mode) => {
                    self.action(drawing, tail, step.span, stereotype, vec![("mode", written_name(&mode.value))])
                }
                StepKind::Confirm(item) => {
                    self.action(drawing, tail, step.span, stereotype, vec![("item", excerpt(self.sources, item.span))])
                }
                StepKind::Activate(actor) => {
                    self.action(drawing, tail, step.span, stereotype, vec![("actor", written_name(&actor.value))])
                }
                StepKind::Access(_, item, clauses) => {
                    self.action(drawing, tail, step.span, stereotype, self.tags(owner, clauses, self.item(item)))
                }
                StepKind::Begin(clauses)
                | StepKind::Compute(clauses)
                | StepKind::Commit(clauses)
                | StepKind::Abort(clauses) => {
                    self.action(drawing, tail, step.span, stereotype, self.tags(owner, clauses, Tags::new()))
                }
            };
        }
        vec![tail]
    }

    fn decision(
        &mut self,
        drawing: &mut Drawing,
        tail: OpenEdge,
        branches: &[(Expr, Vec<Step>)],
        owner: Owner,
    ) -> Vec<OpenEdge> {
        let decision = self.node(drawing, [tail], "node", "uml:DecisionNode", |node| node).source;
        let ends = branches.iter().flat_map(|(weight, steps)| {
            let weight = Some(self.text(weight)).filter(|weight| weight != "1" || branches.len() == 1);
            let ends = self.chain(drawing, OpenEdge { source: decision.clone(), weight, delay: None }, steps, owner);
            // The edges of a decision must be written in the order of its branches, so none is left open.
            let close = |end: OpenEdge| {
                if end.source == decision {
                    self.node(drawing, [end], "node", "uml:MergeNode", |node| node)
                } else {
                    end
                }
            };
            ends.into_iter().map(close).collect::<Vec<_>>()
        });
        ends.collect()
    }

    fn structured(
        &mut self,
        drawing: &mut Drawing,
        tail: OpenEdge,
        name: &str,
        steps: &[Step],
        owner: Owner,
    ) -> OpenEdge {
        let mut inner = self.draw(steps, owner.tid, true);
        drawing.aborts.append(&mut inner.aborts);
        drawing.calls.append(&mut inner.calls);
        let feature = if owner.is_nested { "node" } else { "structuredNode" };
        self.node(drawing, [tail], feature, "uml:StructuredActivityNode", |node| {
            node.with("name", name).containing(inner.finish())
        })
    }

    fn tags(&self, owner: Owner, clauses: &[Setting<Clause>], mut tags: Tags) -> Tags {
        tags.push(("tid", owner.tid.to_string()));
        tags.extend(clauses.iter().map(|Setting { key, value }| match key.value {
            Clause::Takes | Clause::ValidFor | Clause::Waits => (tag_of_clause(key.value), self.duration(value)),
            Clause::On | Clause::ForUpdate | Clause::Immediate => KeywordTag::of(key.value).holding(self.text(value)),
        }));
        tags
    }

    /// Draws an action, which is named after the step's text.
    pub(super) fn action(
        &mut self,
        drawing: &mut Drawing,
        tail: OpenEdge,
        text: Span,
        stereotype: Stereotype,
        tags: Tags,
    ) -> OpenEdge {
        let name = excerpt(self.sources, text);
        let action = self.node(drawing, [tail], "node", "uml:OpaqueAction", |node| node.with("name", name));
        self.apply(stereotype, &action.source, tags);
        drawing.aborts.extend((stereotype == Stereotype::AbortOP).then(|| action.source.clone()));
        action
    }

    fn node(
        &mut self,
        drawing: &mut Drawing,
        tails: impl IntoIterator<Item = OpenEdge>,
        feature: &str,
        kind: &str,
        fill: impl FnOnce(Node) -> Node,
    ) -> OpenEdge {
        let id = self.id();
        let mut incoming = Vec::new();
        for OpenEdge { source, weight, delay } in tails {
            let edge = self.id();
            weight.into_iter().for_each(|weight| self.apply(Stereotype::Branch, &edge, vec![("weight", weight)]));
            delay.into_iter().for_each(|tags| self.apply(Stereotype::DelayedNext, &edge, tags));
            drawing
                .edges
                .push(Node::typed("edge", "uml:ControlFlow", &edge).with("target", &id).with("source", &source));
            drawing.nodes.entry(source).and_modify(|(_, [_, outgoing])| outgoing.push(edge.clone()));
            incoming.push(edge);
        }
        drawing.nodes.insert(id.clone(), (fill(Node::typed(feature, kind, &id)), [incoming, Vec::new()]));
        OpenEdge { source: id, weight: None, delay: None }
    }
}

fn delay_tags(delay: String) -> Tags {
    let (low, high) = delay.split_once("..").unwrap_or((&delay, &delay));
    if Duration::write(&delay).starts_with("(expr") {
        return vec![("delay", delay)];
    }
    vec![("min_delay", Duration::write(low)), ("max_delay", Duration::write(high))]
}
