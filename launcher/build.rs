//! The templates are compiled into the command, so a change to them must rebuild it.

fn main() {
    println!("cargo::rerun-if-changed=templates");
}
