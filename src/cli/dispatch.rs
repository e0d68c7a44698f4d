//! The entry point: parses the arguments, runs a command and maps its result to an exit status.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::error::ErrorKind;
use clap::{ColorChoice, CommandFactory, Parser};

use super::args::{Cli, CliCommand, InputArgs};
use super::invocation::Invocation;
use super::status::CommandStatus;
use super::{commands, compile, diff, execute, explain, graph, grep, manual, show, size, view};
use crate::report::{self, Output};
use crate::session::Query;
use crate::text::STACK_BYTES;
use crate::{driver, tui};

/// Builds the viewer's options from `arguments`, for driving it without a terminal.
pub fn prepare_viewer(arguments: impl IntoIterator<Item = OsString>) -> Result<tui::ViewerOptions> {
    view::build_options(&Cli::try_parse_from([OsString::from("dumpview")].into_iter().chain(arguments))?.view)
}

pub fn main() -> ExitCode {
    let cli = parse_arguments(&Vec::from_iter(std::env::args_os())).unwrap_or_else(|error| error.exit());
    let mut out = Output::new(is_color_enabled(cli.color));
    let status = stacker::grow(STACK_BYTES, || run_command(cli, &mut out))
        .and_then(|status| Ok(out.flush().map(|()| status)?));
    driver::release_all_resources();
    match status {
        Ok(status) => ExitCode::from(status as u8),
        Err(error) if error.downcast_ref().is_some_and(is_broken_pipe) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = out.flush();
            report::print_message(&format!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

/// Accepts a `grep` pattern that starts with `-`, alone or after `--`. Clap reserves `--` for the compiler's flags, and
/// its `allow_hyphen_values` would take `-fmain` for the pattern.
fn parse_arguments(arguments: &[OsString]) -> Result<Cli, clap::Error> {
    const PLACEHOLDER: &str = "\0";
    let parse_with_pattern_at = |index: usize| {
        let end = index + usize::from(arguments[index] == "--");
        let is_long_option = |text: &str| text.strip_prefix("--").is_some_and(|it| it.starts_with(char::is_alphabetic));
        let pattern =
            arguments.get(end)?.to_str().filter(|it| end > index || it.starts_with('-') && !is_long_option(it))?;
        let mut cli =
            Cli::try_parse_from([&arguments[..index], &[PLACEHOLDER.into()], &arguments[end + 1..]].concat()).ok()?;
        let Some(CliCommand::Grep(args)) = &mut cli.command else { return None };
        (std::mem::replace(&mut args.pattern, pattern.to_owned()) == PLACEHOLDER).then_some(cli)
    };
    Cli::try_parse_from(arguments).or_else(|error| match error.kind() {
        ErrorKind::UnknownArgument => (1..arguments.len()).find_map(parse_with_pattern_at).ok_or(error),
        ErrorKind::MissingRequiredArgument => {
            arguments.iter().position(|argument| argument == "--").and_then(parse_with_pattern_at).ok_or(error)
        }
        _ => Err(error),
    })
}

fn run_command(cli: Cli, out: &mut Output) -> Result<CommandStatus> {
    if cli.command.is_none() {
        reject_misspelled_command(&cli.view.input)?;
    }
    match cli.command {
        None if io::stdout().is_terminal() => {
            view::run(&cli.view, is_color_enabled(cli.color)).map(|()| CommandStatus::Success)
        }
        None => explain::explain_without_terminal(&cli.view, out),
        Some(CliCommand::Compile(args)) => compile::run_compile(&args),
        Some(CliCommand::Explain(args)) => explain::run_explain(&args, out),
        Some(CliCommand::Size(args)) => size::run_size(&args, out),
        Some(CliCommand::Functions(args)) => commands::list_functions(&args, out),
        Some(CliCommand::Passes(args)) => Invocation::new(&args.input, &args, Query::AllPasses)
            .with_function(&args.function)
            .run(out, |session, out| show::list_passes(&args, session, out)),
        Some(CliCommand::Show(args)) => Invocation::new(&args.input, &args, args.to_query())
            .with_function(&args.function)
            .run(out, |session, out| show::show_function(&args, session, out)),
        Some(CliCommand::Cfg(args)) => Invocation::new(&args.input, &args, args.to_query())
            .with_function(&args.function)
            .run(out, |session, out| graph::print_graph(&args, session, out)),
        Some(CliCommand::Grep(args)) => grep::run_grep(&args, out),
        Some(CliCommand::Diff(args)) => diff::run(&args, out),
        Some(CliCommand::Run(args)) => execute::run_interpreter(&args, out),
        Some(CliCommand::Verify(args)) => execute::run_verify(&args, out),
        Some(CliCommand::Check(args)) => commands::run_check(&args, out),
        Some(CliCommand::Completions { shell }) => manual::print_completions(shell, out),
        Some(CliCommand::Man) => manual::print_man_page(out),
    }
}

/// Any first argument parses as an input path, so a misspelled command would be reported as a missing file.
fn reject_misspelled_command(input: &InputArgs) -> Result<()> {
    let Some(word) = input.paths.first().filter(|path| !path.exists()).and_then(|path| path.to_str()) else {
        return Ok(());
    };
    match Cli::command().get_subcommands().find(|command| strsim::jaro(command.get_name(), word) > 0.85) {
        Some(command) if !word.contains(['.', '/']) => {
            bail!("{word} does not exist\nDid you mean `dumpview {}`?", command.get_name())
        }
        _ => Ok(()),
    }
}

fn is_color_enabled(choice: ColorChoice) -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    match choice {
        ColorChoice::Always => true,
        ColorChoice::Never => false,
        ColorChoice::Auto => {
            io::stdout().is_terminal()
                && !is_set("NO_COLOR")
                && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
        }
    }
}

fn is_broken_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}
