//! The command line, defined once for parsing, help, the manual page and completions.

use std::ffi::OsString;
use std::num::NonZero;
use std::ops::Range;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ColorChoice, Parser, Subcommand, ValueHint};
use strum::VariantArray;

use super::filters::{DenyRule, LineFilter};
use super::shard::Shard;
use crate::findings::Kind;
use crate::session::DEFAULT_STEP_LIMIT;

const USAGE: &str = "dumpview [OPTIONS] [INPUT]... [-- FLAGS...]\n       dumpview COMMAND ...";

const EXAMPLES: &str = "\
Examples:
  dumpview clock.c                           compile with the built-in compiler, then view
  dumpview clock.c --cc gcc -- -m32 -Os      the same with a real GCC
  dumpview build/ -f advance -p combine      view dumps that you already have
  dumpview explain build/ --kind division    print the findings
  dumpview passes build/ -f advance          list the passes that changed a function
  dumpview verify bug.c --cc gcc             name the pass that breaks a program
  dumpview grep 'r<<|r>>|rotate' build/      find a construct in every pass
  dumpview size build/compile_commands.json  measure the code and stack of a project
  dumpview diff before/ after/               find where two builds diverge

Exit status: 0 success; 1 a check failed (refuted, undefined, unparsed, over a limit, results or builds differ); 2 an error;
3 incomplete (`run` or `verify` could not evaluate a pass, or `diff` or `--max-stack` could not check everything).";

/// Read GCC's GENERIC, GIMPLE and RTL dumps side by side, linked and explained.
///
/// With no command, opens the viewer. If standard output is not a terminal, prints the findings instead.
#[derive(Parser)]
#[command(name = "dumpview", version, after_help = EXAMPLES, override_usage = USAGE)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<CliCommand>,
    #[command(flatten)]
    pub view: ViewArgs,
    /// When to use color; `auto` obeys NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
}

#[derive(Subcommand)]
pub enum CliCommand {
    /// Compile files, and write their dumps, assembly and manifests to a directory
    #[command(after_help = "Example:\n  dumpview compile clock.c -o out/ --cc arm-linux-gnueabihf-gcc -- -Os")]
    Compile(CompileArgs),
    /// Print what GCC removed, called, inlined, vectorized and spilled, and how it lowered arithmetic
    #[command(
        after_help = "Examples:\n  dumpview explain out/ --kind split\n  dumpview explain out/ --line clock.c:7\n  dumpview explain out/ --deny 'libcall:*df*'"
    )]
    Explain(ExplainArgs),
    /// Print each function's code bytes, instruction count and stack frame, or what grew since another build
    #[command(
        after_help = "Examples:\n  dumpview size build/compile_commands.json --max-stack 256\n  dumpview size new.c --against old.c --cc gcc"
    )]
    Size(SizeArgs),
    /// List the functions
    #[command(after_help = "Example:\n  dumpview functions out/ --json")]
    Functions(FunctionsArgs),
    /// List the passes that changed a function
    #[command(after_help = "Example:\n  dumpview passes out/ -f advance --all")]
    Passes(PassesArgs),
    /// Print a function after one pass
    #[command(
        after_help = "Examples:\n  dumpview show out/ -f advance -p expand\n  dumpview show out/ -f advance -p rtl:pre --diff"
    )]
    Show(ShowArgs),
    /// Print the control-flow graph of a function after one pass
    #[command(
        after_help = "Examples:\n  dumpview cfg out/ -f find -p optimized\n  dumpview cfg out/ -f find -p expand --dot | dot -Tsvg > find.svg"
    )]
    Cfg(CfgArgs),
    /// Search the statements and insns of every pass for a regular expression
    #[command(
        after_help = "Examples:\n  dumpview grep 'r<<|r>>|rotate' out/ --summary\n  dumpview grep '^\\(insn\\S* 12 ' out/ -f advance"
    )]
    Grep(GrepArgs),
    /// Name the first pass at which two builds diverge, for each function
    #[command(after_help = "Example:\n  dumpview diff before/ after/ -f advance")]
    Diff(DiffArgs),
    /// Evaluate a function from its dumps, at one pass or at each, and name the first pass that changes the result
    #[command(
        override_usage = "dumpview run [OPTIONS] <INPUT> --function <FUNCTION> [--] [ARG]... [FLAGS]...",
        after_help = "Examples:\n  dumpview run out/ -f advance 0xffffffff 1\n  dumpview run clock.c -f advance -p split2 -- 5 -1"
    )]
    Run(RunArgs),
    /// Prove or run code at every pass, and name its undefined behavior or the pass that miscompiles it
    #[command(
        override_usage = "dumpview verify [OPTIONS] <INPUT> [--] [ARG]... [FLAGS]...",
        after_help = "Examples:\n  dumpview verify bug.c --cc 'gcc -O3' --expect 0\n  dumpview verify out/ -f advance\n  dumpview verify out/ -f advance -- 5 -1"
    )]
    Verify(VerifyArgs),
    /// Parse everything, and list the items that do not parse
    #[command(after_help = "Example:\n  dumpview check build/")]
    Check(CheckArgs),
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  dumpview completions bash > ~/.local/share/bash-completion/completions/dumpview"
    )]
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    #[command(after_help = "Example:\n  dumpview man | man -l -")]
    Man,
}

