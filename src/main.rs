fn main() -> std::process::ExitCode {
    warmgate::main()
}
