//! The hook program: one event on standard input, the reply on standard output.
#![cfg_attr(all(target_os = "linux", target_env = "gnu", not(test)), no_main)]

acs_hook::main!(&acs_gemini::Gemini);
