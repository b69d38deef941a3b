fn main() -> std::process::ExitCode {
    worktend::cli::main()
}
