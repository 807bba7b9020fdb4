//! A spec as a Papyrus model. UTRAN's own tags say what they can, and the added ones say the rest as it was written, so
//! constants, parameters and loops stay what they are.

mod activity;
mod controllers;
mod profile;
mod statechart;
mod tree;

use std::cell::OnceCell;

use foldhash::HashMap;
use utran_graph::keywords::{CheckAttribute, DataAttribute, DatabaseAttribute, Declaration, Keyword, RoutineAttribute};
use utran_source::{Code, Diagnostic, Sources, Span};
use utran_syntax::ast::{
    self, Consistent, Data, Expr, ExprKind, File, Forbid, Recovery, Routine, RoutineKind, Setting, Verb,
};
use utran_syntax::{excerpt, written_name};

use self::activity::Drawing;
pub use self::profile::{PROFILE_FILE, write_profile};
use self::tree::Node;
use crate::marte::Duration;
use crate::profile::keywords::{KeywordTag, OF_WORK_UNITS, stereotype_of_setting};
use crate::profile::{SETTINGS, Stereotype};

type Tags = Vec<(&'static str, String)>;

struct Writer<'a> {
    file: &'a File,
    sources: &'a Sources,
    /// The numbers of the routines. Like those of the data they count from 1, since a 0 is not saved.
    tids: HashMap<&'a str, usize>,
    dids: HashMap<&'a str, usize>,
    applications: Vec<Node>,
    ids: usize,
    /// The error for the first thing that cannot be written.
    refusal: OnceCell<Diagnostic>,
}

/// Writes a spec as a Papyrus model. `file` must be one that has been lowered without errors.
pub fn write_model(file: &File, sources: &Sources) -> Result<String, Diagnostic> {
    let mut writer = Writer {
        file,
        sources,
        tids: file.routines.iter().map(|routine| routine.name.value.as_str()).zip(1..).collect(),
        dids: file.data.iter().map(|data| data.name.value.as_str()).zip(1..).collect(),
        applications: Vec::new(),
        ids: 0,
        refusal: OnceCell::new(),
    };
    let model = writer.model();
    match writer.refusal.into_inner() {
        Some(refusal) => Err(refusal),
        None => Ok(profile::applied_to(model, writer.applications).to_document()),
    }
}

impl<'a> Writer<'a> {
    fn model(&mut self) -> Node {
        let file = self.file;
        let id = "_model";
        let mut scope = vec![("Sched", "Priority".into())];
        let mut isolation = vec![("isolationLevel", "Customized".into()), ("cc", "R2PL".into())];
        for setting in &file.database {
            let is_isolation = stereotype_of_setting(setting.key.value) == Stereotype::IsolationSpecification;
            self.database_setting(setting, if is_isolation { &mut isolation } else { &mut scope });
        }
        isolation.extend((1..=file.forbids.len()).map(|pid| ("disallowedPhenomena", pid.to_string())));
        let transactions = (1_usize..).zip(&file.routines).filter(|(_, routine)| routine.kind != RoutineKind::Sequence);
        scope.extend(transactions.map(|(tid, _)| ("transactions", tid.to_string())));
        scope.extend(self.declarations());
        self.apply(Stereotype::RTDBMSScope, id, scope);

        let mut children = Vec::from_iter(self.comment(Stereotype::IsolationSpecification, &[id.into()], isolation));
        children.extend(file.data.iter().map(|data| self.data(data)));
        children.extend(file.routines.iter().map(|routine| self.routine(routine)));
        children.extend((1..).zip(&file.forbids).map(|(pid, forbid)| self.phenomenon(pid, forbid)));
        children.extend(self.controllers());
        let name = file.systems.first().map_or("System", |name| self.name(name));
        Node::new("uml:Model").with("xmi:id", id).with("name", name).containing(children)
    }

    fn database_setting(&self, Setting { key, value }: &Setting<DatabaseAttribute>, tags: &mut Tags) {
        let is_constant = |word: &str| self.file.constants.iter().any(|(name, _)| name.value == word);
        let is_meant = |keyword: DatabaseAttribute, word: &str| {
            keyword == key.value && matches!(&value.value, ExprKind::Name(name) if name == word && !is_constant(word))
        };
        // `cc` says either the protocol or the read locks.
        let is_free = |keyword: DatabaseAttribute| {
            keyword != DatabaseAttribute::ReadLocks
                || self.file.database.iter().all(|other| other.key.value != DatabaseAttribute::Concurrency)
        };
        match SETTINGS.into_iter().find(|(.., keyword, word)| is_meant(*keyword, word) && is_free(*keyword)) {
            Some((tag, literal, ..)) => {
                tags.iter_mut().filter(|(name, _)| *name == tag).for_each(|(_, old)| *old = literal.into())
            }
            None => tags.push(KeywordTag::of(key.value).holding(self.text(value))),
        }
    }

