fn main() -> std::process::ExitCode {
    rolebox::cli::main()
}
