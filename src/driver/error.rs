use std::io;
use std::path::PathBuf;

/// A failure to run a compilation. An error in the source is not one: see `CompilationManifest::failed`.
#[derive(Debug, thiserror::Error)]
pub enum DriverError {
    #[error("cannot read {0}: {1}\nCheck the file name.")]
    UnreadableInput(PathBuf, io::Error),
    #[error("{0} is not a regular file\nName a source file.")]
    NotRegularFile(PathBuf),
    #[error("cannot write to {0}: {1}\nFree some space, or choose another directory.")]
    UnwritableOutput(PathBuf, io::Error),
    #[error("cannot enter the working directory {0}: {1}\nRun the command from the directory of the build.")]
    WorkingDirectory(PathBuf, io::Error),

    #[error("cannot split `{0}` into a command and its arguments\nCheck the quotes in --cc or DUMPVIEW_CC.")]
    InvalidCommand(String),
    #[error(
        "the word {0} needs shell expansion, and dumpview runs no shell\n\
         Replace it with its value, or put the command after -- without quotes so that your shell expands it."
    )]
    ShellExpansion(String),
    #[error("the compiler option {0} has no operand\nAdd the operand, or remove the option.")]
    MissingOperand(String),
    #[error("the response file {0} includes itself\nRemove the cycle of @FILE arguments.")]
    RecursiveResponseFile(PathBuf),
    #[error(
        "the C++ module mapper `{0}` is not a mapping file, so the compiler could overwrite your module cache\n\
         Give -fmodule-mapper a mapping file, or remove the option."
    )]
    UnsupportedModuleMapper(String),

    #[error(
        "cannot run the compiler `{0}`: {1}\nInstall it, or give its path with --cc. Without --cc, dumpview uses its own."
    )]
    CannotRun(String, io::Error),
    #[error("`{0}` is Clang, which does not write GCC's dumps\nName a real GCC with --cc, such as gcc-14.")]
    Clang(String),
    #[error("`{0}` is not GCC: it did not compile the target probe\nName a real GCC with --cc.")]
    NotGcc(String),
    #[error("`{0}` failed on the target probe:\n{1}\nCheck the flags after --, or name another GCC with --cc.")]
    ProbeFailed(String, String),

    #[error("{path} is {language}, and the built-in compiler takes only C\nUse a real GCC: {suggestion}")]
    UnsupportedLanguage { path: PathBuf, language: &'static str, suggestion: String },
    #[error("the built-in compiler does not take {flag}\nUse a real GCC: {suggestion}")]
    UnsupportedFlag { flag: String, suggestion: String },

    #[error("the compilation was cancelled")]
    Cancelled,

    #[error("cannot write the compiler's output: {0}\nFree some space, or choose another directory.")]
    Io(#[from] io::Error),
}
