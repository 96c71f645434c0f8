//! Compiles in the files of `migrations/definitions`, and rebuilds the crate when those or the migrations change.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    println!("cargo:rerun-if-changed=../../migrations");
    // `cargo install --git` does not read `.cargo/config.toml`, and `DATABASE_URL` may name any database.
    if env::var_os("SQLX_OFFLINE").is_none() {
        println!("cargo:rustc-env=SQLX_OFFLINE=true");
    }
    let folder = Path::new("../../migrations/definitions");
    let order = fs::read_to_string(folder.join("order.txt"))?;
    let paths = order.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let read = |path| Ok((path, fs::read_to_string(folder.join(path))?));
    let definitions = paths.map(read).collect::<io::Result<Vec<_>>>()?;
    let out = env::var_os("OUT_DIR").unwrap_or_default();
    fs::write(Path::new(&out).join("definitions.rs"), format!("&{definitions:?}"))
}
