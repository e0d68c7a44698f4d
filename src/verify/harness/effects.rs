//! What a run did that code outside the unit can see, and how two runs differ in that.

use std::collections::BTreeMap;
use std::fmt;

use compact_str::CompactString;
use itertools::{EitherOrBoth, Itertools};

use crate::lir::{Value, ValueFormat, format_value};

#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// One for each call of an unknown function that has effects, and then one for the return.
    pub checkpoints: Vec<Checkpoint>,
    /// A reason why the input may break a promise that the dumps do not show, so that it cannot refute a pass.
    pub doubt: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Checkpoint {
    /// Such as "a call of `f`".
    pub description: String,
    /// Memory that has its initial contents is left out.
    pub observations: BTreeMap<Subject, Observation>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Result,
    Callee,
    Argument(usize),
    /// At this offset from an argument that points to a local variable.
    Pointee(usize, u64),
    Memory {
        region: CompactString,
        offset: i64,
    },
}

#[derive(Clone, Debug)]
pub struct Observation {
    pub value: ObservedValue,
    /// For memory, what it held before the call.
    pub initial_value: Option<ObservedValue>,
}

#[derive(Clone, Debug)]
pub struct ObservedValue {
    pub value: Value,
    /// What the value points to, if it is an address.
    pub pointee: Option<Pointee>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pointee {
    /// A buffer or a variable of another unit, and an offset.
    Input(CompactString, i64),
    /// An object whose address differs from pass to pass.
    Other {
        is_literal: bool,
        /// The bytes up to the first zero, if there is one nearby.
        text: Option<Vec<u8>>,
    },
}

#[derive(Clone, Debug)]
pub struct Difference {
    /// What the expected run does, and what the other does.
    pub descriptions: [String; 2],
    /// The subject and the values, unless the runs make different calls.
    pub values: Option<(Subject, [ObservedValue; 2])>,
    pub is_at_return: bool,
}

impl Effects {
    /// Returns the first thing that `actual` does otherwise. Where `self` has undefined bits, any will do.
    pub fn find_difference(&self, actual: &Effects) -> Option<Difference> {
        let mut pairs = self.checkpoints.iter().zip_longest(&actual.checkpoints).enumerate();
        pairs.find_map(|(index, pair)| match pair {
            EitherOrBoth::Both(expected, actual) if expected.description == actual.description => {
                let (subject, values) = expected.find_differing_values(actual)?;
                let descriptions =
                    values.each_ref().map(|value| format!("{subject} is {value} at {}", expected.description));
                let is_at_return = index + 1 == self.checkpoints.len() && expected.description == Checkpoint::RETURN;
                Some(Difference { descriptions, values: Some((subject, values)), is_at_return })
            }
            _ => {
                let describe = |checkpoint: Option<&Checkpoint>| {
                    format!("event {} is {}", index + 1, checkpoint.map_or("the end", |it| &it.description))
                };
                let descriptions = <[_; 2]>::from(pair.left_and_right()).map(describe);
                Some(Difference { descriptions, values: None, is_at_return: false })
            }
        })
    }
}

impl Checkpoint {
    pub const RETURN: &str = "the return";

    fn find_differing_values(&self, actual: &Checkpoint) -> Option<(Subject, [ObservedValue; 2])> {
        self.observations.keys().merge(actual.observations.keys()).dedup().find_map(|subject| {
            let [expected, actual] =
                [(self, actual), (actual, self)].map(|(own, other)| match own.observations.get(subject) {
                    Some(observation) => Some(&observation.value),
                    None => other.observations[subject].initial_value.as_ref(),
                });
            let (expected, actual) = expected.zip(actual)?;
            (!expected.permits(actual)).then(|| (subject.clone(), [expected.clone(), actual.clone()]))
        })
    }
}

impl ObservedValue {
    fn permits(&self, actual: &ObservedValue) -> bool {
        let differing_bits = (self.value.bits ^ actual.value.bits) | actual.value.undefined;
        match (&self.pointee, &actual.pointee) {
            (Some(Pointee::Other { .. }), Some(Pointee::Other { text, .. })) => {
                self.find_literal().zip(text.as_deref()).is_none_or(|(expected, actual)| expected == actual)
            }
            (expected, actual) => {
                differing_bits & !self.value.undefined == 0 || expected.is_some() && expected == actual
            }
        }
    }

    pub fn find_literal(&self) -> Option<&[u8]> {
        if let Some(Pointee::Other { is_literal: true, text }) = &self.pointee { text.as_deref() } else { None }
    }
}

impl Difference {
    /// Whether the actual value has undefined bits, which may stand for something that the dumps do not state.
    pub fn has_undefined_bits(&self) -> bool {
        self.values
            .as_ref()
            .is_some_and(|(_, [expected, actual])| actual.value.undefined & !expected.value.undefined != 0)
    }

    /// Whether it rests on where the calling convention puts an argument.
    pub fn is_in_argument(&self) -> bool {
        matches!(self.values, Some((Subject::Argument(_) | Subject::Pointee(..), _)))
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Subject::Result => f.write_str("the result"),
            Subject::Callee => f.write_str("the callee"),
            Subject::Argument(index) => write!(f, "argument {}", index + 1),
            Subject::Pointee(index, offset) => write!(f, "the memory at argument {} + {offset}", index + 1),
            Subject::Memory { region, offset: 0 } => write!(f, "the memory at `{region}`"),
            Subject::Memory { region, offset } => write!(f, "the memory at `{region}` {offset:+}"),
        }
    }
}

impl fmt::Display for ObservedValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.pointee {
            Some(Pointee::Input(region, 0)) => write!(f, "&{region}"),
            Some(Pointee::Input(region, offset)) => write!(f, "&{region} {offset:+}"),
            Some(Pointee::Other { text: Some(text), .. }) if !text.is_empty() => {
                write!(f, "\"{}\"", text.escape_ascii())
            }
            _ => f.write_str(&format_value(self.value, ValueFormat::Hexadecimal)),
        }
    }
}
