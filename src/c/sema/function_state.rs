//! The locals, labels and jump targets of the function being analyzed.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::c::tree::{CaseLabel, LabelId, VariableId};
use crate::c::{Literal, SourcePosition};
use crate::types::Type;

/// The analysis state of one function definition.
#[derive(Default)]
pub struct FunctionState<'a> {
    pub name: Option<&'a str>,
    pub result: Option<Type>,
    pub is_variadic: bool,
    pub statics_used: BTreeSet<VariableId>,
    pub variables: Vec<VariableId>,
    /// The subset of `variables` declared in the innermost block.
    pub block_variables: Vec<VariableId>,
    pub labels: Vec<Option<String>>,
    pub named_labels: FxHashMap<&'a str, NamedLabel>,
    /// The targets of `break` and `continue`, innermost last. Each label is created on first use.
    pub breaks: Vec<Option<LabelId>>,
    pub continues: Vec<Option<LabelId>>,
    pub switches: Vec<SwitchState>,
}

pub struct NamedLabel {
    pub label: LabelId,
    pub first_reference: SourcePosition,
    pub is_defined: bool,
}

pub struct SwitchState {
    pub ty: Type,
    pub cases: Vec<CaseLabel>,
    pub seen: FxHashSet<Option<Literal>>,
}

impl<'a> FunctionState<'a> {
    pub fn add_local(&mut self, variable: VariableId) {
        self.variables.push(variable);
        self.block_variables.push(variable);
    }

    pub fn get_named_label(&mut self, name: &'a str, position: SourcePosition) -> &mut NamedLabel {
        self.named_labels.entry(name).or_insert_with(|| NamedLabel {
            label: push_label(&mut self.labels, Some(name)),
            first_reference: position,
            is_defined: false,
        })
    }

    pub fn create_label(&mut self) -> LabelId {
        push_label(&mut self.labels, None)
    }
}

pub fn push_label(labels: &mut Vec<Option<String>>, name: Option<&str>) -> LabelId {
    labels.push(name.map(str::to_owned));
    LabelId(labels.len() - 1)
}
