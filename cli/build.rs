//! Gives the main thread on Windows the stack that it has elsewhere. The limits of nesting assume it.

use std::env;

const STACK_BYTES: usize = 8 << 20;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_CFG_WINDOWS").is_some() {
        let flag = match env::var("CARGO_CFG_TARGET_ENV").as_deref() {
            Ok("msvc") => "/STACK:",
            _ => "-Wl,--stack,",
        };
        println!("cargo::rustc-link-arg-bins={flag}{STACK_BYTES}");
    }
}
