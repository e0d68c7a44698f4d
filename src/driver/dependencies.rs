//! The files that a compilation read, from GCC's dependency output and header search path.

use std::path::{Path, PathBuf};
use std::{env, iter};

use itertools::Itertools;

use super::command_line::{CommandLine, OptionKind, to_os_string};

const SEARCH_PATH_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];

#[derive(Debug, Default)]
pub struct Dependencies {
    /// The absolute path of each file that was read, and of each file whose creation would supply a missing header.
    pub paths: Vec<PathBuf>,
    /// The headers that are not the toolchain's, spelled as the compiler spelled them.
    pub project_headers: Vec<PathBuf>,
}

impl Dependencies {
    /// `rule` is the output of `-MD` or `-M -MG`, and `verbose_output` is that of `-Wp,-v`.
    pub fn new(command_line: &CommandLine, rule: &[u8], verbose_output: &str) -> Dependencies {
        let resolve_path = |path: &Path| command_line.directory.join(path);
        let user_directories: Vec<PathBuf> = list_user_directories(command_line);
        let canonical_user_directories: Vec<PathBuf> =
            user_directories.iter().filter_map(|directory| directory.canonicalize().ok()).collect();
        let toolchain_directories: Vec<PathBuf> = parse_search_path(verbose_output)
            .filter_map(|directory| resolve_path(directory).canonicalize().ok())
            .filter(|directory| !canonical_user_directories.contains(directory))
            .collect();
        let source = resolve_path(&command_line.source);
        let is_project_header = |header: &&PathBuf| {
            let path = resolve_path(header);
            let is_in_toolchain =
                |path: PathBuf| toolchain_directories.iter().any(|directory| path.starts_with(directory));
            path != source && !path.canonicalize().is_ok_and(is_in_toolchain)
        };

        let (found, missing): (Vec<_>, Vec<_>) =
            parse_prerequisites(rule).into_iter().unique().partition(|path| resolve_path(path).exists());
        let project_headers: Vec<PathBuf> = found.iter().filter(is_project_header).cloned().collect();
        let includers = project_headers.iter().chain([&command_line.source]);
        let includer_directories = includers.filter_map(|path| path.parent()).map(resolve_path);
        let search_path = includer_directories.chain(user_directories).chain([command_line.directory.clone()]).unique();
        let candidates = search_path.cartesian_product(&missing).map(|(directory, header)| directory.join(header));
        let paths = found.iter().map(|path| resolve_path(path)).chain(candidates).collect();
        Dependencies { paths, project_headers }
    }
}

/// Includes directories that do not exist, which GCC leaves out of its search path.
pub fn list_user_directories(command_line: &CommandLine) -> Vec<PathBuf> {
    let variables = SEARCH_PATH_VARIABLES.iter().filter_map(|name| command_line.get_variable(name));
    let from_variables = variables.flat_map(|value| env::split_paths(&value).collect_vec());
    let from_options = command_line.iter_values(OptionKind::IncludeDirectory).map(PathBuf::from);
    from_options.chain(from_variables).map(|directory| command_line.directory.join(directory)).collect()
}

fn parse_search_path(verbose_output: &str) -> impl Iterator<Item = &Path> {
    let list = verbose_output.split_once("#include <...>").map_or("", |(_, list)| list);
    list.lines().skip(1).map_while(|line| line.strip_prefix(' ')).map(Path::new)
}

/// Parses the prerequisites of the first rule in a makefile fragment.
fn parse_prerequisites(rule: &[u8]) -> Vec<PathBuf> {
    let (mut words, mut word) = (Vec::new(), Vec::new());
    let mut bytes = rule.iter().copied().filter(|&byte| byte != b'\r').chain(iter::once(b'\n')).peekable();
    while let Some(byte) = bytes.next() {
        match (byte, bytes.peek()) {
            (b'\\', Some(b' ' | b'\t' | b'#' | b':')) | (b'$', Some(b'$')) => word.extend(bytes.next()),
            (b'\\', Some(b'\n')) => _ = bytes.next(),
            (b' ' | b'\n', _) => {
                words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
                if byte == b'\n' {
                    break;
                }
            }
            _ => word.push(byte),
        }
    }
    words.iter().skip_while(|word| !word.ends_with(b":")).skip(1).map(|word| to_os_string(word).into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prerequisites_are_unescaped_and_later_rules_ignored() {
        let rule = b"m.mod a.o: my\\ a.c \\\r\n $$b\\#.h c:\\d.h\nCXX_IMPORTS += m.c++m\n";
        assert_eq!(parse_prerequisites(rule), ["my a.c", "$b#.h", "c:\\d.h"].map(PathBuf::from));
    }
}
