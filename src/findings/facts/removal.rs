use serde::Serialize;

/// Code that the source has and that the compiler deleted.
#[derive(Clone, Debug, Serialize)]
pub struct Removal {
    pub construct: Construct,
    /// `None` if the dumps do not show what the compiler relied on.
    pub assumes: Option<Assumption>,
    /// The operation from which the assumption follows.
    pub premise: Option<SourceOperation>,
    /// The condition, the target of the store or the callee, in C syntax. Empty for a loop.
    #[serde(skip)]
    pub subject: String,
    #[serde(skip)]
    pub cause: RemovalCause,
    /// The code is that of an inlined function, whose other copies may keep it.
    #[serde(skip)]
    pub is_inlined: bool,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, strum::Display, strum::IntoStaticStr, strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Construct {
    Branch,
    Store,
    Call,
    Loop,
}

/// The undefined behavior that the compiler took to be absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, strum::IntoStaticStr, strum::VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Assumption {
    Null,
    Bounds,
    Overflow,
    Aliasing,
    /// The removal is valid for every input.
    #[serde(rename = "none")]
    #[strum(serialize = "none")]
    Nothing,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RemovalCause {
    /// The condition is constant. Holds its value, if that is known.
    ConstantCondition(Option<bool>),
    /// The front end rewrote the condition, and the result has this constant value.
    RewrittenCondition(bool),
    /// The branch disappeared together with a call to this function that only one of its arms has.
    UnreachableCall(String),
    /// Another store replaces the value before it is read.
    Overwritten {
        store: SourceOperation,
        /// The address is an integer constant, as that of a hardware register is.
        is_fixed_address: bool,
    },
    /// The lifetime of this variable ends before the value is read.
    LifetimeEnd(String),
    /// The memory is freed before the value is read.
    Freed(SourceOperation),
    /// No function reads the variable.
    WriteOnlyVariable,
    /// The loop accesses no memory, and nothing uses what it computes.
    EmptyLoop,
    /// No statement of the loop can change its condition.
    InvariantCondition,
    /// Nothing uses what the code computes or writes.
    Unused,
}

/// An operation other than the one that a finding is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SourceOperation {
    /// In C syntax.
    pub expression: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    #[serde(skip)]
    pub is_in_other_file: bool,
}

impl Removal {
    pub fn new(construct: Construct, subject: String, cause: RemovalCause, assumes: Option<Assumption>) -> Removal {
        Removal { construct, assumes, premise: None, subject, cause, is_inlined: false }
    }

    pub fn assumes_defined_behavior(&self) -> bool {
        self.assumes.is_some_and(|assumption| assumption != Assumption::Nothing)
    }
}
