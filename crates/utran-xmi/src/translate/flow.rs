//! From the nodes and edges of an activity to nested steps.

use foldhash::{HashMap, HashSet};
use utran_graph::keywords::{Keyword, StepKeyword};
use utran_graph::limits;
use utran_source::Code;

use super::text::Line;
use super::{Translation, duration};
use crate::applications::Application;
use crate::element::ElementId;
use crate::marte::Duration;
use crate::model::Model;
use crate::problem::{Checked, Problem};
use crate::profile::Stereotype;

/// The most work that is spent on flows. Branches that do not meet again repeat what follows them, so the text can grow
/// faster than the drawing.
const MAX_WORK: usize = 100 * limits::STEPS;
const WORK_A_STEP: usize = 20;

/// The control flows by their source, wherever a tool has put them.
#[derive(Default)]
pub struct Edges {
    leaving: HashMap<ElementId, Vec<ElementId>>,
    entered: HashSet<ElementId>,
}

impl Edges {
    pub fn of(model: &Model) -> Self {
        let mut edges = Self::default();
        for edge in (0..model.elements.len()).filter(|edge| model.elements[*edge].kind == "ControlFlow") {
            let [sources, targets] = ["source", "target"].map(|end| model.references(edge, end).unwrap_or_default());
            sources.into_iter().for_each(|source| edges.leaving.entry(source).or_default().push(edge));
            edges.entered.extend(targets);
        }
        edges
    }
}

/// The nodes of an activity or of a structured node, each with its edges and their targets.
struct Flow {
    onward: HashMap<ElementId, Vec<(ElementId, ElementId)>>,
    /// Each node's position in a topological order, which Kahn's algorithm finds.
    rank: HashMap<ElementId, usize>,
    start: ElementId,
}

/// A function that turns an action into its step.
pub type Action<'a, 'b> = &'b mut dyn FnMut(&mut Translation<'a>, ElementId) -> Checked<Line>;

impl<'a> Translation<'a> {
    pub(super) fn steps(&mut self, container: ElementId, depth: usize, action: Action<'a, '_>) -> Checked<Vec<Line>> {
        let Some(flow) = self.flow(container)? else { return Ok(Vec::new()) };
        self.walk(&flow, flow.start, None, depth, action)
    }

    fn flow(&mut self, container: ElementId) -> Checked<Option<Flow>> {
        let nodes = self.nodes(container)?;
        let mut onward = HashMap::default();
        let is_inside = HashSet::from_iter(&nodes);
        let mut entries = HashMap::<_, usize>::default();
        for &node in &nodes {
            let edges = self.edges.leaving.get(&node).into_iter().flatten().map(|&edge| {
                match self.model.references(edge, "target")?[..] {
                    [target] if is_inside.contains(&target) => Ok((edge, target)),
                    _ => Err(flow_error(
                        edge,
                        "this edge leads out of its activity, or to nothing",
                        "let it end at a node beside its source",
                    )),
                }
            });
            let edges = edges.collect::<Checked<Vec<_>>>()?;
            edges.iter().for_each(|(_, target)| *entries.entry(*target).or_default() += 1);
            onward.insert(node, edges);
        }
        let mut ready: Vec<_> = nodes.iter().copied().filter(|node| !entries.contains_key(node)).collect();
        // A final node that nothing leads to does no harm.
        ready.retain(|node| !self.kind(*node).ends_with("FinalNode"));
        ready.sort_by_key(|node| (self.kind(*node) != "InitialNode", !self.is(*node, Stereotype::BeginOP)));
        if let Some(stray) = ready.get(1) {
            return Err(flow_error(
                *stray,
                "no control flow reaches this",
                "connect it, or remove it; a flow has one start",
            ));
        }
        let start = ready.first().copied();
        let mut rank = HashMap::default();
        while let Some(node) = ready.pop() {
            rank.insert(node, rank.len());
            for (_, target) in &onward[&node] {
                entries.entry(*target).and_modify(|left| *left -= 1);
                ready.extend((entries[target] == 0).then_some(*target));
            }
        }
        match nodes.iter().find(|node| entries.get(node).is_some_and(|left| *left > 0) && !onward[node].is_empty()) {
            Some(node) => Err(flow_error(
                *node,
                "this is on a cycle of edges, or after one",
                "repeat steps with «Loop», or a whole transaction with `on_abort`",
            )),
            None => Ok(start.map(|start| Flow { onward, rank, start })),
        }
    }