/// The inputs of a command.
#[derive(Args, Clone, Debug)]
pub struct InputArgs {
    /// Directories of dumps, dump files, source files, a compile_commands.json, or - for standard input
    #[arg(value_name = "INPUT", default_value = ".", value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub compiler: CompilerArgs,
    /// Flags for the compiler (-O2 unless they name a level), or a whole command from a build log
    #[arg(last = true)]
    pub flags: Vec<OsString>,
}

/// How to compile a source file.
#[derive(Args, Clone, Debug, Default)]
pub struct CompilerArgs {
    /// A real GCC to use, with any arguments of its own [default: $DUMPVIEW_CC, or the built-in compiler]
    #[arg(long, value_hint = ValueHint::CommandString)]
    pub cc: Option<String>,
    /// A machine description for the built-in compiler [default: its own ark32.md]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub md: Option<PathBuf>,
    /// Take each source's compiler, flags and working directory from this compile_commands.json, or its directory
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath, conflicts_with = "md")]
    pub compile_commands: Option<PathBuf>,
}

/// How to divide the work on many units.
#[derive(Args, Clone, Copy, Debug, Default)]
pub struct BatchArgs {
    /// Only the Kth of N equal ranges of the units; the JSON outputs concatenate
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// Run at most this many compilers at once [default: the number of CPUs]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZero<usize>>,
}

impl BatchArgs {
    pub fn count_workers(self) -> usize {
        self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from)
    }

    /// The indices of the units to process.
    pub fn select_range(self, unit_count: usize) -> Range<usize> {
        self.shard.map_or(0..unit_count, |shard| shard.select_range(unit_count))
    }
}

#[derive(Args, Clone, Debug)]
pub struct ViewArgs {
    #[command(flatten)]
    pub input: InputArgs,
    /// Open at this function: a name, a symbol, or UNIT:NAME
    #[arg(short, long)]
    pub function: Option<String>,
    /// Open at this pass, such as expand, rtl:pre or 143t.pre
    #[arg(short, long)]
    pub pass: Option<String>,
    /// Follow a running compiler, or compile again whenever the source is saved
    #[arg(long)]
    pub watch: bool,
    /// Show where this other build differs
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub against: Option<PathBuf>,
}

#[derive(Args)]
pub struct CompileArgs {
    /// Source files, or a compile_commands.json
    #[arg(value_name = "FILE", required = true, value_hint = ValueHint::FilePath)]
    pub files: Vec<PathBuf>,
    /// The output directory; only these sources' earlier, unmodified output is replaced
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub output: PathBuf,
    #[command(flatten)]
    pub batch: BatchArgs,
    #[command(flatten)]
    pub compiler: CompilerArgs,
    /// Flags for the compiler (-O2 unless they name a level), or a whole command from a build log
    #[arg(last = true)]
    pub flags: Vec<OsString>,
}