    /// Returns the tags for the constants, the global `consistent`s, the modes, the devices, the partitions, the
    /// chains and the check.
    fn declarations(&self) -> Tags {
        let File { constants, consistent, check, requirements, modes, devices, partitions, chains, .. } = self.file;
        let constants = constants.iter().map(|(name, value)| {
            (Declaration::Const.word(), format!("{} = {}", written_name(&name.value), self.text(value)))
        });
        let check = check.iter().map(|Setting { key, value }| KeywordTag::of(key.value).holding(self.text(value)));
        let consistent =
            consistent.iter().map(|consistent| self.after_keyword(Declaration::Consistent.word(), consistent.span));
        let requirements =
            requirements.iter().map(|requirement| self.after_keyword(CheckAttribute::Require.word(), requirement.span));
        let modes = listed(Declaration::Modes.word(), modes.iter().map(|mode| written_name(&mode.value)));
        let devices = devices.iter().map(|device| (Declaration::Device.word(), written_name(&device.value)));
        let partitions = partitions.iter().map(|it| self.after_keyword(Declaration::Partition.word(), it.span));
        let chains = chains.iter().map(|it| self.after_keyword(Declaration::Chain.word(), it.span));
        let declared = constants.chain(consistent).chain(modes).chain(devices).chain(partitions).chain(chains);
        declared.chain(check).chain(requirements).collect()
    }

    fn data(&mut self, Data { name, dimensions, inputs, settings }: &Data) -> Node {
        let id = self.id();
        let mut tags = vec![("did", self.dids[name.value.as_str()].to_string())];
        tags.extend(listed("rows", dimensions.iter().map(|values| self.text(values))));
        tags.extend(settings.iter().map(|Setting { key, value }| match key.value {
            DataAttribute::ValidFor => ("absValidity", self.duration(value)),
            DataAttribute::From
            | DataAttribute::Columns
            | DataAttribute::OnDemand
            | DataAttribute::Locking
            | DataAttribute::Ceiling => KeywordTag::of(key.value).holding(self.text(value)),
        }));
        tags.extend(listed(DataAttribute::From.word(), inputs.iter().map(|input| excerpt(self.sources, input.span))));
        self.apply(Stereotype::DataItem, &id, tags);
        Node::typed("packagedElement", "uml:Class", &id).with("name", self.name(name))
    }

    fn routine(&mut self, routine: &Routine) -> Node {
        let name = self.name(&routine.name);
        let tid = self.tids[routine.name.value.as_str()];
        let drawing = self.draw(&routine.steps, tid, routine.kind == RoutineKind::Sequence);
        let activity = activity_id(tid);
        let (subject, content, atomicity) = if routine.kind == RoutineKind::Sequence {
            let node = self.id();
            self.apply(
                Stereotype::TransactionSequence,
                &node,
                drawing.calls.iter().map(|tid| ("transactions", tid.to_string())).collect(),
            );
            (node.clone(), drawing.enclosed(&node, name), None)
        } else {
            let mut tags = vec![("tid", tid.to_string())];
            tags.extend(routine.parameters.iter().map(|parameter| ("parameters", written_name(&parameter.value))));
            let own = |key| Some(KeywordTag::of(key).holding(self.text(setting(routine, key)?)));
            tags.extend(OF_WORK_UNITS.into_iter().filter_map(own));
            let is_compensation = routine.kind == RoutineKind::Compensation;
            self.apply(
                if is_compensation { Stereotype::Compensation } else { Stereotype::Transaction },
                &activity,
                tags,
            );
            let subjects: Vec<_> = [activity.clone()].into_iter().chain(drawing.aborts.iter().cloned()).collect();
            let atomicity = if is_compensation { Tags::new() } else { self.atomicity(routine) };
            (activity.clone(), drawing, self.comment(Stereotype::AtomicitySpecification, &subjects, atomicity))
        };
        let timing = self.comment(Stereotype::TemporalCorrectnessSpecification, &[subject], self.timing(routine));
        let activity = Node::typed("packagedElement", "uml:Activity", &activity).with("name", name);
        content.fill(activity.containing(timing.into_iter().chain(atomicity)))
    }

