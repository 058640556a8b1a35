//! The panels are embedded, so a new bundle needs a new build.

fn main() {
    println!("cargo::rerun-if-changed=web/dist");
}
