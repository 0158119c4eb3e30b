//! Keeps the library loaded after `dlclose`. Loading it anew would start the report files afresh, and lose the
//! memory of every handle. Apple's loader keeps a library that has thread-local variables by itself.

fn main() {
    let target = |name| std::env::var(name).unwrap_or_default();
    if target("CARGO_CFG_TARGET_FAMILY") == "unix" && target("CARGO_CFG_TARGET_VENDOR") != "apple" {
        println!("cargo::rustc-link-arg=-Wl,-z,nodelete");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
