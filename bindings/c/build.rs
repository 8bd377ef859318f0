//! Gives the shared library the name that `install` links to it.

fn main() {
    let flag = match std::env::var("CARGO_CFG_TARGET_VENDOR").as_deref() {
        Ok("apple") => "-install_name,@rpath/liblatsum.0.dylib",
        _ => "-soname,liblatsum.so.0",
    };
    println!("cargo::rustc-cdylib-link-arg=-Wl,{flag}");
}
