//! The commands that need only a lookup and a report.

use anyhow::Result;

use super::invocation::Invocation;
use super::project::Summary;
use super::unit_search::{FUNCTION_LIST_KEY, list_function_records};
use super::{CommandStatus, args, progress};
use crate::report::{self, Output};
use crate::session::{DumpDiagnostic, ParseStatistics, Query, Session};

impl Summary for (ParseStatistics, Vec<DumpDiagnostic>) {
    fn merge(&mut self, (statistics, diagnostics): Self) {
        self.0 += statistics;
        self.1.extend(diagnostics);
    }
}

pub fn run_check(args: &args::CheckArgs, out: &mut Output) -> Result<CommandStatus> {
    let check_dumps = |session: &Session, _: &mut Output| {
        let file_count = session.units().iter().map(|unit| unit.passes().len()).sum();
        Ok(progress::run_with_bar("checking", file_count, |bar| session.check_dumps(|| bar.inc(1))))
    };
    let invocation = Invocation::new(&args.input, &"check", Query::Analysis).with_batch(args.batch);
    invocation.run_with_conclusion(out, check_dumps, |(statistics, diagnostics), _, out| {
        report::print_check_results(out, &statistics, &diagnostics, args.json)?;
        Ok(CommandStatus::from_failure(statistics.unparsed > 0))
    })
}

pub fn list_functions(args: &args::FunctionsArgs, out: &mut Output) -> Result<CommandStatus> {
    let invocation = Invocation::new(&args.input, &FUNCTION_LIST_KEY, Query::Functions).with_batch(args.batch);
    invocation.run_with_conclusion(out, list_function_records, |records, _, out| {
        report::print_functions(out, &records, args.json)?;
        Ok(CommandStatus::Success)
    })
}