    /// Returns the nodes of an activity or a structured node. Some tools nest them in their partitions.
    fn nodes(&self, container: ElementId) -> Checked<Vec<ElementId>> {
        let mut nodes = Vec::new();
        let mut pending = vec![container];
        while let Some(owner) = pending.pop() {
            for child in self.model.children(owner) {
                let element = &self.model.elements[child];
                let kind = self.kind(child);
                let holds_data =
                    ["ActivityParameterNode", "DataStoreNode", "CentralBufferNode", "ExpansionNode"].contains(&kind);
                let is_node = kind.ends_with("Action") || kind.ends_with("Node") && !holds_data;
                match element.get("href") {
                    Some(href) if is_node || kind == "ControlFlow" => self.model.follow(child, href).map(drop)?,
                    _ if element.get("idref").is_some() => {}
                    _ if kind == "ControlFlow" => self.model.references(child, "source").map(drop)?,
                    _ if kind.ends_with("Partition") || kind.ends_with("Region") => pending.push(child),
                    _ if is_node
                        || self.is(child, Stereotype::Operation)
                        || kind == "Activity"
                            && (self.edges.entered.contains(&child) || self.edges.leaving.contains_key(&child)) =>
                    {
                        nodes.push(child)
                    }
                    _ => {}
                }
            }
        }
        Ok(nodes)
    }

    /// Returns the steps from `node` until `stop`, or to the end of the flow.
    fn walk(
        &mut self,
        flow: &Flow,
        mut node: ElementId,
        stop: Option<ElementId>,
        depth: usize,
        action: Action<'a, '_>,
    ) -> Checked<Vec<Line>> {
        let mut steps = Vec::new();
        while Some(node) != stop {
            self.count_work(WORK_A_STEP, node, depth)?;
            self.reached.insert(node);
            let onward = &flow.onward[&node][..];
            match self.kind(node) {
                "DecisionNode" | "MergeNode"
                    if onward.len() > 1 || onward.iter().any(|(edge, _)| self.is(*edge, Stereotype::Branch)) =>
                {
                    let join = self.join(flow, node, stop)?;
                    steps.push(self.choice(flow, node, join.or(stop), depth + 1, action)?);
                    let Some(join) = join else { break };
                    node = join;
                    continue;
                }
                kind if onward.len() > 1 || matches!(kind, "ForkNode" | "JoinNode") => {
                    return Err(flow_error(
                        node,
                        "the flow forks or joins here, but a transaction does one thing at a time",
                        "use a decision for alternatives, and separate transactions for parallel work",
                    ));
                }
                _ if self.is(node, Stereotype::Operation) => steps.push(action(self, node)?),
                "ActivityFinalNode"
                    if self.is_in_a_step(node) && !steps.last().is_some_and(|last: &Line| self.ends(last.element)) =>
                {
                    return Err(flow_error(
                        node,
                        "this would end the whole activity from inside a structured node",
                        "use a flow final node, or end with a commit or an abort",
                    ));
                }
                "InitialNode" | "DecisionNode" | "MergeNode" | "ActivityFinalNode" | "FlowFinalNode" => {}
                "StructuredActivityNode" | "SequenceNode" => steps.extend(self.nested(node, depth + 1, action)?),
                _ => steps.push(action(self, node)?),
            }
            let [(edge, next)] = *onward else { break };
            steps.extend(self.delay(edge)?);
            node = next;
        }
        Ok(steps)
    }

    fn nested(&mut self, node: ElementId, depth: usize, action: Action<'a, '_>) -> Checked<Vec<Line>> {
        let steps = self.steps(node, depth, action)?;
        let Some(repeated) = self.applications.on(node, Stereotype::Loop) else { return Ok(steps) };
        Ok(vec![Line::block(
            node,
            format!(
                "{} {} in {}",
                StepKeyword::For.word(),
                repeated.required("variable")?,
                repeated.required("values")?
            ),
            steps,
        )])
    }

    fn choice(
        &mut self,
        flow: &Flow,
        decision: ElementId,
        stop: Option<ElementId>,
        depth: usize,
        action: Action<'a, '_>,
    ) -> Checked<Line> {
        let mut branches = Vec::new();
        for &(edge, first) in &flow.onward[&decision] {
            let weight =
                self.applications.on(edge, Stereotype::Branch).and_then(|branch| branch.text("weight")).unwrap_or("1");
            let steps = self.delay(edge)?.into_iter().chain(self.walk(flow, first, stop, depth, action)?);
            branches.push(Line::block(edge, format!("{weight} =>"), steps.collect()));
        }
        Ok(Line::block(decision, StepKeyword::Choose.word(), branches))
    }

