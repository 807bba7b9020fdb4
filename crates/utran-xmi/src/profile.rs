//! The UTRAN profile of Cai, Gallina, Nyström and Seceleanu (SoSyM 2020), and what our language adds to it.

pub mod keywords;

use utran_graph::AccessKind;
use utran_graph::keywords::DatabaseAttribute::{self, Concurrency, Isolation, ReadLocks, Scheduling};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Boolean,
    Integer,
    Integers,
    /// A MARTE value, or a piece of a spec.
    Text,
    Texts,
    Choice(&'static Enumeration),
}

impl Type {
    pub fn is_list(self) -> bool {
        matches!(self, Self::Integers | Self::Texts)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Enumeration {
    pub name: &'static str,
    /// The literals, of which the first is the default.
    pub literals: &'static [&'static str],
}

pub const ENUMERATIONS: [&Enumeration; 5] =
    [&ISOLATION_LEVEL, &CC_ALGORITHM, &AR_MECHANISM, &ATOMICITY_VARIANT, &SCHED_POLICY];
const ISOLATION_LEVEL: Enumeration = Enumeration {
    name: "IsolationLevel",
    literals: &["ReadUncommitted", "ReadCommitted", "RepeatableRead", "Serializable", "Customized"],
};
const CC_ALGORITHM: Enumeration = Enumeration { name: "CCAlgorithm", literals: &["R2PL", "ShortReadlock", "2PL-HP"] };
const AR_MECHANISM: Enumeration =
    Enumeration { name: "ARMechanism", literals: &["Rollback", "ImmediateCompensate", "DeferredCompensate"] };
const ATOMICITY_VARIANT: Enumeration =
    Enumeration { name: "AtomicityVariant", literals: &["FailureAtomicity", "RelaxedAtomicity"] };
const SCHED_POLICY: Enumeration = Enumeration { name: "SchedPolicy", literals: &["FIFO", "RoundRobin", "Priority"] };

/// The settings of the database that UTRAN can state. Each row has a tag and its literal, and the setting and its word.
pub const SETTINGS: [(&str, &str, DatabaseAttribute, &str); 11] = [
    ("Sched", "FIFO", Scheduling, "fifo"),
    ("Sched", "RoundRobin", Scheduling, "round_robin"),
    ("Sched", "Priority", Scheduling, "fixed_priority"),
    ("cc", "R2PL", Concurrency, "two_phase_locking"),
    ("cc", "2PL-HP", Concurrency, "two_phase_locking_hp"),
    ("cc", "ShortReadlock", ReadLocks, "short"),
    ("isolationLevel", "ReadUncommitted", Isolation, "read_uncommitted"),
    ("isolationLevel", "ReadCommitted", Isolation, "read_committed"),
    ("isolationLevel", "RepeatableRead", Isolation, "repeatable_read"),
    ("isolationLevel", "Serializable", Isolation, "serializable"),
    ("isolationLevel", "Customized", Isolation, "none"),
];

pub type Tag = (&'static str, Type);

pub struct Definition {
    pub parent: Option<Stereotype>,
    /// The metaclasses that the stereotype extends, besides those of its parent.
    pub extends: &'static [&'static str],
    pub tags: &'static [Tag],
    /// The added tags that are not called after a keyword.
    added_tags: &'static [Tag],
}

macro_rules! stereotypes {
    ($($name:ident $(: $parent:ident)? $(on $($metaclass:ident)|+)? { $($tag:tt: $ty:expr),* } + { $($added:tt: $added_ty:expr),* })+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Stereotype {
            $($name),+
        }

        impl Stereotype {
            pub const ALL: &[Self] = &[$(Self::$name),+];

            pub fn name(self) -> &'static str {
                [$(stringify!($name)),+][self as usize]
            }

            pub fn definition(self) -> Definition {
                use Type::{Choice, Integer, Integers, Text, Texts};
                match self {
                    $(Self::$name => Definition {
                        parent: None$(.or(Some(Self::$parent)))?,
                        extends: &[$($(stringify!($metaclass)),+)?],
                        tags: &[$((stringify!($tag), $ty)),*],
                        added_tags: &[$((stringify!($added), $added_ty)),*],
                    }),+
                }
            }
        }
    };
}

