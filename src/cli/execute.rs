//! The commands that interpret the program: `run` and `verify`.

use std::path::Path;

use anyhow::{Result, bail};

use super::invocation::Invocation;
use super::project::Summary;
use super::sources::is_source;
use super::{CommandStatus, args, progress};
use crate::parallel::map_ordered;
use crate::report::{self, Output};
use crate::session::{
    Function, Query, RunVerdict, Session, Verdict, VerifyRequest, list_simulated_inputs, run_in_cache_scope,
};

pub fn run_interpreter(args: &args::RunArgs, out: &mut Output) -> Result<CommandStatus> {
    reject_second_source(&args.call)?;
    Invocation::new(&args.call.to_input(), args, Query::Execution)
        .with_function(&args.function)
        .run(out, |session, out| run_function(args, session, out))
}

pub fn run_verify(args: &args::VerifyArgs, out: &mut Output) -> Result<CommandStatus> {
    reject_second_source(&args.call)?;
    let (input, arguments) = (args.call.to_input(), args.call.split_arguments().0);
    // In a project, only the unit that defines `main` can take the arguments.
    let implies_main = (!arguments.is_empty() || args.expect.is_some()) && input.find_database().is_some();
    let function = args.function.clone().or(implies_main.then(|| "main".into()));
    Invocation::new(&input, args, Query::Execution)
        .with_batch(args.batch)
        .with_function(&function)
        .run(out, |session, out| verify_functions(args, &arguments, session, out))
}

fn run_function(args: &args::RunArgs, session: &Session, out: &mut Output) -> Result<CommandStatus> {
    let function = session.find_function(&args.function)?;
    let selected_pass = args.pass.as_ref().map(|name| session.find_pass(function.unit(), name)).transpose()?;
    let results = progress::run_with_spinner("running", || {
        session.run_function(&function, selected_pass, &args.call.split_arguments().0, args.call.steps)
    })?;
    report_assumed_sizes(session, &function, out);
    report::print_run_results(out, function.unit(), &results, args.call.json)?;
    list_simulated_inputs(&function, &results.runs).into_iter().for_each(|note| out.print_message(note));
    if !args.call.json {
        report_built_in_target(&function, out);
    }
    Ok(match results.get_verdict() {
        RunVerdict::Agreed => CommandStatus::Success,
        RunVerdict::Failed => CommandStatus::Failure,
        RunVerdict::Incomplete => CommandStatus::Incomplete,
    })
}

fn verify_functions(
    args: &args::VerifyArgs,
    arguments: &[String],
    session: &Session,
    out: &mut Output,
) -> Result<CommandStatus> {
    let expected_result = args.expect.as_deref();
    let names_call = !arguments.is_empty() || expected_result.is_some();
    let functions = match &args.function {
        Some(name) => vec![session.find_function(name)?],
        None => session.list_entry_functions(names_call),
    };
    if functions.len() > 1 && names_call {
        bail!("arguments and --expect apply to one function, and the input has {}\nName one with -f.", functions.len());
    }
    let is_whole_unit = args.function.is_none() && !names_call;
    let request = VerifyRequest { arguments, expected_result, step_limit: args.call.steps, is_whole_unit };
    let is_project = args.call.to_input().find_database().is_some();
    let has_many_units = session.units().len() > 1 || is_project;
    let (names_unit, mut status) = (has_many_units && args.function.is_none(), CommandStatus::Success);
    let verify = |function: &Function| run_in_cache_scope(|| Session::verify_function(function, &request, &|| false));
    progress::run_with_bar("verifying", functions.len(), |progress| {
        map_ordered(&functions, verify, |verification| -> Result<()> {
            let verification = verification?;
            progress.suspend(|| {
                match args.call.json {
                    true => report::print_verification_json(out, &verification)?,
                    false => report::print_verification(out, &verification, names_unit)?,
                }
                if !verification.verdict.is_success() {
                    verification.simulated_inputs.iter().for_each(|note| out.print_message(note));
                }
                out.flush_if_terminal()
            })?;
            progress.inc(1);
            status.merge(match verification.verdict {
                _ if verification.verdict.is_success() => CommandStatus::Success,
                Verdict::Unchecked { .. } => CommandStatus::Incomplete,
                _ => CommandStatus::Failure,
            });
            Ok(())
        })
    })?;
    match functions.first() {
        Some(first) => report_assumed_sizes(session, first, out),
        None if is_project => {}
        None => bail!("the dumps have no function with code\nAdd -fdump-tree-all to the compiler's flags."),
    }
    Ok(status)
}

/// A second source on the command line would be parsed as an argument of the function.
fn reject_second_source(call: &args::CallArgs) -> Result<()> {
    if let Some(source) = call.split_arguments().0.iter().find(|word| is_source(Path::new(word))) {
        bail!(
            "{source} is a second source, but the interpreter runs only one\n\
             Write a file that has an #include for each source, and name that."
        );
    }
    Ok(())
}

fn report_built_in_target(function: &Function, out: &mut Output) {
    let manifest = function.unit().manifest().filter(|manifest| manifest.is_from_built_in_compiler());
    if let Some((machine, layout)) = manifest.and_then(|manifest| Some((&manifest.machine, manifest.target?))) {
        let (byte_order, bits) = (if layout.big_endian { "big" } else { "little" }, layout.long_bits);
        out.print_message(&format!(
            "the target is {machine}: {byte_order}-endian, with a {bits}-bit `long`; add --cc gcc for GCC's target"
        ));
    }
}

fn report_assumed_sizes(session: &Session, function: &Function, out: &mut Output) {
    if let Some(bits) = session.get_assumed_long_bits(function) {
        out.print_message(&format!("no RTL shows the target's sizes, so `long` and pointers are taken as {bits} bits"));
    }
}
