fn main() -> std::process::ExitCode {
    syncguard::cli::main()
}
