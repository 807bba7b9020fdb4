//! Turns the handshakes of any network into broadcasts, since statistical engines run no handshakes.
//!
//! A broadcast behaves like a handshake if exactly one process receives it and the sender waits until that one can.
//! As in Fig. 4 of the UPPCART-SMC paper, a receiver keeps a flag set while it can, and the sender's guard tests it.
//! That is enough for a *simple* channel, whose every element has one receiver that needs only to be in the right
//! location. Any other channel is first split into one channel for each receiving edge.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use utran_automata::model::{self, Term};
use utran_automata::{
    Automaton, Binder, Declaration, Declared, Direction, Edge, Expr, Function, Model, Name, Names, Network, Operator,
    Parameter, Rename, Statement, Sync, Type, TypeError, Visit,
};

/// Returns a network with only broadcast channels that takes exactly the same steps. A handshake whose receiver tests a
/// clock is an error.
pub fn to_broadcast(mut network: Network) -> Result<Network, TypeError> {
    let model = Model::resolve(&network)?;
    let mut uses = vec![Uses::default(); model.channels.len()];
    for (process, edges) in model.processes.iter().map(|process| &process.edges).enumerate() {
        for (edge, resolved) in edges.iter().enumerate() {
            if let Some(sync) = resolved.sync.as_ref().filter(|sync| !model.channels[sync.declaration].broadcast) {
                refuse_clock_guard(&model, process, resolved)?;
                let uses = &mut uses[sync.declaration];
                if resolved.receives() { &mut uses.receivers } else { &mut uses.senders }.push((process, edge));
            }
        }
    }
    let mut pass = Pass {
        names: Names::of(&mut network),
        flags: vec![Vec::new(); network.automata.len()],
        network,
        model: &model,
    };
    let mut copies = HashMap::new();
    let handshakes = model.channels.iter().zip(&uses).filter(|(channel, _)| !channel.broadcast);
    let (simple, general): (Vec<_>, Vec<_>) = handshakes.partition(|(channel, uses)| pass.is_simple(channel, uses));
    let needs_locals = general.iter().flat_map(|(_, uses)| &uses.receivers).map(|(process, _)| *process);
    needs_locals.collect::<BTreeSet<_>>().into_iter().for_each(|process| pass.publish_locals(process));
    simple.into_iter().for_each(|(channel, uses)| pass.flag_channel(channel, uses));
    general.into_iter().for_each(|(channel, uses)| pass.split_channel(channel, uses, &mut copies));
    Ok(pass.finish(copies))
}

/// Returns the name that a local declaration gets when it is made global, unless that name is taken.
pub fn published_name(owner: &Name, local: &Name) -> String {
    format!("{owner}_{local}")
}

/// A process and one of its edges.
type EdgeId = (usize, usize);

#[derive(Clone, Default)]
struct Uses {
    senders: Vec<EdgeId>,
    receivers: Vec<EdgeId>,
}

/// A variable that is true while its process is in one of some locations.
#[derive(Clone)]
struct Flag {
    variable: Expr,
    locations: HashSet<usize>,
}

struct Pass<'a> {
    network: Network,
    /// The resolved form of the network as it was before this pass.
    model: &'a Model,
    names: Names,
    /// For each process, the flags that it must keep up to date.
    flags: Vec<Vec<Flag>>,
}

fn refuse_clock_guard(model: &Model, process: usize, edge: &model::Edge) -> Result<(), TypeError> {
    if edge.receives() && edge.guard.as_ref().is_some_and(|guard| model.reads_clocks(guard)) {
        let process = &model.processes[process];
        return Err(TypeError::new(
            format!("`{}.{}`", process.name, process.locations[edge.source].name),
            "a handshake whose receiver tests a clock has no broadcast form",
            edge.origin,
        ));
    }
    Ok(())
}

