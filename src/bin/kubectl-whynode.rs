//! whynode under the name by which kubectl finds a plugin.

fn main() -> std::process::ExitCode {
    whynode::run(whynode::Registry::builtin())
}
