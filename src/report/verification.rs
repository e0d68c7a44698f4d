//! The output of `verify`, as text.

use std::io;

use super::diff::DiffPrinter;
use super::output::{Output, TextStyle};
use crate::session::render::DisplayOptions;
use crate::session::{Verdict, VerdictDetail, VerdictText, Verification};

pub fn print_verification(out: &mut Output, verification: &Verification, names_unit: bool) -> io::Result<()> {
    let (Verification { function, verdict, .. }, text) = (verification, VerdictText::new(verification));
    let style = match verdict {
        _ if verdict.is_success() => TextStyle::Success,
        Verdict::Unchecked { .. } => TextStyle::Name,
        _ => TextStyle::Failure,
    };
    if names_unit {
        out.write_styled(TextStyle::Dim, &format!("{}:", function.unit().name()))?;
    }
    out.write_styled(TextStyle::Heading, &format!("{}: ", function.label()))?;
    out.write_line(&[(style, verdict.get_name()), (TextStyle::Plain, &text.headline)])?;
    for detail in &text.details {
        match detail {
            VerdictDetail::Field(label, value) => {
                out.write_line(&[(TextStyle::Dim, &format!("  {label}: ")), (TextStyle::Plain, value)])?;
            }
            VerdictDetail::SourceLine(line) => out.write_line(&[(TextStyle::Plain, &format!("      {line}"))])?,
            VerdictDetail::Note(note) => out.write_line(&[(TextStyle::Plain, &format!("  {note}"))])?,
        }
    }
    if let Some(counterexample) = &verification.counterexample {
        out.write_plain("\n")?;
        out.write_line(&[(
            TextStyle::Dim,
            "/* Link this with the unit. It exits with 0 if the function is compiled correctly. */",
        )])?;
        counterexample.program.lines().try_for_each(|line| out.write_line(&[(TextStyle::Plain, line)]))?;
    }
    let (Verdict::Refuted { culprit, .. }, Some(diff)) = (verdict, &verification.diff) else { return Ok(()) };
    out.write_plain("\n")?;
    let titles = [diff.previous, culprit.pass].map(|pass| function.unit().pass(pass).path.as_str());
    let (dumps, display) = ([&*diff.before, &*diff.after], DisplayOptions::default());
    DiffPrinter { titles, dumps, rows: &diff.rows, display }.print_unified(out)
}
