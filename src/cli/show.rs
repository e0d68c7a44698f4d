//! `show` and `passes`: one function at one pass, and across all passes.

use anyhow::{Result, anyhow, bail};

use super::{CommandStatus, args, progress};
use crate::report::{self, DiffPrinter, Output};
use crate::session::render::DisplayOptions;
use crate::session::{DumpFormat, Function, PassEffect, PassId, Session};

pub fn list_passes(args: &args::PassesArgs, session: &Session, out: &mut Output) -> Result<CommandStatus> {
    let function = session.find_function(&args.function)?;
    let mut timeline =
        progress::run_with_spinner("reading the passes", || session.build_timeline(&function, &|| false))
            .unwrap_or_default();
    let unordered_count = timeline.steps.iter().filter(|step| step.effect == PassEffect::Unordered).count();
    timeline.steps.retain(|step| args.all || step.effect == PassEffect::Changed);
    report::print_passes(out, function.unit(), &timeline.steps, args.json)?;
    if let Some(last) = timeline.stops_after {
        let unit = function.unit();
        let cause = Session::describe_dump_end(&function, last);
        out.print_message(&format!(
            "the dumps of {} stop after {}: {cause}",
            function.name(),
            unit.format_pass_label(last)
        ));
    }
    if unordered_count > 0 && !args.all {
        out.print_message(&format!(
            "passes omitted because their order is unknown: {unordered_count}; --all lists them"
        ));
    }
    Ok(CommandStatus::Success)
}

pub fn show_function(args: &args::ShowArgs, session: &Session, out: &mut Output) -> Result<CommandStatus> {
    let function = session.find_function(&args.function)?;
    let pass = session.find_pass(function.unit(), &args.pass)?;
    let display = if args.verbatim {
        DisplayOptions::VERBATIM
    } else {
        DisplayOptions { locations: args.locations, ..DisplayOptions::default() }
    };
    let format = function.unit().pass(pass).format;
    if format != DumpFormat::Code && !args.diff {
        out.write_plain(&function.read_text(pass).ok_or_else(|| build_missing_function_error(&function, pass))?)?;
        return Ok(CommandStatus::Success);
    }
    let dump = function.get_dump(pass).ok_or_else(|| build_missing_function_error(&function, pass))?;
    if args.diff {
        show_diff(&function, pass, display, out)?;
    } else if args.log {
        out.write_plain(dump.get_log().trim_end())?;
        out.write_plain("\n")?;
    } else if dump.items.is_empty() {
        out.print_message(&format!(
            "{} printed no code for {}; --log shows what it did print",
            args.pass,
            function.name()
        ));
    } else {
        report::print_dump(out, &dump, display)?;
    }
    Ok(CommandStatus::Success)
}

fn show_diff(function: &Function, pass: PassId, display: DisplayOptions, out: &mut Output) -> Result<()> {
    let (unit, name) = (function.unit(), function.name());
    let (dump, label) = (unit.pass(pass), unit.format_pass_label(pass));
    if dump.is_unordered {
        bail!(
            "{label} is unordered: its number does not say when it ran\n`dumpview compile --cc` records the order of the passes."
        );
    } else if dump.format != DumpFormat::Code {
        bail!("{label} is a report, not a pass that transforms code\nDrop --diff.");
    }
    match (Session::diff_pass(function, pass), function.get_dump(pass)) {
        (Some(diff), _) if diff.rows.iter().any(|row| row.is_change()) => {
            let titles = [&*unit.pass(diff.previous).path, &*dump.path];
            DiffPrinter { titles, dumps: [&diff.before, &diff.after], rows: &diff.rows, display }.print_unified(out)?;
        }
        (None, Some(function_dump)) if !function_dump.items.is_empty() => {
            out.print_message(&format!("{label} is the first {} dump of {name}, so all of it is new", dump.level));
            report::print_dump(out, &function_dump, display)?;
        }
        _ => out.print_message(&format!("{label} did not change {name}")),
    }
    Ok(())
}

/// The error names the nearest passes that contain `function`.
pub fn build_missing_function_error(function: &Function, pass: PassId) -> anyhow::Error {
    let unit = function.unit();
    let (name, label) = (function.name(), unit.format_pass_label(pass));
    if unit.iter_read_errors().any(|(failed, _)| failed.path == unit.pass(pass).path) {
        return anyhow!("the dump of {label} cannot be read\nCheck its permissions, or compile again.");
    }
    if unit.has_unattributed_code(pass) {
        return anyhow!(
            "the dump of {label} has code that names no function, so {name} cannot be found in it\nDump it again, without the -gimple modifier if you gave that."
        );
    }
    let earlier_pass = unit.iter_pipeline().rev().find(|&other| other < pass && function.is_in(other));
    let later_pass = unit.iter_pipeline().find(|&other| other > pass && function.is_in(other));
    let hint = match [earlier_pass, later_pass].map(|other| other.map(|other| unit.format_pass_label(other))) {
        [Some(earlier), Some(later)] => format!("The pass skipped it. Try {earlier} or {later}."),
        [Some(earlier), None] => {
            let cause = earlier_pass.map(|last| Session::describe_dump_end(function, last)).unwrap_or_default();
            format!("Its dumps stop after {earlier}: {cause}.")
        }
        [None, Some(later)] => format!("The first pass that has it is {later}."),
        [None, None] => "`dumpview passes --all` lists the passes that have it.".to_owned(),
    };
    anyhow!("{name} is not in the dump of {label}\n{hint}")
}
