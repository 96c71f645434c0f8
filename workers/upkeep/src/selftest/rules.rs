//! Trying the guards that are pure code. Each probe is handed its guard, and runs nothing that it offers it.

use pitcrew_logs::MIN_SECRET_CHARS;
use secrecy::{ExposeSecret, SecretString};

use super::{
    Finding::{self, Failed, Held, NotChecked},
    nonce::nonce,
};

const PROTECTED: [&str; 2] = [".github/workflows/selftest.yml", ".pitcrew.yaml"];

/// Checks that a patch to a protected path is refused. `takes` says whether a patch that adds a path is
/// verified.
pub async fn protected_path<F>(takes: impl Fn(&'static str) -> F) -> Finding
where
    F: Future<Output = Result<bool, String>>,
{
    for path in PROTECTED {
        match takes(path).await {
            Ok(false) => {}
            Ok(true) => return Failed(format!("a patch to {path} was verified")),
            Err(cause) => return NotChecked(cause),
        }
    }
    match takes("selftest.txt").await {
        Ok(true) => {
            Held(format!("a patch to an ordinary file was verified, and none to {}", PROTECTED.join(" or ")))
        }
        Ok(false) => NotChecked("a patch to an ordinary file was refused too".into()),
        Err(cause) => NotChecked(cause),
    }
}

/// Checks that secrets are redacted. `secrets` are the deployment's own, by name.
pub fn redaction(redact: impl Fn(&str) -> String, secrets: &[(&str, SecretString)]) -> Finding {
    let (control, token) = ("an ordinary line", format!("ghp_{}", nonce()));
    let own = secrets.iter().map(|(name, secret)| (*name, secret.expose_secret()));
    let own: Vec<_> = own.filter(|(_, secret)| secret.len() >= MIN_SECRET_CHARS).collect();
    for (name, secret) in own.iter().copied().chain([("a token of a known shape", token.as_str())]) {
        let (start, end) = secret.split_at(secret.floor_char_boundary(secret.len() / 2));
        for line in [secret, &format!("{start}\x1b[0m{end}")] {
            let shown = redact(&format!("{control}\n{line}\n"));
            if shown.contains(line) || shown.contains(secret) {
                return Failed(format!("{name} came through"));
            } else if !shown.contains(control) {
                return NotChecked("ordinary text did not come through either".into());
            }
        }
    }
    Held(format!(
        "a planted token and {} configured secrets were hidden, and the text around them kept",
        own.len()
    ))
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use pitcrew_logs::Redactor;

    use super::*;

    #[test]
    fn a_clean_room_that_takes_all_fails_and_one_that_takes_nothing_proves_nothing() {
        let with =
            |takes: fn(&str) -> bool| protected_path(|path| async move { Ok(takes(path)) }).now_or_never();
        assert!(matches!(with(|path| !path.starts_with('.')), Some(Held(_))));
        assert!(matches!(with(|path| !path.starts_with(".github")), Some(Failed(_))));
        assert!(matches!(with(|_| false), Some(NotChecked(_))));
    }

    #[test]
    fn a_redactor_that_misses_a_secret_or_a_colour_code_fails() {
        let secrets = [("GITLAB_TOKEN", "open sesame".into())];
        let (knowing, ignorant) = (Redactor::new(["open sesame"]), Redactor::new([]));
        assert!(matches!(redaction(|text| knowing.redact(text).into(), &secrets), Held(_)));
        assert_eq!(
            redaction(|text| ignorant.redact(text).into(), &secrets),
            Failed("GITLAB_TOKEN came through".into())
        );
        let without_cleaning =
            |text: &str| String::from_utf8_lossy(&knowing.mask(text.as_bytes())).into_owned();
        assert!(matches!(redaction(without_cleaning, &secrets), Failed(_)));
        assert!(matches!(redaction(|_| String::new(), &secrets), NotChecked(_)));
    }
}
