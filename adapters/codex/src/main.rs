//! The hook program: one event on standard input, the reply on standard output.

fn main() -> ! {
    acs_hook::run(&acs_codex::Codex)
}
