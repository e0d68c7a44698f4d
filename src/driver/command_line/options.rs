//! Classifies GCC's options by their effect on the generated code and on the file system.

use std::ffi::{OsStr, OsString};

use itertools::Itertools;

use crate::driver::error::DriverError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OptionKind {
    /// May affect the code and writes no file. Most unknown options are of this kind.
    General,
    /// May select the compiler proper or the data layout, so the probes need it.
    Target,
    OptimizationLevel,
    IncludeDirectory,
    DebugInfo,
    Lto,
    /// Makes the code depend on the name of the `.gcda` file.
    ProfileData,
    /// `-ftest-coverage`, which writes the `.gcno` file.
    CoverageNotes,
    /// `--coverage`, which parsing replaces with the two options that it implies.
    Coverage,
    RandomSeed,
    /// Writes to standard error, or to a file that is named after `-dumpbase`.
    AuxiliaryOutput,
    /// Enables C++ modules, which write to `gcm.cache`.
    CxxModules,
    ModuleMapper,
    /// `-J`: Fortran's module directory, and D's search path for string imports.
    ModuleDirectory,
    /// `-x`.
    Language,
    /// `-c` and `-S`.
    SkipLinking,
    Output,
    DumpDirectory,
    DumpBase,
    DumpBaseExtension,
    /// `-Wp,` with its comma-separated arguments.
    PreprocessorList,
    /// `-Xpreprocessor` with its one argument.
    PreprocessorArgument,
    /// `-Wa,` and `-Xassembler`.
    Assembler,
    /// Writes a file elsewhere, stops before code generation, or concerns only the linker.
    Discarded,
    /// An input file, or the operand of an unknown option.
    Positional,
}

impl OptionKind {
    /// Whether the option can change what the front end produces, so that every run on the source needs it.
    pub fn affects_front_end(self) -> bool {
        use OptionKind::*;
        matches!(self, General | Target | OptimizationLevel | IncludeDirectory | RandomSeed | CxxModules | Positional)
    }

    /// Whether the option can change the assembly, and is safe to pass on as it is spelled.
    pub fn affects_assembly(self) -> bool {
        use OptionKind::*;
        self.affects_front_end() || matches!(self, DebugInfo | Lto | ProfileData)
    }
}

#[derive(Clone, Copy)]
enum OptionSyntax {
    /// The name alone.
    Flag,
    /// The name and any suffix.
    Prefix,
    /// `-oFILE` or `-o FILE`; for a long option, `--output=FILE` or `--output FILE`.
    Operand,
}

