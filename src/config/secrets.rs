//! Which settings are secret, and how one is read from a file.

use std::{collections::BTreeMap, fs::File, io::Read, path::Path};

use pitcrew_forge::Provider;
use pitcrew_logs::Redactor;
use url::Url;

use crate::compat::variables;

/// The prefixes of the variables that hold Pitcrew's own secrets, beside those of the forges.
const OWNERS: [&str; 7] =
    ["PITCREW_", "ANTHROPIC_", "OPENAI_", "AI_GATEWAY_", "VERCEL_", "AZURE_OPENAI_", "GEMINI_"];
const ENDINGS: [&str; 5] = ["_TOKEN", "_SECRET", "_KEY", "_ALARM_URL", "_SLACK_URL"];
const PREVIOUS: &str = "_PREVIOUS";
const MAX_FILE_BYTES: u64 = 64 * 1024;

pub(super) fn is_secret(name: &str) -> bool {
    let name = name.strip_suffix(PREVIOUS).unwrap_or(name);
    let forges = Provider::ALL.map(|provider| provider.platform().setting_prefix());
    let owned = OWNERS.iter().chain(&forges).chain(&variables::PREFIXES).any(|owner| name.starts_with(owner));
    ["PGPASSWORD", "AWS_BEARER_TOKEN_BEDROCK"].contains(&name)
        || (owned && ENDINGS.iter().any(|ending| name.ends_with(ending)))
}

/// Names the secret that a variable gives a file for, as `GITHUB_TOKEN` for `GITHUB_TOKEN_FILE`. What runs,
/// remediations and registries are given counts as secret here.
pub(super) fn filed_by<'a>(variable: &'a str, values: &BTreeMap<String, String>) -> Option<&'a str> {
    let lists = ["PITCREW_RUN_ENV", "PITCREW_REMEDIATION_ENV", "PITCREW_REGISTRIES"]
        .into_iter()
        .filter_map(|list| values.get(list));
    let grants = lists.flat_map(|list| list.split(|c: char| c == ',' || c == ';' || c.is_whitespace()));
    let mut sources = grants.filter_map(|grant| grant.rsplit('=').next());
    let name = variable.strip_suffix("_FILE")?;
    (is_secret(name) || name == "DATABASE_URL" || sources.any(|source| source == name)).then_some(name)
}

/// Reads a secret from its file. A fault does not repeat the path, which may be the secret itself in the wrong variable.
pub(super) fn read_file(name: &str, path: &Path) -> Result<Option<String>, String> {
    let fault = |fault: &str| format!("{name}_FILE names a file that {fault}");
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)).map_err(
        |error| fault(&format!("cannot be read: {error}. Give the path of one that this user may read")),
    )?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(fault("is over the limit of 64 KiB. It should hold the value alone"));
    }
    let text = str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| fault("is not text. Save it as UTF-8"))?;
    match text.trim_start_matches('\u{feff}').trim() {
        // Emptying the file is how a rotation ends.
        "" if name.ends_with(PREVIOUS) => Ok(None),
        "" => Err(fault("is empty. Put the value in it, or unset the variable")),
        value => Ok(Some(value.replace("\r\n", "\n"))),
    }
}

/// Builds the redactor for the secrets among `values`, and for those that runs and remediations are `given`.
pub(super) fn redactor(values: &BTreeMap<String, String>, given: Vec<String>) -> Redactor {
    let secrets = values.iter().filter(|(name, _)| is_secret(name));
    let mut secrets: Vec<_> =
        secrets.flat_map(|(_, value)| [value.clone(), value.replace("\\n", "\n")]).collect();
    if let Some(url) = values.get("DATABASE_URL").and_then(|url| Url::parse(url).ok()) {
        let in_user =
            url.password().map(|text| percent_encoding::percent_decode_str(text).decode_utf8_lossy());
        let in_query = url.query_pairs().find(|(key, _)| key == "password").map(|(_, value)| value);
        // One that repeats the user's or the database's name is no secret, but is a common word.
        let is_own =
            |password: &String| password != url.username() && password != url.path().trim_start_matches('/');
        secrets.extend(in_user.into_iter().chain(in_query).map(String::from).filter(is_own));
    }
    Redactor::new(secrets.iter().chain(&given).map(String::as_str))
}

