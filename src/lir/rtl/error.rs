//! What the lowering cannot express.

use compact_str::{CompactString, format_compact};

use crate::syntax::rtl::{Atom, Code, Expr, Mode};

/// Names an operation, as a noun phrase.
#[derive(Clone, Debug)]
pub struct Unsupported(pub CompactString);

pub type Lowered<T> = Result<T, Unsupported>;

impl Unsupported {
    pub fn from_expr(expr: &Expr) -> Unsupported {
        Unsupported(match (&expr.code, &expr.atom, &expr.mode) {
            (Code::Unspec | Code::UnspecVolatile, Atom::Text(name), _) => format_compact!("unspec `{name}`"),
            (Code::Unspec | Code::UnspecVolatile, Atom::Int(number), _) => format_compact!("unspec {number}"),
            (Code::AsmInput | Code::AsmOperands, ..) => "inline assembly".into(),
            (code, _, Mode::Void) => format_compact!("`{code}`"),
            (code, _, mode) => format_compact!("`{code}:{mode}`"),
        })
    }

    pub fn from_mode(mode: &Mode) -> Unsupported {
        Unsupported(format_compact!("a value in mode `{mode}`"))
    }
}

impl From<&str> for Unsupported {
    fn from(subject: &str) -> Unsupported {
        Unsupported(subject.into())
    }
}
