fn main() -> std::process::ExitCode {
    dumpview::cli::main()
}