    fn timing(&self, routine: &Routine) -> Tags {
        let mut tags = Tags::new();
        for Setting { key, value } in &routine.settings {
            let text = self.text(value);
            let period = setting(routine, RoutineAttribute::Period);
            match key.value {
                RoutineAttribute::Period => {
                    let phase = setting(routine, RoutineAttribute::Offset)
                        .map(|offset| format!(",phase={}", self.duration(offset)));
                    let pattern = format!("periodic(period={}{})", self.duration(value), phase.unwrap_or_default());
                    tags.extend([("period", self.duration(value)), ("pattern", pattern)]);
                }
                RoutineAttribute::Offset if period.is_some() => {}
                RoutineAttribute::Deadline => tags.push(("relDeadline", self.duration(value))),
                RoutineAttribute::Priority => tags.push(match text.parse::<i64>() {
                    Ok(priority) if priority != 0 && !self.is_member(routine) => ("priority", (-priority).to_string()),
                    _ => KeywordTag::of_routine(key.value).holding(text),
                }),
                RoutineAttribute::RecoverWithin if routine.kind == RoutineKind::Transaction => {}
                other if OF_WORK_UNITS.contains(&other) => {}
                // Any other attribute has an added tag, which keeps it as it was written.
                other => tags.push(KeywordTag::of_routine(other).holding(text)),
            }
        }
        let is_whole = |item: &ast::Item| item.key.is_empty() && item.columns.is_empty();
        match &routine.consistent[..] {
            [Consistent { items, within, .. }]
                if routine.kind == RoutineKind::Transaction && items.iter().all(is_whole) =>
            {
                tags.push(("relValidity", self.duration(within)));
                tags.extend(items.iter().map(|item| ("relValGroup", self.number(&self.dids, &item.name).to_string())));
            }
            all => tags.extend(
                all.iter().map(|consistent| self.after_keyword(RoutineAttribute::Consistent.word(), consistent.span)),
            ),
        }
        tags
    }

    /// Returns whether a sequence runs this routine. In UTRAN the priority of a sequence overrides those of its
    /// members.
    fn is_member(&self, routine: &Routine) -> bool {
        let mut sequences = self.file.routines.iter().filter(|other| other.kind == RoutineKind::Sequence);
        sequences.any(|sequence| sequence.calls().iter().any(|call| call.name.value == routine.name.value))
    }

    fn atomicity(&self, routine: &Routine) -> Tags {
        let mechanism =
            |variant: &str, mechanism: &str| vec![("atomVariant", variant.into()), ("arMech", mechanism.into())];
        let limit =
            setting(routine, RoutineAttribute::RecoverWithin).map(|limit| ("recoverTime", self.duration(limit)));
        let mut tags = match &routine.handlers[..] {
            [] | [ast::Handler { cause: None, recovery: Recovery::Rollback, .. }] => {
                mechanism("FailureAtomicity", "Rollback")
            }
            [ast::Handler { cause: None, recovery: Recovery::Nothing, .. }] if limit.is_none() => Tags::new(),
            [ast::Handler { cause: None, recovery: Recovery::Compensate { call, deferred }, .. }] => {
                let mut tags =
                    mechanism("RelaxedAtomicity", if *deferred { "DeferredCompensate" } else { "ImmediateCompensate" });
                tags.push(("compID", self.number(&self.tids, &call.name).to_string()));
                tags.extend(call.arguments.iter().map(|argument| ("arguments", self.text(argument))));
                tags
            }
            handlers => handlers
                .iter()
                .map(|handler| self.after_keyword(RoutineAttribute::OnAbort.word(), handler.span))
                .collect(),
        };
        tags.extend(limit);
        tags
    }

