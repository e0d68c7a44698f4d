use itertools::Itertools;

use super::derivation::render_step;
use super::kind::Render;
use crate::arith::DerivationStep;
use crate::findings::facts::{CodeCopy, CopyCause, Fold, FoldMethod, FoldRole, ResponsiblePass};

const MAX_TITLE_EXPRESSION_CHARS: usize = 40;

impl Render for Fold {
    fn render_title(&self) -> String {
        let Fold { expression, value, .. } = self;
        match expression.char_indices().nth(MAX_TITLE_EXPRESSION_CHARS) {
            Some((end, _)) => format!("{}… → {value}", &expression[..end]),
            None => format!("{expression} → {value}"),
        }
    }

    fn render_summary(&self, pass: &ResponsiblePass) -> String {
        let conclusion = render_conclusion(self, pass);
        let premises = self.known_variables.iter().map(|(name, value)| format!("`{name}` is {value}")).join(" and ");
        let overflow = match self.overflow {
            Some(true) => "; the exact result overflows the signed type, which is undefined behavior in C",
            _ => "",
        };
        match &self.method {
            _ if let Some(copy) = &self.copy => {
                let premises = if premises.is_empty() { premises } else { format!("{premises}, so ") };
                format!("{}, {premises}{conclusion}{overflow}. Other copies may differ.", render_copy(copy))
            }
            FoldMethod::Inlining { callee } => {
                format!("In this call of `{callee}`, {premises}, so {conclusion}{overflow}.")
            }
            _ if premises.is_empty() => format!("{conclusion}{overflow}."),
            _ => format!("Here {premises}, so {conclusion}{overflow}."),
        }
    }

    fn render_derivation(&self) -> Vec<String> {
        let is_instructive = self.derivation.iter().any(involves_several_digits);
        self.derivation.iter().filter(|_| is_instructive).flat_map(|&step| render_step(step)).collect()
    }
}

/// Whether `step` overflows or has a number beyond one 16-bit digit. Other arithmetic needs no derivation.
fn involves_several_digits(step: &DerivationStep) -> bool {
    let is_large = |numbers: &[u64]| numbers.iter().any(|&number| (number as i64).unsigned_abs() > u16::MAX.into());
    match *step {
        DerivationStep::Overflow(_) | DerivationStep::Extend { .. } => true,
        DerivationStep::Add { left, right, sum, .. } => is_large(&[left, right, sum]),
        DerivationStep::Multiply { left, right } => is_large(&[left, right, left.wrapping_mul(right)]),
        DerivationStep::Divide { dividend, divisor } => is_large(&[dividend, divisor]),
        _ => false,
    }
}

fn render_copy(CodeCopy { cause, pass }: &CodeCopy) -> String {
    match cause {
        CopyCause::JumpThreading => format!("In one copy of this code, after jump threading in {pass}"),
        CopyCause::Duplication => format!("In one of the copies that {pass} made of this code"),
        CopyCause::Unrolling => format!("In one iteration of the loop that {pass} unrolled"),
    }
}

fn render_conclusion(Fold { expression, value, method, copy, .. }: &Fold, pass: &ResponsiblePass) -> String {
    match method {
        FoldMethod::Evaluation if matches!(pass, ResponsiblePass::FrontEnd) => {
            format!("The front end computed `{expression}` as {value}, before any optimization pass ran")
        }
        FoldMethod::Evaluation => format!("{pass} computed `{expression}` at compile time, as {value}"),
        FoldMethod::ImplicitConversion => {
            format!("`{expression}` does not fit the type that it is converted to, so the front end made it {value}")
        }
        FoldMethod::MacroExpansion { name } => {
            format!("The macro `{name}` contains `{expression}`, which the front end computed as {value}")
        }
        FoldMethod::ConstantChain { op } => {
            format!("The front end merged the constants of `{expression}`, leaving `… {} {value}`", op.symbol())
        }
        FoldMethod::Reassociation { variable, op, first, second } => {
            let (variable, op) = (variable.as_deref().unwrap_or("…"), op.symbol());
            let original = format!("({variable} {op} {first}) {op} {second}");
            format!("{pass} merged the constants of `{original}`, leaving `{variable} {op} {value}`")
        }
        FoldMethod::Inlining { .. } => format!("inlining it computed `{expression}` at compile time, as {value}"),
        FoldMethod::BranchElimination if copy.is_some() => {
            format!("{pass} found that `{expression}` is {}", *value != 0)
        }
        FoldMethod::BranchElimination => {
            format!("{pass} found that `{expression}` is {} and removed the branch", *value != 0)
        }
        FoldMethod::FinalValueReplacement => {
            format!("{pass} computed the value of `{expression}` in the loop's last iteration, as {value}")
        }
        FoldMethod::Substitution => {
            format!("{pass} found that `{expression}` is always {value} on this path, and substituted the constant")
        }
        FoldMethod::InsnSimplification { source } => {
            format!("{pass} found that `{source}` is always {value} here, so the insn now loads the constant")
        }
    }
}

pub fn render_role(role: FoldRole) -> String {
    let text = match role {
        FoldRole::Source => "as written",
        FoldRole::Operation => "before the fold",
        FoldRole::Result => "the result",
        FoldRole::User => "uses the result",
    };
    text.into()
}