stereotypes! {
    Transaction on Activity { tid: Integer } + { parameters: Texts }
    Compensation: Transaction {} + {}
    IsolationPhenomenon on Activity { pid: Integer } + { joined_by: Text }
    Operation on Action { tid: Integer } + { actor: Text }
    DBOperation: Operation { execTime: Text, did: Integer } + { index: Text, columns: Text }
    ReadOP: DBOperation { absValidity: Text } + {}
    WriteOP: DBOperation {} + {}
    TMOperation: Operation { execTime: Text } + {}
    BeginOP: TMOperation {} + {}
    CommitOP: TMOperation {} + {}
    AbortOP: TMOperation {} + {}
    DelayedNext on ActivityEdge { min_delay: Text, max_delay: Text } + { delay: Text }
    TemporalCorrectnessSpecification on Comment {
        relDeadline: Text, period: Text, relValidity: Text, priority: Integer, pattern: Text, relValGroup: Integers
    } + {}
    AtomicitySpecification on Comment {
        atomVariant: Choice(&ATOMICITY_VARIANT), arMech: Choice(&AR_MECHANISM), recoverTime: Text, compID: Integer
    } + { arguments: Texts }
    IsolationSpecification on Comment {
        isolationLevel: Choice(&ISOLATION_LEVEL), disallowedPhenomena: Integers, cc: Choice(&CC_ALGORITHM)
    } + {}
    RTDBMSScope on NamedElement { transactions: Integers, Sched: Choice(&SCHED_POLICY) } + {}
    TransactionSequence on StructuredActivityNode | Package { transactions: Integers } + {}

    ClientOperation: Operation {} + { execTime: Text }
    PickOP: Operation {} + { variable: Text, rows: Text }
    EnterOP: Operation {} + { mode: Text }
    ConfirmOP: Operation {} + { item: Text }
    ActivateOP: Operation {} + { actor: Text }
    Run on Action {} + { arguments: Texts }
    Branch on ActivityEdge {} + { weight: Text }
    Loop on StructuredActivityNode {} + { variable: Text, values: Text }
    DataItem on Class {} + { did: Integer, rows: Text, absValidity: Text }
    UpdateOP: DBOperation {} + { absValidity: Text }
    ScanOP: DBOperation {} + { absValidity: Text }
    InsertOP: DBOperation {} + {}
    DeleteOP: DBOperation {} + {}
}

impl Stereotype {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|stereotype| is_spelling(name, stereotype.name()))
    }

    /// Returns this stereotype, and then each that it specialises.
    pub fn lineage(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |stereotype| stereotype.definition().parent)
    }

    pub fn is(self, general: Self) -> bool {
        self.lineage().any(|stereotype| stereotype == general)
    }

    pub fn is_abstract(self) -> bool {
        matches!(self, Self::Operation | Self::DBOperation | Self::TMOperation)
    }

    pub fn is_added(self) -> bool {
        self > Self::TransactionSequence
    }

    /// Returns how an operation with this stereotype uses its data, if it has any.
    pub fn access(self) -> Option<AccessKind> {
        AccessKind::ALL.into_iter().find(|kind| keywords::stereotype_of_step(kind.keyword()) == self)
    }

    /// Returns the tags that this stereotype has beyond those of UTRAN, without the inherited ones.
    pub fn added_tags(self) -> Vec<Tag> {
        [self.definition().added_tags, &keywords::declared_by(self)].concat()
    }

    /// Returns all tags of this stereotype, with the inherited ones.
    pub fn tags(self) -> impl Iterator<Item = Tag> {
        self.lineage().flat_map(|stereotype| [stereotype.definition().tags, &stereotype.added_tags()].concat())
    }
}

/// Returns whether a written name is a spelling of this one. Tools and papers differ in case, and in what they make of
/// blanks and dashes.
pub fn is_spelling(written: &str, name: &str) -> bool {
    let letters = |text| str::chars(text).filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase());
    letters(written).eq(letters(name))
}