    fn phenomenon(&mut self, pid: usize, Forbid { name, in_order, events }: &Forbid) -> Node {
        let id = self.id();
        let mut drawing = Drawing::default();
        let mut tail = self.start(&mut drawing);
        for event in events {
            let (stereotype, mut tags) = match &event.verb {
                Verb::Reads(item) => (Stereotype::ReadOP, self.item(item)),
                Verb::Writes(item) => (Stereotype::WriteOP, self.item(item)),
                Verb::Commits => (Stereotype::CommitOP, Tags::new()),
                Verb::Aborts => (Stereotype::AbortOP, Tags::new()),
            };
            tags.push((
                "actor",
                format!("{}{}", if event.another { "another " } else { "" }, written_name(&event.subject.value)),
            ));
            tail = self.action(&mut drawing, tail, event.span, stereotype, tags);
        }
        self.end(&mut drawing, vec![tail], false);
        let joint = (!in_order).then(|| ("joined_by", "and".into()));
        self.apply(Stereotype::IsolationPhenomenon, &id, [("pid", pid.to_string())].into_iter().chain(joint).collect());
        drawing.fill(Node::typed("packagedElement", "uml:Activity", &id).with("name", self.name(name)))
    }

    /// Returns a comment on the subjects with this stereotype applied, unless there are no tags.
    fn comment(&mut self, stereotype: Stereotype, subjects: &[String], tags: Tags) -> Option<Node> {
        let id = (!tags.is_empty()).then(|| self.id())?;
        self.apply(stereotype, &id, tags);
        let body = Node::new("body").saying(stereotype.name().trim_end_matches("Specification"));
        Some(
            Node::typed("ownedComment", "uml:Comment", &id)
                .with("annotatedElement", subjects.join(" "))
                .containing([body]),
        )
    }

    fn apply(&mut self, stereotype: Stereotype, base: &str, tags: Tags) {
        let metaclass =
            stereotype.lineage().find_map(|general| general.definition().extends.first()).unwrap_or(&"Element");
        let mut application = Node::new(format!("UTRAN:{}", stereotype.name()))
            .with("xmi:id", self.id())
            .with(format!("base_{metaclass}"), base);
        for (tag, value) in tags {
            let is_list = stereotype.tags().any(|(name, ty)| name == tag && ty.is_list());
            application = if is_list {
                application.containing([Node::new(tag).saying(value)])
            } else {
                application.with(tag, value)
            };
        }
        self.applications.push(application);
    }

    fn id(&mut self) -> String {
        self.ids += 1;
        format!("_{}", self.ids)
    }

    /// Returns the name for an element.
    fn name<'n>(&self, name: &'n ast::Name) -> &'n str {
        if name.value.trim().is_empty() {
            self.refuse(name, "a name of nothing but blanks counts as none");
        }
        &name.value
    }

    /// Notes that a name cannot be written. `rule` says what holds in UML.
    fn refuse(&self, name: &ast::Name, rule: &str) {
        let message = format!("`{}` cannot be written as UML, where {rule}", name.value);
        self.refusal.get_or_init(|| Diagnostic::error(Code::Unsupported, name.span, message, "rename it"));
    }

    fn text(&self, expr: &Expr) -> String {
        excerpt(self.sources, expr.span)
    }

    fn duration(&self, expr: &Expr) -> String {
        Duration::write(&self.text(expr))
    }

    fn after_keyword(&self, keyword: &'static str, span: Span) -> (&'static str, String) {
        (keyword, excerpt(self.sources, span)[keyword.len()..].trim_start().into())
    }

    /// Returns the number of a transaction or an item. A routine that never runs has not been checked, and may name
    /// what is not declared.
    fn number(&self, numbers: &HashMap<&str, usize>, name: &ast::Name) -> usize {
        numbers.get(name.value.as_str()).copied().unwrap_or_else(|| {
            let message = format!("`{}` is not declared, so it has no number in UML", excerpt(self.sources, name.span));
            let hint = "declare it, or remove the routine that never runs";
            self.refusal.get_or_init(|| Diagnostic::error(Code::UnknownName, name.span, message, hint));
            0
        })
    }

    fn item(&self, item: &ast::Item) -> Tags {
        [("did", self.number(&self.dids, &item.name).to_string())]
            .into_iter()
            .chain(listed("index", item.key.iter().map(|index| self.text(index))))
            .chain(listed("columns", item.columns.iter().map(|column| written_name(&column.value))))
            .collect()
    }
}

/// Returns one tag with commas between the values, unless there are none.
fn listed(tag: &'static str, values: impl Iterator<Item = String>) -> Option<(&'static str, String)> {
    values.reduce(|list, value| format!("{list}, {value}")).map(|list| (tag, list))
}

fn activity_id(tid: usize) -> String {
    format!("_activity{tid}")
}

fn setting(routine: &Routine, key: RoutineAttribute) -> Option<&Expr> {
    routine.settings.iter().find(|setting| setting.key.value == key).map(|setting| &setting.value)
}
