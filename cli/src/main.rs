//! The `batonlog` command.

fn main() -> std::process::ExitCode {
    batonlog_cli::main(std::env::args_os())
}