#[cfg(test)]
mod tests {
    use crate::config::{Config, Env};

    /// Each variable names a file with these bytes, and `plain` are set as they are.
    fn env(files: &[(&str, &[u8])], plain: &[(&str, &str)]) -> Env {
        let dir = tempfile::tempdir().unwrap();
        let files = files.iter().map(|(name, bytes)| {
            std::fs::write(dir.path().join(name), bytes).unwrap();
            (name.to_string(), format!("~/{name}"))
        });
        let home = [("HOME", dir.path().to_str().unwrap())];
        Env::new(
            files.chain(plain.iter().chain(&home).map(|(name, text)| (name.to_string(), text.to_string()))),
        )
    }

    #[test]
    fn a_file_stands_for_its_variable() {
        let env = env(
            &[
                ("PITCREW_TOKEN_FILE", b"\xef\xbb\xbftoken-value\r\n\r\n"),
                ("READER_FILE", b"given-value"),
                ("PITCREW_MODEL_API_KEY_FILE", b"model-value"),
                ("DATABASE_URL_FILE", b"postgres://app:url-value@db/app\n"),
                ("GITHUB_WEBHOOK_SECRET_PREVIOUS_FILE", b"\n"),
            ],
            &[("GITLAB_RUNNER_KEY_FILE", "/of/another/program"), ("PITCREW_RUN_ENV", "API_TOKEN=READER")],
        );
        assert!(Config::read(&env).database.server.is_some());
        env.check().unwrap();
        assert_eq!((env.get("PITCREW_TOKEN"), env.warnings()), (Some("token-value"), Vec::new()));
        let redacted =
            String::from(env.redactor().redact("token-value, model-value, url-value, given-value"));
        assert!(!redacted.contains("value"), "{redacted}");
    }

    #[test]
    fn the_collectors_credentials_are_hidden() {
        let headers = "authorization=Bearer%20first-value,x-api-key=second-value,x-tenant=payments";
        let redactor = env(&[], &[("OTEL_EXPORTER_OTLP_HEADERS", headers)]).redactor();
        let redacted = String::from(redactor.redact("first-value second-value payments"));
        assert_eq!(redacted, "[REDACTED] [REDACTED] payments");
    }

    #[test]
    fn each_bad_file_is_named_with_its_cure() {
        let env = env(
            &[
                ("DATABASE_URL_FILE", b" \n"),
                ("GITLAB_TOKEN_FILE", b"\xff\xfet\0"),
                ("GITHUB_TOKEN_FILE", &[b'x'; 65_537]),
                ("PITCREW_TOKEN_FILE", b"one"),
                ("GITLAB_SECRET_TOKEN_PREVIOUS_FILE", b"alone"),
            ],
            &[("PITCREW_TOKEN", "other"), ("PITCREW_MODEL_API_KEY_FILE", "hunter22")],
        );
        Config::read(&env);
        let faults = env.check().unwrap_err().to_string();
        for fault in [
            "DATABASE_URL_FILE names a file that is empty",
            "GITLAB_TOKEN_FILE names a file that is not text",
            "GITHUB_TOKEN_FILE names a file that is over the limit",
            "PITCREW_TOKEN and PITCREW_TOKEN_FILE are both set",
            "PITCREW_MODEL_API_KEY_FILE names a file that cannot be read",
            "GITLAB_SECRET_TOKEN_PREVIOUS is set without GITLAB_SECRET_TOKEN",
        ] {
            assert!(faults.contains(fault) && !faults.contains("hunter22"), "{fault} in {faults}");
        }
    }
}
