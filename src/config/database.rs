//! Which Postgres to use, and how.

use std::path::PathBuf;

use pitcrew_queue::DbOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

use super::{Env, data_dir};

const SHAPE: &str = "a postgres:// URL with its special characters percent-encoded, and an sslmode, if any, of \
                     disable, allow, prefer, require, verify-ca or verify-full";
const ROOTS: [&str; 3] = ["sslrootcert", "ssl-root-cert", "ssl-ca"];
const OTHER_TLS: [&str; 6] = ["sslmode", "ssl-mode", "sslcert", "ssl-cert", "sslkey", "ssl-key"];

pub struct DatabaseConfig {
    /// The server to connect to, or `None` for the private Postgres.
    pub server: Option<PgConnectOptions>,
    pub options: DbOptions,
    pub data_dir: PathBuf,
}

impl DatabaseConfig {
    pub fn read(env: &Env) -> Self {
        let server = env.read("DATABASE_URL", |url| server(url, env.system("PGPASSWORD")));
        let options = DbOptions {
            max_connections: env.number("PITCREW_DATABASE_CONNECTIONS", 2..=1000).unwrap_or(10),
            pooler: env.choice(
                "PITCREW_DATABASE_POOLER",
                &[("auto", None), ("true", Some(true)), ("false", Some(false))],
            ),
        };
        Self { server, options, data_dir: data_dir(env) }
    }
}

/// The driver looks for `PGPASSWORD` only in the process's environment, and not in our files.
fn server(text: &str, password: Option<&str>) -> Result<PgConnectOptions, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "postgres" | "postgresql"));
    let (url, mut server) = url.zip(text.parse::<PgConnectOptions>().ok()).ok_or(SHAPE)?;
    let keys: Vec<_> = url.query_pairs().map(|(key, _)| key).collect();
    // The driver skips a parameter that it does not know, and would then connect unverified.
    let is_known = |key: &str| ROOTS.contains(&key) || OTHER_TLS.contains(&key);
    if let Some(key) = keys.iter().find(|key| key.to_lowercase().contains("ssl") && !is_known(key)) {
        return Err(format!("without {key:.40}: TLS takes sslmode, sslrootcert, sslcert and sslkey"));
    }
    if keys.iter().any(|key| ROOTS.contains(&&**key)) {
        match server.get_ssl_mode() {
            // As libpq does.
            PgSslMode::Require => server = server.ssl_mode(PgSslMode::VerifyCa),
            PgSslMode::Allow | PgSslMode::Prefer => {
                return Err("with sslmode=verify-full, or else its sslrootcert verifies nothing".into());
            }
            _ => {}
        }
    } else if std::env::var_os("PGSSLROOTCERT").is_none()
        && let Some(system) = openssl_probe::probe().cert_file
    {
        // The driver is built to trust no authority that it is not given.
        server = server.ssl_root_cert(system);
    }
    let has_own = url.password().is_some() || keys.iter().any(|key| key == "password");
    Ok(match password {
        Some(password) if !has_own => server.password(password),
        _ => server,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_never_turns_verification_off() {
        let mode = |query: &str| {
            server(&format!("postgres://app@db/app?{query}"), None)
                .map(|it| format!("{:?}", it.get_ssl_mode()))
        };
        assert_eq!(mode("sslmode=require&channel_binding=require").unwrap(), "Require");
        assert_eq!(mode("sslmode=require&sslrootcert=ca.pem").unwrap(), "VerifyCa");
        for (query, cure) in [
            ("sslmod=verify-full", "without sslmod"),
            ("SSLMODE=verify-full", "without SSLMODE"),
            ("sslmode=verify_full", "verify-ca or verify-full"),
            ("sslrootcert=ca.pem", "with sslmode=verify-full"),
        ] {
            assert!(mode(query).unwrap_err().contains(cure), "{query}");
        }
    }
}
