//! The file that `-fstack-usage` writes: one line for each function, in the order of their code.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FrameKind {
    /// The prologue allocates all of it.
    Static,
    /// The body allocates more, such as pushed arguments, and the size includes that.
    Bounded,
    /// The body allocates an unbounded amount, which the size excludes.
    Dynamic,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StackUsage {
    /// `FILE:LINE:COLUMN:NAME`. NAME is a signature in C++, and is not unique among clones.
    pub declaration: String,
    pub byte_count: u64,
    pub kind: FrameKind,
}

impl StackUsage {
    pub fn parse(line: &str) -> Option<StackUsage> {
        let mut fields = line.trim_end().rsplitn(3, '\t');
        let kind = match fields.next()?.trim_suffix(",ignoring_inline_asm") {
            "static" => FrameKind::Static,
            "dynamic,bounded" => FrameKind::Bounded,
            "dynamic" => FrameKind::Dynamic,
            _ => return None,
        };
        Some(StackUsage { byte_count: fields.next()?.parse().ok()?, declaration: fields.next()?.to_owned(), kind })
    }
}