#[derive(Args, Debug)]
pub struct ExplainArgs {
    #[command(flatten)]
    pub input: InputArgs,
    /// Only this function: a name, a symbol, or UNIT:NAME
    #[arg(short, long)]
    pub function: Option<String>,
    /// Only findings of these kinds
    #[arg(long, value_delimiter = ',', value_parser = build_kind_parser())]
    pub kind: Vec<Kind>,
    /// Only this source line, and what each pass did to it
    #[arg(long, value_name = "[FILE:]N")]
    pub line: Option<LineFilter>,
    /// Print every finding in full, in source order, instead of grouping and ranking them
    #[arg(long)]
    pub all: bool,
    /// Exit with status 1 if there is a finding of this kind, or one whose symbol matches GLOB
    #[arg(long, value_name = "KIND[:GLOB]")]
    pub deny: Vec<DenyRule>,
    #[command(flatten)]
    pub batch: BatchArgs,
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct SizeArgs {
    #[command(flatten)]
    pub input: InputArgs,
    /// Only this function and its clones: a name, a symbol, or UNIT:NAME
    #[arg(short, long)]
    pub function: Option<String>,
    /// Print what changed since this other input, with the libcalls, inlining and unrolling that came with it
    #[arg(long, value_name = "INPUT", value_hint = ValueHint::AnyPath, conflicts_with = "shard")]
    pub against: Option<PathBuf>,
    /// Exit with status 1 if a function's stack frame is larger, or unbounded
    #[arg(long, value_name = "BYTES")]
    pub max_stack: Option<u64>,
    #[command(flatten)]
    pub batch: BatchArgs,
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct FunctionsArgs {
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub batch: BatchArgs,
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
}

#[derive(Args, Debug)]
pub struct PassesArgs {
    #[command(flatten)]
    pub input: InputArgs,
    /// A name, a symbol, or UNIT:NAME
    #[arg(short, long)]
    pub function: String,
    /// Also list the passes that changed nothing
    #[arg(long)]
    pub all: bool,
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
}

#[derive(Args, Debug)]
pub struct ShowArgs {
    #[command(flatten)]
    pub input: InputArgs,
    /// A name, a symbol, or UNIT:NAME
    #[arg(short, long)]
    pub function: String,
    /// Such as expand, rtl:pre, 143t.pre or asm
    #[arg(short, long)]
    pub pass: String,
    /// Print what the pass changed
    #[arg(long)]
    pub diff: bool,
    /// Print GCC's own text, with nothing hidden
    #[arg(long)]
    pub verbatim: bool,
    /// Keep the source locations
    #[arg(long)]
    pub locations: bool,
    /// Print the pass's log instead of the code
    #[arg(long, conflicts_with_all = ["diff", "verbatim", "locations"])]
    pub log: bool,
}

#[derive(Args, Debug)]
pub struct CfgArgs {
    #[command(flatten)]
    pub input: InputArgs,
    /// A name, a symbol, or UNIT:NAME
    #[arg(short, long)]
    pub function: String,
    /// A GIMPLE or RTL pass, such as optimized, expand or rtl:pre
    #[arg(short, long)]
    pub pass: String,
    /// Print the graph in Graphviz's DOT language
    #[arg(long, conflicts_with = "json")]
    pub dot: bool,
    /// Print one JSON object for each basic block
    #[arg(long)]
    pub json: bool,
}

#[derive(Args, Debug)]
pub struct GrepArgs {
    /// A regular expression over GCC's text of each statement or insn, joined into one line
    pub pattern: String,
    #[command(flatten)]
    pub input: InputArgs,
    /// Only this function: a name, a symbol, or UNIT:NAME
    #[arg(short, long)]
    pub function: Option<String>,
    /// Only this pass, such as expand, rtl:pre or asm
    #[arg(short, long)]
    pub pass: Option<String>,
    /// Print only the first and last pass at which each function matches
    #[arg(long)]
    pub summary: bool,
    /// Ignore the case of letters
    #[arg(short, long)]
    pub ignore_case: bool,
    /// Take PATTERN literally
    #[arg(short = 'F', long)]
    pub fixed_strings: bool,
    #[command(flatten)]
    pub batch: BatchArgs,
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct DiffArgs {
    /// The dumps of one build
    #[arg(value_hint = ValueHint::DirPath)]
    pub dir_a: PathBuf,
    /// The dumps of the other
    #[arg(value_hint = ValueHint::DirPath)]
    pub dir_b: PathBuf,
    /// Only this function, with the two dumps side by side
    #[arg(short, long)]
    pub function: Option<String>,
    /// Compare only at this pass, such as optimized, rtl:pre or asm
    #[arg(short, long)]
    pub pass: Option<String>,
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
}

#[derive(Args, Debug)]
pub struct RunArgs {
    /// A name, a symbol, or UNIT:NAME
    #[arg(short, long)]
    pub function: String,
    /// Only this pass, such as ssa, expand or rtl:pre
    #[arg(short, long)]
    pub pass: Option<String>,
    #[command(flatten)]
    pub call: CallArgs,
}

#[derive(Args, Debug)]
pub struct VerifyArgs {
    /// A name, a symbol, or UNIT:NAME [default: main, or else every function]
    #[arg(short, long)]
    pub function: Option<String>,
    /// The correct result, which also checks the front end
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true)]
    pub expect: Option<String>,
    #[command(flatten)]
    pub batch: BatchArgs,
    #[command(flatten)]
    pub call: CallArgs,
}

#[derive(Args, Debug)]
pub struct CallArgs {
    /// A directory of dumps, a dump file, a source file, a compile_commands.json, or - for standard input
    #[arg(default_value = ".", value_hint = ValueHint::AnyPath)]
    pub input: PathBuf,
    /// A value for each parameter: an integer, in decimal or after 0x, or a floating number. After --, also the compiler's flags
    #[arg(value_name = "ARG", allow_negative_numbers = true)]
    pub arguments: Vec<String>,
    /// Stop each run after this many statements or insns
    #[arg(long, value_name = "N", default_value_t = DEFAULT_STEP_LIMIT)]
    pub steps: u64,
    #[command(flatten)]
    pub compiler: CompilerArgs,
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
}

impl CallArgs {
    pub fn to_input(&self) -> InputArgs {
        let flags = self.split_arguments().1.into_iter().map(OsString::from).collect();
        InputArgs { paths: vec![self.input.clone()], compiler: self.compiler.clone(), flags }
    }

    /// Returns the function's arguments and the compiler's flags. A word after a flag, unless it is a number, is a flag
    /// or its operand.
    pub fn split_arguments(&self) -> (Vec<String>, Vec<String>) {
        let mut has_flag = false;
        self.arguments.iter().cloned().partition(|word| {
            let is_number =
                word.parse::<f64>().is_ok() || word.trim_prefix('-').starts_with(|it: char| it.is_ascii_digit());
            has_flag |= !is_number && word.starts_with('-');
            is_number || !has_flag
        })
    }
}

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub batch: BatchArgs,
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
}

fn build_kind_parser() -> impl TypedValueParser<Value = Kind> {
    let names = Kind::VARIANTS.iter().map(<&str>::from);
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Kind>())
}
