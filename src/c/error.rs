use crate::text::SourceFile;

/// A line and byte column, both 1-based.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourcePosition {
    /// The index in the compilation's `SourceSet`. The main file has index 0.
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

/// An error or warning, before it is rendered with its source line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CompileError {
    pub position: SourcePosition,
    pub message: String,
    pub validity: Validity,
}

/// Whether the rejected construct is valid C, which GCC would compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Validity {
    Invalid,
    Valid,
    Unknown,
}

impl SourcePosition {
    pub const START: SourcePosition = SourcePosition { file: 0, line: 1, column: 1 };

    pub fn from_offset(source: &SourceFile, offset: usize) -> SourcePosition {
        let (line, column) = source.find_position(offset);
        SourcePosition { file: 0, line, column }
    }

    pub fn make_error(self, message: impl Into<String>) -> CompileError {
        CompileError { position: self, message: message.into(), validity: Validity::Invalid }
    }

    pub fn reject<T>(self, message: impl Into<String>) -> Result<T, CompileError> {
        Err(self.make_error(message))
    }

    /// Returns the error for valid C that is outside the subset.
    pub fn make_unsupported_error(self, feature: &str) -> CompileError {
        let message = format!("the built-in compiler does not support {feature}");
        CompileError { position: self, message, validity: Validity::Valid }
    }

    pub fn reject_unsupported<T>(self, feature: &str) -> Result<T, CompileError> {
        Err(self.make_unsupported_error(feature))
    }

    /// Rejects a construct that is either an error or valid C outside the subset.
    pub fn reject_unrecognized<T>(self, message: impl Into<String>) -> Result<T, CompileError> {
        Err(CompileError { validity: Validity::Unknown, ..self.make_error(message) })
    }
}
