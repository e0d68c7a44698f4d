//! Times dumpview against the tools that a user would run instead. `docs/performance.md` describes the method.
//!
//! `cargo bench --bench baselines -- DIR...` measures any directories of dumps. With none, it builds a tree of small
//! units. `--viewer` keeps only the viewer's rows, `--compile` times the built-in compiler, and `--scaling` times
//! `explain` on one long source line. `--graph` times a control-flow graph of 2,000 blocks, and `--verify` the interpreter.
//! `--project [DATABASE]...` times `size` and `explain` on projects.
//! `--source FILE...` times the viewer on source files, and `--prove` the proofs of generated functions.
//! `DUMPVIEW` names another binary to measure, and `--against=BINARY` compares the measured one with `BINARY`.

#[cfg(unix)]
mod comparison;
#[cfg(unix)]
mod compiler;
#[cfg(unix)]
mod graph;
#[cfg(unix)]
mod measure;
#[cfg(unix)]
mod project;
#[cfg(unix)]
mod proofs;
#[cfg(unix)]
mod rows;
#[cfg(unix)]
mod scaling;
#[cfg(unix)]
mod staging;
#[cfg(unix)]
mod table;
#[cfg(unix)]
mod verification;
#[cfg(unix)]
mod workload;

#[cfg(unix)]
fn main() -> anyhow::Result<()> {
    use workload::Workload;

    if let [_, flag, command @ ..] = &Vec::from_iter(std::env::args_os())[..]
        && flag == measure::MEASURE_FLAG
    {
        return measure::print_child_measurement(command);
    }
    let directories: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    let has_flag = |flag| std::env::args().any(|argument| argument == flag);
    let reference = std::env::args().find_map(|argument| Some(argument.strip_prefix("--against=")?.to_owned()));
    let print_table = |workload: Workload| match &reference {
        Some(reference) => comparison::print_table(&workload, reference.as_ref(), has_flag("--viewer")),
        None => rows::print_table(&workload, has_flag("--viewer")),
    };
    if has_flag("--compile") {
        compiler::print_table()
    } else if has_flag("--graph") {
        graph::print_table()
    } else if has_flag("--project") {
        project::print_tables(&directories)
    } else if has_flag("--prove") {
        proofs::print_table()
    } else if has_flag("--source") {
        staging::print_table(&directories)
    } else if has_flag("--scaling") {
        scaling::print_table()
    } else if has_flag("--verify") {
        verification::print_table()
    } else if directories.is_empty() {
        let tree = tempfile::tempdir()?;
        print_table(Workload::build_tree(tree.path())?)
    } else {
        directories.iter().try_for_each(|directory| Workload::open(directory.as_ref()).and_then(print_table))
    }
}

#[cfg(not(unix))]
fn main() {
    eprintln!("This benchmark runs only on Unix, because its baselines are Unix tools.");
}
