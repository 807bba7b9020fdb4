//! Where the profile keeps each attribute and step of the language.
//!
//! An attribute that UTRAN has no tag for gets an added tag, which is called after its keyword and holds what follows
//! that keyword in a spec. These tags come from the table of keywords, so a new attribute of an actor, the database or
//! the check is read, written and declared in the profile with no change here.

use utran_graph::keywords::{
    Attribute, CheckAttribute, Clause, DataAttribute, DatabaseAttribute, Declaration, Keyword, RoutineAttribute,
    StepKeyword, ValueKind,
};

use super::{Stereotype, Tag, Type};

/// The tag for a priority as a spec counts it. UTRAN's own tag `priority` counts the other way round.
pub const URGENCY: &str = "urgency";

/// The attributes that are tags of a «Transaction» itself, and so of a «Compensation» too.
pub const OF_WORK_UNITS: [RoutineAttribute; 3] =
    [RoutineAttribute::ReadLocks, RoutineAttribute::Level, RoutineAttribute::ReadOnly];

/// The attributes of a «DataItem» that say how its platform treats it.
pub const OF_PLATFORM_DATA: [DataAttribute; 3] =
    [DataAttribute::OnDemand, DataAttribute::Locking, DataAttribute::Ceiling];

/// An added tag that holds what follows a keyword in a spec. That of a flag is a Boolean.
#[derive(Clone, Copy)]
pub struct KeywordTag {
    pub name: &'static str,
    keyword: &'static str,
    /// The kind of value, if the keyword is an attribute and not a declaration.
    value: Option<ValueKind>,
    is_list: bool,
}

impl KeywordTag {
    pub fn of(attribute: impl Attribute) -> Self {
        let value = attribute.value();
        let is_list = matches!(value, ValueKind::Recovery | ValueKind::Consistency | ValueKind::Requirement);
        Self { name: attribute.word(), keyword: attribute.word(), value: Some(value), is_list }
    }

    /// Returns the tag of an attribute of a transaction or a sequence, which for a priority is [`URGENCY`].
    pub fn of_routine(attribute: RoutineAttribute) -> Self {
        let tag = Self::of(attribute);
        if attribute == RoutineAttribute::Priority { Self { name: URGENCY, ..tag } } else { tag }
    }

    /// Returns the tag of a declaration. All modes share one value, since their order matters.
    pub fn of_declaration(declaration: Declaration) -> Self {
        let word = declaration.word();
        Self { name: word, keyword: word, value: None, is_list: declaration != Declaration::Modes }
    }

    /// Returns whether a value of this tag stands for a statement. A flag that is false stands for none.
    pub fn is_stated_by(self, value: &str) -> bool {
        self.value != Some(ValueKind::Flag) || value == "true"
    }

    /// Returns the statement of a spec that a value of this tag stands for.
    pub fn statement(self, value: &str) -> String {
        let between = match self.value {
            Some(ValueKind::Flag) => return self.keyword.into(),
            Some(ValueKind::CpuTime) => " takes ",
            Some(ValueKind::Recovery) if value.starts_with('(') => "",
            _ => " ",
        };
        [self.keyword, between, value].concat()
    }

    /// Returns the tag's name and value for the text of an attribute's expression.
    pub fn holding(self, expression: String) -> (&'static str, String) {
        let value = match self.value {
            Some(ValueKind::Flag) => "true".into(),
            Some(ValueKind::Percent) => expression + "%",
            _ => expression,
        };
        (self.name, value)
    }

    fn declared(self) -> Tag {
        let ty = match self.value {
            Some(ValueKind::Flag) => Type::Boolean,
            _ if self.is_list => Type::Texts,
            _ => Type::Text,
        };
        (self.name, ty)
    }
}

/// Returns the stereotype whose tags hold a setting of the database.
pub fn stereotype_of_setting(attribute: DatabaseAttribute) -> Stereotype {
    use DatabaseAttribute::{Concurrency, Isolation, Level, ReadLocks};
    if [Concurrency, ReadLocks, Level, Isolation].contains(&attribute) {
        Stereotype::IsolationSpecification
    } else {
        Stereotype::RTDBMSScope
    }
}

