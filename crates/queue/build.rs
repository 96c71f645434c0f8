//! Keeps the query macros off the database that `DATABASE_URL` names, where `.cargo/config.toml` is not read.
//! The crates of `workers/` use this script too.

fn main() {
    println!("cargo:rerun-if-env-changed=SQLX_OFFLINE");
    if std::env::var_os("SQLX_OFFLINE").is_none() {
        println!("cargo:rustc-env=SQLX_OFFLINE=true");
    }
}
