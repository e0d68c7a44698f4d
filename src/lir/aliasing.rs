//! The types of accesses, for C's aliasing rule: a load must have the type of the store that wrote its bytes.

use std::fmt;

use super::operation::FloatFormat;
use crate::types::{Rank, RecordId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum AliasClass {
    /// Compatible with all: a character type, a union's member, `may_alias`, or any access where the rule is off.
    #[default]
    Any,
    Scalar(ScalarClass, DeclaredType),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalarClass {
    /// By width, since signedness does not matter.
    Integer(u8),
    Float(FloatFormat),
    Pointer,
}

/// What tells two accesses of one class apart. Each part is compatible with all if it is absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DeclaredType {
    pub rank: Option<Rank>,
    /// The innermost structure of which the access names a member. Memory keeps one for each byte, so it is short.
    record: Option<u16>,
}

impl DeclaredType {
    pub fn set_record(&mut self, record: Option<RecordId>) {
        self.record = record.and_then(|id| u16::try_from(id.0).ok());
    }
}

impl AliasClass {
    /// Describes why a load of this class may not read what a store of class `stored` wrote, if it may not.
    pub fn find_conflict(self, stored: AliasClass) -> Option<String> {
        let (AliasClass::Scalar(class, declared), AliasClass::Scalar(stored_class, stored_declared)) = (self, stored)
        else {
            return None;
        };
        if class != stored_class {
            Some(format!("is read as {class}, but was written as {stored_class}"))
        } else if declared.rank.zip(stored_declared.rank).is_some_and(|(read, written)| read != written) {
            Some("is read as another integer type than it was written as, although their widths are equal".to_owned())
        } else if declared.record.zip(stored_declared.record).is_some_and(|(read, written)| read != written) {
            Some("is read as a member of another structure type than it was written as".to_owned())
        } else {
            None
        }
    }
}

impl fmt::Display for ScalarClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ScalarClass::Integer(width) => write!(f, "an integer of {width} bits"),
            ScalarClass::Float(format) => write!(f, "a floating-point value of {} bits", format.width()),
            ScalarClass::Pointer => f.write_str("a pointer"),
        }
    }
}