/// Returns the stereotype that marks a kind of step in an activity.
pub fn stereotype_of_step(step: StepKeyword) -> Stereotype {
    match step {
        StepKeyword::Begin => Stereotype::BeginOP,
        StepKeyword::Read => Stereotype::ReadOP,
        StepKeyword::Write => Stereotype::WriteOP,
        StepKeyword::Update => Stereotype::UpdateOP,
        StepKeyword::Scan => Stereotype::ScanOP,
        StepKeyword::Insert => Stereotype::InsertOP,
        StepKeyword::Delete => Stereotype::DeleteOP,
        StepKeyword::Compute => Stereotype::ClientOperation,
        StepKeyword::Commit => Stereotype::CommitOP,
        StepKeyword::Abort => Stereotype::AbortOP,
        StepKeyword::Delay => Stereotype::DelayedNext,
        StepKeyword::Pick => Stereotype::PickOP,
        StepKeyword::Enter => Stereotype::EnterOP,
        StepKeyword::Confirm => Stereotype::ConfirmOP,
        StepKeyword::Activate => Stereotype::ActivateOP,
        StepKeyword::Choose => Stereotype::Branch,
        StepKeyword::For => Stereotype::Loop,
        StepKeyword::Run => Stereotype::Run,
    }
}

/// Returns the name of the tag that holds a clause of an operation.
pub fn tag_of_clause(clause: Clause) -> &'static str {
    match clause {
        Clause::Takes => "execTime",
        Clause::ValidFor => "absValidity",
        Clause::Waits | Clause::On | Clause::ForUpdate | Clause::Immediate => clause.word(),
    }
}

/// Returns the tags of a «TemporalCorrectnessSpecification» that each become one statement of a routine.
pub fn timing_tags() -> Vec<KeywordTag> {
    use RoutineAttribute as Key;
    // A stored run knows its design by the text, so the statements that a model becomes must keep their order.
    let order = starting_with(&[
        Key::Offset,
        Key::Interarrival,
        Key::Queue,
        Key::Copies,
        Key::OnDeadline,
        Key::RecoverWithin,
        Key::Priority,
        Key::Consistent,
        Key::Jitter,
        Key::After,
        Key::Workers,
        Key::Cpu,
        Key::In,
    ]);
    // UTRAN has tags of its own for a period and a deadline, a tolerance is a part of the deadline's statement, and the
    // others belong to other stereotypes.
    let elsewhere = [[Key::Period, Key::Deadline, Key::Tolerance, Key::OnAbort].as_slice(), &OF_WORK_UNITS].concat();
    order.into_iter().filter(|key| !elsewhere.contains(key)).map(KeywordTag::of_routine).collect()
}

/// Returns the tags of a stereotype that hold settings of the database.
pub fn database_tags(stereotype: Stereotype) -> Vec<KeywordTag> {
    DatabaseAttribute::ALL
        .iter()
        .copied()
        .filter(|key| stereotype_of_setting(*key) == stereotype)
        .map(KeywordTag::of)
        .collect()
}

/// Returns the added tags of a stereotype that are called after keywords, in the order of the profile.
pub fn declared_by(stereotype: Stereotype) -> Vec<Tag> {
    let tags = match stereotype {
        Stereotype::Transaction => OF_WORK_UNITS.map(KeywordTag::of).into(),
        Stereotype::ReadOP => vec![KeywordTag::of(Clause::ForUpdate)],
        Stereotype::BeginOP => vec![KeywordTag::of(Clause::Immediate)],
        Stereotype::DBOperation | Stereotype::CommitOP => [Clause::Waits, Clause::On].map(KeywordTag::of).into(),
        Stereotype::TemporalCorrectnessSpecification => {
            [timing_tags(), vec![KeywordTag::of(RoutineAttribute::Tolerance)]].concat()
        }
        Stereotype::AtomicitySpecification => vec![KeywordTag::of(RoutineAttribute::OnAbort)],
        Stereotype::IsolationSpecification => database_tags(stereotype),
        Stereotype::RTDBMSScope => {
            let check = starting_with(&[CheckAttribute::Horizon, CheckAttribute::Confidence, CheckAttribute::Require]);
            let mut tags = vec![KeywordTag::of_declaration(Declaration::Const)];
            tags.extend(database_tags(stereotype));
            tags.push(KeywordTag::of_declaration(Declaration::Consistent));
            tags.extend(check.into_iter().map(KeywordTag::of));
            tags.extend(
                [Declaration::Modes, Declaration::Device, Declaration::Partition, Declaration::Chain]
                    .map(KeywordTag::of_declaration),
            );
            tags
        }
        Stereotype::DataItem => [DataAttribute::From, DataAttribute::Columns]
            .into_iter()
            .chain(OF_PLATFORM_DATA)
            .map(KeywordTag::of)
            .collect(),
        _ => Vec::new(),
    };
    tags.into_iter().map(KeywordTag::declared).collect()
}

/// Returns all keywords of a kind: these first, and then the others in the order of the table.
pub fn starting_with<K: Keyword>(first: &[K]) -> Vec<K> {
    first.iter().chain(K::ALL.iter().filter(|keyword| !first.contains(keyword))).copied().collect()
}