/// The longest matching name wins, as in GCC. Every option that takes a separate operand must be listed.
const OPTION_TABLE: &[(OptionKind, OptionSyntax, &str)] = {
    use OptionKind::*;
    use OptionSyntax::*;
    &[
        (General, Flag, "-undef"),
        (
            General,
            Prefix,
            "-gnat -fplugin -fpreprocessed -fdirectives-only -finput-charset= -fauto-profile -fdisable- -fenable-",
        ),
        (
            General,
            Operand,
            "-D -U -A -F -include -imacros -iprefix -iwithprefix -iwithprefixbefore -isysroot -imultilib -imultiarch \
             -wrapper -fintrinsic-modules-path --param --std --assert --define-macro --undefine-macro --include \
             --imacros --include-prefix --include-with-prefix --include-with-prefix-after \
             --include-with-prefix-before --embed-directory",
        ),
        (Target, Flag, "-EB -EL -p -pg"),
        // Whether an -m option is valid can depend on an -f option: -mcmodel=kernel needs -fno-pie.
        (Target, Prefix, "-m --machine- -f"),
        (Target, Operand, "-B -G -arch -specs --specs --prefix --sysroot --machine"),
        (OptimizationLevel, Prefix, "-O --optimize"),
        (IncludeDirectory, Operand, "-I -iquote -isystem -idirafter --include-directory --include-directory-after"),
        (DebugInfo, Prefix, "-g --debug= -femit-struct-debug-"),
        (DebugInfo, Flag, "--debug"),
        (Lto, Flag, "-flto -fno-lto -ffat-lto-objects -fno-fat-lto-objects"),
        (Lto, Prefix, "-flto="),
        (ProfileData, Flag, "-fprofile-arcs -fbranch-probabilities -fcondition-coverage -fpath-coverage"),
        (ProfileData, Prefix, "-fprofile-use -fprofile-generate"),
        (CoverageNotes, Flag, "-ftest-coverage"),
        (Coverage, Flag, "--coverage -coverage"),
        (RandomSeed, Prefix, "-frandom-seed"),
        (AuxiliaryOutput, Flag, "-v --verbose -fstack-usage -fsave-optimization-record"),
        (
            AuxiliaryOutput,
            Prefix,
            "-d -fdump-tree- -fdump-rtl- -fdump-ipa- -fdump-lang- -fdump-statistics -fdump-noaddr -fdump-unnumbered \
             -fopt-info -fcallgraph-info",
        ),
        (AuxiliaryOutput, Operand, "--dump"),
        (CxxModules, Flag, "-fmodules -fmodules-ts"),
        (CxxModules, Prefix, "-fmodule-header"),
        (ModuleMapper, Prefix, "-fmodule-mapper="),
        (ModuleDirectory, Operand, "-J"),
        (Language, Operand, "-x --language"),
        (SkipLinking, Flag, "-c -S --compile --assemble"),
        (Output, Operand, "-o --output"),
        (DumpDirectory, Operand, "-dumpdir --dumpdir"),
        (DumpBase, Operand, "-dumpbase --dumpbase"),
        (DumpBaseExtension, Operand, "-dumpbase-ext --dumpbase-ext"),
        (PreprocessorList, Prefix, "-Wp,"),
        (PreprocessorArgument, Operand, "-Xpreprocessor"),
        // Options that stop before code generation, or apply only then.
        (
            Discarded,
            Flag,
            "-E -C -CC -P --preprocess -fsyntax-only -fmodule-only -gnatc -gnats -### --version --target-help -dumpmachine \
             -dumpversion -dumpfullversion -dumpspecs",
        ),
        (Discarded, Prefix, "--help -print- --print-"),
        // Dependency output.
        (Discarded, Prefix, "-M -fdeps-"),
        (Discarded, Operand, "-MF -MT -MQ"),
        (Discarded, Flag, "--dependencies --user-dependencies --write-dependencies --write-user-dependencies"),
        // Other files, in the working directory or named by the option.
        (
            Discarded,
            Prefix,
            "-save-temps --save-temps -time --time= -fdump- -fcompare-debug -fprofile-note= -freport-bug -gen-decls \
             -fdiagnostics-format= -fdiagnostics-add-output= -fdiagnostics-set-output=",
        ),
        (Discarded, Operand, "-aux-info -auxbase -auxbase-strip --output-pch"),
        (Discarded, Flag, "--time"),
        // D's interface, JSON, documentation, mixin and dependency files. In C, -H only lists the headers.
        (Discarded, Flag, "-H --trace-includes -X -fdeps"),
        (Discarded, Operand, "-Hd -Hf -Xf"),
        (Discarded, Prefix, "-fdoc -fsave-mixins= -fintfc -fXf= -fdeps= -fmake-deps -fmake-mdeps"),
        // The output files of Ada, Go, Modula-2 and Rust.
        (Discarded, Operand, "-gnatO"),
        (
            Discarded,
            Prefix,
            "-gnatl -gnatR -gnatD -gnateG -gnatet= -fgo-c-header= -fgo-dump- -fgen-module-list= -fm2-dump \
             -frust-dump- -frust-metadata-output=",
        ),
        // Escape sequences, which dumpview would print as text.
        (Discarded, Prefix, "-fdiagnostics-color -fdiagnostics-urls"),
        (Assembler, Prefix, "-Wa,"),
        (Assembler, Operand, "-Xassembler --for-assembler"),
        // The linker never runs.
        (Discarded, Prefix, "-Wl,"),
        (
            Discarded,
            Operand,
            "-Xlinker -l -L -T -Tbss -Tdata -Ttext -e -u -z -framework --for-linker \
             --force-link --entry --library-directory",
        ),
    ]
};