    /// Returns the first node at which branches meet again, if all that do not end the transaction meet there. Without
    /// one, each branch is written out to `stop`.
    fn join(&mut self, flow: &Flow, decision: ElementId, stop: Option<ElementId>) -> Checked<Option<ElementId>> {
        let firsts = || flow.onward[&decision].iter().map(|(_, first)| *first);
        let mut branches_at = HashMap::<_, usize>::default();
        for first in firsts() {
            self.reachable(flow, [first], [stop, None])?
                .into_iter()
                .for_each(|node| *branches_at.entry(node).or_default() += 1);
        }
        let meetings = branches_at.into_iter().filter(|(node, branches)| *branches > 1 && Some(*node) != stop);
        let join = meetings.map(|(node, _)| node).min_by_key(|node| flow.rank[node]);
        // A lone `commit` reads better at the end of each branch.
        let only_ends = |node: ElementId| match flow.onward[&node][..] {
            [(edge, next)] if self.kind(node) == "MergeNode" => {
                self.ends(next) && !self.is(edge, Stereotype::DelayedNext)
            }
            _ => self.ends(node),
        };
        let Some(join) = join.filter(|join| !only_ends(*join)) else { return Ok(None) };
        let beside = self.reachable(flow, firsts(), [stop, Some(join)])?;
        let slips_past = |node: &ElementId| {
            *node != join && (Some(*node) == stop || flow.onward[node].is_empty() && !self.ends(*node))
        };
        Ok((!beside.iter().any(slips_past)).then_some(join))
    }

    /// Returns the nodes that are reached from `firsts`, up to and including a barrier, a commit or an abort.
    fn reachable(
        &mut self,
        flow: &Flow,
        firsts: impl IntoIterator<Item = ElementId>,
        barriers: [Option<ElementId>; 2],
    ) -> Checked<HashSet<ElementId>> {
        let mut reached = HashSet::default();
        let mut pending = Vec::from_iter(firsts);
        while let Some(node) = pending.pop() {
            self.count_work(1, node, 0)?;
            if reached.insert(node) && !barriers.contains(&Some(node)) && !self.ends(node) {
                pending.extend(flow.onward[&node].iter().map(|(_, next)| *next));
            }
        }
        Ok(reached)
    }

    fn delay(&mut self, edge: ElementId) -> Checked<Option<Line>> {
        self.reached.insert(edge);
        let mut guards =
            self.model.children(edge).map(|child| &self.model.elements[child]).filter(|child| child.tag == "guard");
        if guards.any(|guard| guard.kind == "LiteralBoolean" && guard.get("value") != Some("true")) {
            self.problems.warn(flow_error(
                edge,
                "this edge is taken though its guard is false",
                "guards are not read: remove the edge, or give it a «Branch» of weight 0",
            ));
        }
        let delayed = self.applications.on(edge, Stereotype::DelayedNext).map(delay_of).transpose()?;
        Ok(delayed.flatten().map(|delay| Line::new(edge, format!("{} {delay}", StepKeyword::Delay.word()))))
    }

    fn count_work(&mut self, work: usize, node: ElementId, depth: usize) -> Checked<()> {
        self.work += work;
        if self.work > MAX_WORK || 2 * depth >= limits::NESTING {
            return Err(Problem::error(
                Code::Limit,
                node,
                "the flow has too many paths here, or nests too deep",
                "let the branches of each decision meet in one merge node",
            ));
        }
        Ok(())
    }

    fn is_in_a_step(&self, node: ElementId) -> bool {
        self.model.elements[node]
            .parent
            .is_some_and(|owner| self.kind(owner).ends_with("Node") && !self.is(owner, Stereotype::TransactionSequence))
    }

    pub(super) fn has_edges(&self, container: ElementId) -> bool {
        self.model
            .children(container)
            .any(|child| self.edges.leaving.contains_key(&child) || self.kind(child) == "ControlFlow")
    }

    fn ends(&self, node: ElementId) -> bool {
        self.is(node, Stereotype::CommitOP) || self.is(node, Stereotype::AbortOP)
    }

    pub(super) fn kind(&self, element: ElementId) -> &'a str {
        &self.model.elements[element].kind
    }

    pub(super) fn is(&self, element: ElementId, stereotype: Stereotype) -> bool {
        self.applications.on(element, stereotype).is_some()
    }
}

fn delay_of(edge: &Application) -> Checked<Option<Duration>> {
    if let Some(delay) = edge.text("delay") {
        return Ok(Some(Duration::formula(delay.into())));
    }
    let least = duration(edge, "min_delay")?;
    let most = duration(edge, "max_delay")?;
    if [&least, &most].into_iter().flatten().any(|end| end.to_string().contains("..")) {
        return Err(Problem::error(
            Code::BadValue,
            edge.base,
            "`min_delay` and `max_delay` cannot be ranges",
            "give each one time",
        ));
    }
    let delay = match (least, most) {
        (Some(least), Some(most)) => Some(Duration::range(least, most)),
        (None, Some(most)) if !most.is_zero() => Some(Duration::formula(format!("0..{most}"))),
        (least, _) => least,
    };
    Ok(delay.filter(|delay| !delay.is_zero()))
}

fn flow_error(element: ElementId, message: &str, hint: &str) -> Problem {
    Problem::error(Code::Flow, element, message, hint)
}