impl Pass<'_> {
    fn resolved(&self, (process, edge): EdgeId) -> &model::Edge {
        &self.model.processes[process].edges[edge]
    }

    fn edge(&mut self, (process, edge): EdgeId) -> &mut Edge {
        &mut self.network.automata[process].edges[edge]
    }

    fn channel_number(&self, id: EdgeId) -> Option<u32> {
        if let Term::Int(number) = self.resolved(id).sync.as_ref()?.channel { Some(number as u32) } else { None }
    }

    /// Returns the indices in the edge's synchronisation, from the outermost in.
    fn indices(&self, (process, edge): EdgeId) -> Vec<Expr> {
        let mut channel = self.network.automata[process].edges[edge].sync.as_ref().map(|sync| &sync.channel);
        let mut indices = Vec::new();
        while let Some(Expr::Index(array, index)) = channel {
            indices.insert(0, Expr::clone(index));
            channel = Some(array);
        }
        indices
    }

    fn declared_type(&self, channel: &model::Channel) -> Option<&Type> {
        self.network.declarations.iter().find_map(|declaration| match &declaration.declared {
            Declared::Variable { binder, .. } if binder.name == channel.name => Some(&binder.ty),
            _ => None,
        })
    }

    fn is_simple(&self, channel: &model::Channel, Uses { senders, receivers }: &Uses) -> bool {
        let is_flat = self.declared_type(channel).map(Type::dimensions);
        let is_flat =
            is_flat.is_some_and(|(element, sizes)| matches!(element, Type::Channel { .. }) && sizes.len() <= 1);
        let mut owners = HashMap::new();
        let mut taken = HashSet::new();
        let mut listening = HashSet::new();
        let has_one_plain_receiver = receivers.iter().all(|&id @ (process, _)| {
            let (edge, Some(number)) = (self.resolved(id), self.channel_number(id)) else { return false };
            listening.insert((process, edge.source));
            let is_only = *owners.entry(number).or_insert(process) == process && taken.insert((number, edge.source));
            is_only && edge.guard.is_none() && edge.selects.is_empty()
        });
        // A process would take its own flag for a partner's.
        let talks_to_itself = senders.iter().any(|&id| listening.contains(&(id.0, self.resolved(id).source)));
        is_flat && has_one_plain_receiver && !talks_to_itself
    }

    fn flag_channel(&mut self, channel: &model::Channel, uses: &Uses) {
        let name = self.names.fresh(&format!("{}_ready", channel.name));
        let element = |indices: Vec<Expr>| indices.into_iter().fold(Expr::Name(name.clone()), Expr::at);
        let mut flags = BTreeMap::new();
        for &id in &uses.receivers {
            let new = || (id.0, Flag { variable: element(self.indices(id)), locations: HashSet::new() });
            flags.entry(self.channel_number(id)).or_insert_with(new).1.locations.insert(self.resolved(id).source);
        }
        for &id in &uses.senders {
            let is_ready = element(self.indices(id));
            self.edge(id).require(is_ready);
        }
        let starts_set = |number| flags.get(&Some(number)).is_some_and(|(_, flag)| flag.locations.contains(&0));
        let mut initial: Vec<_> = channel.numbers.clone().map(|number| Expr::Bool(starts_set(number))).collect();
        let any_set = initial.contains(&Expr::Bool(true));
        let (ty, initial) = match self.declared_type(channel) {
            Some(Type::Array(_, size)) => (Type::Bool.array(Expr::clone(size)), Expr::List(initial)),
            _ => (Type::Bool, initial.remove(0)),
        };
        let comment = format!("Whether `{}` has a receiver now (Fig. 4 of the UPPCART-SMC paper).", channel.name);
        self.network.declarations.push(Declaration::variable(name, ty, any_set.then_some(initial)).commented(comment));
        flags.into_values().for_each(|(process, flag)| self.flags[process].push(flag));
    }

    /// Moves a process's declarations among the global ones, where the guards of senders can see them.
    fn publish_locals(&mut self, process: usize) {
        let Automaton { name: owner, declarations, locations, edges, .. } = &mut self.network.automata[process];
        let mut rename = Rename(HashMap::new());
        for mut declaration in std::mem::take(declarations) {
            let old = declaration.name().clone();
            let new = self.names.fresh(&published_name(owner, declaration.name()));
            declaration.visit(&mut rename);
            *declaration.name_mut() = new.clone();
            rename.0.insert(old, new);
            self.network.declarations.push(declaration);
        }
        locations.visit(&mut rename);
        edges.visit(&mut rename);
        for query in &mut self.network.queries {
            query.formula.visit(&mut |expr: &mut Expr| match expr {
                Expr::Field(process, local)
                    if **process == Expr::Name(owner.clone())
                        && let Some(new) = rename.0.get(local) =>
                {
                    *expr = Expr::Name(new.clone());
                }
                _ => {}
            });
        }
    }

    /// Each receiving edge gets its own channel, indexed by its selects. Each sending edge is copied once for each,
    /// and the copy selects and tests in that receiver's stead.
    fn split_channel(&mut self, channel: &model::Channel, uses: &Uses, copies: &mut HashMap<EdgeId, Vec<Edge>>) {
        copies.extend(uses.senders.iter().map(|&sender| (sender, Vec::new())));
        for &receiver in &uses.receivers {
            let private = self.names.fresh(&format!("{}_to_{}", channel.name, self.network.automata[receiver.0].name));
            let accepts = self.declare_acceptance(receiver, &private);
            let ranges = self.resolved(receiver).selects.iter().map(|select| Type::range(select.low, select.high));
            let ranges: Vec<_> = ranges.collect();
            let mut ty = Type::Channel { broadcast: true, urgent: false };
            for range in ranges.iter().rev() {
                let name = self.names.fresh(&format!("{private}_t"));
                self.network.declarations.push(Declared::Type(Binder { name: name.clone(), ty: range.clone() }).into());
                ty = ty.array(Expr::Name(name));
            }
            self.network.declarations.push(Declaration::variable(private.clone(), ty, None));
            let values =
                |selects: &[Binder]| selects.iter().map(|select| Expr::Name(select.name.clone())).collect::<Vec<_>>();
            let sync = |selects: &[Binder], direction| {
                Some(Sync {
                    channel: values(selects).into_iter().fold(Expr::Name(private.clone()), Expr::at),
                    direction,
                })
            };
            let selects: Vec<_> =
                ranges.into_iter().map(|ty| Binder { name: self.names.fresh("choice"), ty }).collect();
            for &sender in uses.senders.iter().filter(|(process, _)| *process != receiver.0) {
                let mut copy = self.edge(sender).clone();
                copy.require(Expr::call(accepts.clone(), [values(&selects), self.indices(sender)].concat()));
                copy.selects.extend_from_slice(&selects);
                copies.entry(sender).or_default().push(Edge { sync: sync(&selects, Direction::Send), ..copy });
            }
            let edge = self.edge(receiver);
            edge.guard = None;
            edge.sync = sync(&edge.selects, Direction::Receive);
        }
    }

    /// Declares a function that tells, from the receiver's selects and the sender's indices, whether the edge is
    /// enabled. Inside it, no name of the sender can hide one of the receiver.
    fn declare_acceptance(&mut self, receiver: EdgeId, channel: &Name) -> Name {
        let [flag, function] = ["ready", "accepts"].map(|what| self.names.fresh(&format!("{channel}_{what}")));
        let Edge { source, selects: mut parameters, guard, .. } = self.edge(receiver).clone();
        let mut conditions = vec![Expr::Name(flag.clone())];
        conditions.extend(guard);
        for index in self.indices(receiver) {
            let name = self.names.fresh("index");
            conditions.push(Expr::Name(name.clone()).binary(Operator::Equal, index));
            parameters.push(Binder { name, ty: Type::range(i64::from(-i32::MAX), i64::from(i32::MAX)) });
        }
        let parameters =
            parameters.into_iter().map(|binder| Parameter { binder, constant: true, by_reference: false }).collect();
        let body = vec![Statement::Return(Some(Expr::all(conditions)))];
        self.network.declarations.extend([
            Declaration::variable(flag.clone(), Type::Bool, Some((source == 0).into())),
            Declared::Function(Function { name: function.clone(), returns: Type::Bool, parameters, body }).into(),
        ]);
        self.flags[receiver.0].push(Flag { variable: Expr::Name(flag), locations: HashSet::from_iter([source]) });
        function
    }

    fn finish(mut self, mut copies: HashMap<EdgeId, Vec<Edge>>) -> Network {
        for (process, (automaton, flags)) in self.network.automata.iter_mut().zip(&self.flags).enumerate() {
            let mut set_at = vec![Vec::new(); automaton.locations.len()];
            flags.iter().for_each(|flag| flag.locations.iter().for_each(|&location| set_at[location].push(flag)));
            let edges = std::mem::take(&mut automaton.edges).into_iter().enumerate();
            automaton.edges =
                edges.flat_map(|(n, edge)| copies.remove(&(process, n)).unwrap_or_else(|| vec![edge])).collect();
            for edge in &mut automaton.edges {
                for (here, there, value) in [(edge.source, edge.target, false), (edge.target, edge.source, true)] {
                    let changed = set_at[here].iter().filter(|flag| !flag.locations.contains(&there));
                    edge.updates.extend(changed.map(|flag| flag.variable.clone().assign(value.into())));
                }
            }
        }
        for declaration in &mut self.network.declarations {
            if let Declared::Type(binder) | Declared::Variable { binder, .. } = &mut declaration.declared {
                make_broadcast(&mut binder.ty);
            }
        }
        self.network
    }
}

fn make_broadcast(ty: &mut Type) {
    match ty {
        Type::Channel { broadcast, .. } => *broadcast = true,
        Type::Array(element, _) => make_broadcast(element),
        _ => {}
    }
}