#[derive(Clone, Debug)]
pub struct GccOption {
    pub kind: OptionKind,
    /// The operand, or the text after the option's name.
    pub value: String,
    /// The arguments as the user spelled them.
    pub arguments: Vec<OsString>,
}

impl GccOption {
    /// Creates an option that is one argument.
    pub fn new(kind: OptionKind, argument: impl Into<OsString>) -> GccOption {
        GccOption { kind, value: String::new(), arguments: vec![argument.into()] }
    }

    /// Parses `argument`, taking its operand from `rest` if that is separate.
    pub fn parse(argument: OsString, rest: &mut impl Iterator<Item = OsString>) -> Result<GccOption, DriverError> {
        let text = argument.to_string_lossy().into_owned();
        let (kind, value) = classify_argument(&text);
        let mut arguments = vec![argument];
        let value = match value {
            Some(value) => value,
            None => {
                let operand = arguments.push_mut(rest.next().ok_or(DriverError::MissingOperand(text))?);
                operand.to_string_lossy().into_owned()
            }
        };
        Ok(GccOption { kind, value, arguments })
    }
}

/// Concatenates `prefix` and `operand`, which may be a path that is not UTF-8.
pub fn join_option(prefix: &str, operand: impl AsRef<OsStr>) -> OsString {
    [prefix.as_ref(), operand.as_ref()].into_iter().collect()
}

pub fn has_separate_operand(argument: &str) -> bool {
    classify_argument(argument).1.is_none()
}

/// Returns the kind and the joined value, or `None` for the value if it is the next argument.
fn classify_argument(argument: &str) -> (OptionKind, Option<String>) {
    if !argument.starts_with('-') || argument == "-" {
        return (OptionKind::Positional, Some(argument.to_owned()));
    }
    let matches = OPTION_TABLE.iter().flat_map(|&(kind, syntax, names)| {
        names.split_whitespace().filter_map(move |name| Some((name, kind, match_name(argument, name, syntax)?)))
    });
    match (matches.max_by_key(|(name, ..)| name.len()), argument.strip_prefix("--")) {
        // These take `=FILE`, which also diverts the dump.
        (Some((name, ..)), _) if (name.starts_with("-fdump-") || name == "-fopt-info") && argument.contains('=') => {
            (OptionKind::Discarded, Some(String::new()))
        }
        (Some((_, kind, value)), _) => (kind, value.map(str::to_owned)),
        (None, Some(_)) if let Some(name) = expand_abbreviation(argument) => classify_argument(name),
        // GCC reads an unknown `--NAME` as `-fNAME`.
        (None, Some(name)) => classify_argument(&format!("-f{name}")),
        (None, None) => (OptionKind::General, Some(String::new())),
    }
}

/// GCC accepts an unambiguous prefix of a long option, such as `--trace-inc`.
fn expand_abbreviation(argument: &str) -> Option<&'static str> {
    let names = OPTION_TABLE.iter().flat_map(|(.., names)| names.split_whitespace());
    names.filter(|name| name.starts_with(argument) && !name.ends_with('=')).exactly_one().ok()
}

fn match_name<'a>(argument: &'a str, name: &str, syntax: OptionSyntax) -> Option<Option<&'a str>> {
    match (syntax, argument.strip_prefix(name)?) {
        (OptionSyntax::Operand, "") => Some(None),
        (OptionSyntax::Operand, suffix) if name.starts_with("--") => suffix.strip_prefix('=').map(Some),
        (OptionSyntax::Flag, suffix) if !suffix.is_empty() => None,
        (_, suffix) => Some(Some(suffix)),
    }
}
