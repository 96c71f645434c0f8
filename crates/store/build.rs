//! Rebuilds the crate when a migration is added, since they are compiled in.

fn main() {
    println!("cargo:rerun-if-changed=../../migrations");
}
