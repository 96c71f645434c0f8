//! Rebuilds the crate when a migration is added, since they are compiled in.

fn main() {
    println!("cargo:rerun-if-changed=../../migrations");
    // `cargo install --git` does not read `.cargo/config.toml`, and `DATABASE_URL` may name any database.
    if std::env::var_os("SQLX_OFFLINE").is_none() {
        println!("cargo:rustc-env=SQLX_OFFLINE=true");
    }
}
