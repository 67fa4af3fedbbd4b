//! Gives the shared library a name of its own, so that programs do not record where it was.

fn main() {
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libseamline.so");
}
