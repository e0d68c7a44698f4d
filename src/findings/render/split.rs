use super::kind::Render;
use crate::findings::facts::{
    CarryKind, CarryStorage, CheckResult, OperatorClass, ResponsiblePass, ResultWords, Split, SplitMethod, SplitRole,
};
use crate::syntax::rtl::Mode;

impl Render for Split {
    fn render_title(&self) -> String {
        let word_mode = Mode::Int(self.to_bits);
        let result = match (self.method, &self.symbol) {
            (_, Some(symbol)) => symbol.to_string(),
            (SplitMethod::Template, _) => "one template".into(),
            _ if self.carry.is_some() => {
                format!(
                    "{} × {word_mode} with {}",
                    self.from_bits.div_ceil(self.to_bits),
                    CarryKind::from_class(self.op)
                )
            }
            _ if self.is_partial => "simpler insns".into(),
            _ => format!("{word_mode} words"),
        };
        format!("{} {} → {result}", self.op, Mode::Int(self.from_bits))
    }

    fn render_summary(&self, pass: &ResponsiblePass) -> String {
        let Split { from_bits, to_bits, .. } = self;
        let splitter = self.splitter.as_ref().map_or_default(|position| format!(" by the template at {position}"));
        let split = format!("was split into {to_bits}-bit insns in {pass}{splitter}");
        let predicate = match (self.method, &self.symbol, &self.carry) {
            (_, Some(symbol), _) => format!("became a call to the library routine {symbol}"),
            (SplitMethod::Template, ..) => {
                "was never split: it stays one insn, whose template prints the instructions for each word".into()
            }
            (.., Some(carry)) => {
                let (kind, storage) = (CarryKind::from_class(self.op), render_storage(&carry.storage));
                format!("{split}; the {kind} goes from the low word to the high {storage}")
            }
            _ if self.is_partial => {
                format!("was broken into simpler insns in {pass}; some are still {from_bits} bits wide")
            }
            _ => split,
        };
        let origin = if self.is_implicit { ", which is a step of another operation," } else { "" };
        format!("The {from_bits}-bit {}{origin} {predicate}.", render_operation(self))
    }

    fn render_derivation(&self) -> Vec<String> {
        const INVERTED: &str = "The machine keeps the opposite: its bit is 1 when there is nothing to carry or borrow";
        // In a refuted sequence, the inversion may be the fault.
        let is_refuted = matches!(self.check, CheckResult::Refuted { .. });
        self.carry.iter().filter(|carry| carry.is_inverted && !is_refuted).map(|_| INVERTED.into()).collect()
    }
}

pub fn render_role(role: SplitRole) -> String {
    match role {
        SplitRole::Unsplit => "still one insn".into(),
        SplitRole::Copy => "copy".into(),
        SplitRole::Computes(ResultWords::Low) => "low word".into(),
        SplitRole::Computes(ResultWords::High) => "high word".into(),
        SplitRole::Computes(ResultWords::Both) => "both words".into(),
        SplitRole::Computes(ResultWords::Either) => "one word".into(),
        SplitRole::RecomputesCarry(kind) => format!("works out the {kind}"),
        SplitRole::SetsCarry(kind) => format!("sets the {kind}"),
        SplitRole::ClearsCarry(kind) => format!("clears the {kind}"),
        SplitRole::LowWordWithCarryOut(kind) => format!("low word, sets the {kind}"),
        SplitRole::HighWordWithCarryIn(kind) => format!("high word, takes the {kind}"),
    }
}

fn render_storage(storage: &CarryStorage) -> String {
    match storage {
        CarryStorage::Flags => "in the flags".into(),
        CarryStorage::Register(name) => format!("in register {name}"),
        CarryStorage::Compare => "as the result of a compare".into(),
    }
}

fn render_operation(split: &Split) -> String {
    let noun = match split.op {
        OperatorClass::Plus => "addition",
        OperatorClass::Minus => "subtraction",
        OperatorClass::Neg => "negation",
        OperatorClass::Mult => "multiplication",
        OperatorClass::Div => "division",
        OperatorClass::Mod => "remainder",
        OperatorClass::Shift => "shift",
        OperatorClass::Compare => "comparison",
        OperatorClass::Logic => return format!("bitwise {}", split.operator.symbol()),
    };
    noun.into()
}
