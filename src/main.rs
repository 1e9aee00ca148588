//! The whynode binary.

fn main() -> std::process::ExitCode {
    whynode::run(whynode::Registry::builtin())
}
