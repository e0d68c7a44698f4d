//! The output of `check`.

use std::io;

use super::output::{Output, TextStyle};
use super::table::format_count;
use crate::session::{DumpDiagnostic, ParseStatistics};

pub fn print_check_results(
    out: &mut Output,
    statistics: &ParseStatistics,
    diagnostics: &[DumpDiagnostic],
    json: bool,
) -> io::Result<()> {
    if json {
        diagnostics.iter().try_for_each(|diagnostic| out.write_json(diagnostic))?;
        return out.write_json(statistics);
    }
    for DumpDiagnostic { dump, line, message } in diagnostics {
        let position = line.map_or_else(|| format!("{dump}: "), |line| format!("{dump}:{line}: "));
        out.write_line(&[(TextStyle::Name, &position), (TextStyle::Plain, message)])?;
    }
    let counts = [(statistics.files, "file"), (statistics.statements, "statement"), (statistics.insns, "insn")];
    let counts = counts.map(|(count, noun)| format_count(count as usize, noun) + ", ").concat();
    let style = if statistics.unparsed == 0 { TextStyle::Success } else { TextStyle::Failure };
    out.write_line(&[(TextStyle::Plain, &counts), (style, &format!("{} unparsed", statistics.unparsed))])
}
