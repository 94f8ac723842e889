fn main() -> std::process::ExitCode {
    cfntop::cli::main()
}
