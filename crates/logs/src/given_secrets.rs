//! Finds the secrets in a variable or a file of credentials, so that they can be hidden wherever they are printed.

use std::sync::LazyLock;

use base64::{Engine, prelude::BASE64_STANDARD};
use regex::Regex;

const ENDINGS: &str =
    "TOKEN SECRET KEY PASSWORD PASSWD PASSPHRASE CREDENTIAL CREDENTIALS AUTHORIZATION COOKIE";
const WORDS: &str = "PASS PWD PAT AUTH";
/// A name that ends in one of these says where a secret is, or what kind.
const ABOUT: &str = "FILE PATH DIR URL URI NAME USER USERNAME TYPE METHOD SOURCE PROCESS";
/// The most secrets that are taken from one text.
const MAX_SECRETS: usize = 500;

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// A name with its value, as YAML, JSON, INI and connection strings write it. The value may begin on the next line.
static PAIR: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"(?-u:([\w.-]+))["']?[ \t]*[:=][ \t]*(?:[|>][+-]?\s+)?(?:"((?:[^"\\\n]|\\.)+)"|'([^'\n]+)'|([^\s"'{\[,;&]+))"#,
    )
});
/// A line that holds nothing but a name and its value, in which the value may have spaces.
static LINE: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"(?m)^[ \t-]*(?:export )?((?-u:[\w.-])+)[ \t]*[:=][ \t]*([^\s"'{\[].*)$"#));
/// A variable for a kubeconfig's plugin, and a line of `.netrc`.
static NAMED_VALUE: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"name"?: *"?((?-u:\w)+)"?,?\s+"?value"?: *["']?([^\n"']+)"#));
static NETRC: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"(?m)(?:^[ \t]*|\b(?:login|machine)[ \t]+\S+[ \t]+)password[ \t]+([^\s=:]\S*)")
});
/// A line of `.pgpass`, with its user and password, and the password alone.
static PGPASS: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"(?m)^(?:[^\s:\\#]|\\.)+:(?:[0-9]+|\*):(?:[^:\\\n]|\\.)+:((?:[^:\\\n]|\\.)+:([^\r\n]+))")
});
/// The user and password of an address, with or without its scheme.
static USER_INFO: LazyLock<Regex> = LazyLock::new(|| compile(r"(?:://|^)([\w.%+~-]*):([^\s/]+)@"));
static QUERY: LazyLock<Regex> = LazyLock::new(|| compile(r#"[?&]((?-u:[\w.-])+)=([^\s&#"']+)"#));
static PRIVATE_KEY: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?-----END"));
static RANDOM: LazyLock<Regex> = LazyLock::new(|| compile("[A-Za-z0-9]{16,}"));

/// Says whether a name is that of a secret, in any case and with any separator.
fn sounds_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let words: Vec<_> = name.split(['_', '-', '.']).collect();
    let is_secret = |word: &&str| {
        WORDS.split(' ').any(|it| it == *word) || ENDINGS.split(' ').any(|it| word.ends_with(it))
    };
    words.iter().any(is_secret) && words.last().is_some_and(|last| !ABOUT.split(' ').any(|it| it == *last))
}

/// Returns the secrets in the value of a variable, or in the text of a file, with this name.
pub fn secrets_in(name: &str, text: &str) -> Vec<String> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let is_one_word = !text.contains(char::is_whitespace) && !text.contains("://") && !text.starts_with('/');
    let has_both =
        |run: &str| run.contains(|c: char| c.is_ascii_digit()) && run.contains(char::is_alphabetic);
    let looks_random = is_one_word && RANDOM.find_iter(text).any(|run| has_both(run.as_str()));
    let is_whole = looks_random || (sounds_secret(name) && !text.contains('\n'));

    let pairs =
        [&PAIR, &LINE, &NAMED_VALUE, &QUERY].into_iter().flat_map(|pattern| pattern.captures_iter(text));
    let named =
        pairs.filter(|pair| sounds_secret(&pair[1])).filter_map(|pair| pair.iter().skip(2).flatten().next());
    let placed = [&NETRC, &PGPASS].into_iter().flat_map(|pattern| pattern.captures_iter(text));
    let placed = placed.flat_map(|found| found.iter().skip(1).flatten().collect::<Vec<_>>());
    // One that repeats the user's name is no secret, but is a common word.
    let in_addresses = USER_INFO.captures_iter(text).filter(|it| it[1] != it[2]).filter_map(|it| it.get(2));
    let found = named
        .chain(placed)
        .chain(in_addresses)
        .chain(PRIVATE_KEY.find_iter(text))
        .map(|it| it.as_str().trim());
    // A path says where a secret is.
    let is_value =
        |value: &&str| !(value.starts_with('/') && value.matches('/').count() > 1 && !RANDOM.is_match(value));
    is_whole
        .then_some(text)
        .into_iter()
        .chain(found)
        .filter(is_value)
        .take(MAX_SECRETS)
        .flat_map(spellings)
        .collect()
}

/// Returns a secret as it is written, and as a program that reads it would have it.
fn spellings(secret: &str) -> Vec<String> {
    let bare = ["Bearer ", "Basic ", "Token "]
        .iter()
        .find_map(|scheme| secret.strip_prefix(scheme))
        .unwrap_or(secret);
    let decoded = BASE64_STANDARD.decode(bare).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let unescaped = bare.replace("\\n", "\n").replace("\\:", ":").replace("\\\"", "\"").replace("\\\\", "\\");
    let unquoted = percent_encoding::percent_decode_str(bare).decode_utf8_lossy().into_owned();
    let password =
        decoded.as_ref().and_then(|pair| pair.split_once(':')).map(|(_, password)| password.to_owned());
    let mut all: Vec<_> = [secret.into(), bare.into(), unescaped, unquoted]
        .into_iter()
        .chain(decoded)
        .chain(password)
        .collect();
    all.dedup();
    all
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::Redactor;

    fn hide(name: &str, text: &str, printed: &str) -> String {
        Redactor::new(secrets_in(name, text).iter().map(String::as_str)).redact(printed).into()
    }

    #[test]
    fn every_usual_file_of_credentials_gives_up_its_secrets_and_nothing_else() {
        for (name, text, kept) in [
            ("config", "users:\n- name: reader\n  user:\n    token: SECRET\n", "name: reader"),
            (
                "config",
                "user:\r\n  client-key-data: \"SECRET\"\r\n  client-key: /etc/keys/reader\r\n",
                "/etc/keys/reader",
            ),
            ("config", "token: >-\n  SECRET\nserver: https://kube.example.com\n", "kube.example.com"),
            (
                "config",
                "env:\n- name: VAULT_TOKEN\n  value: SECRET\n- name: REGION\n  value: north-east\n",
                "north-east",
            ),
            ("credentials", "[default]\naws_secret_access_key = SECRET\nregion = eu-west-1\n", "eu-west-1"),
            (".pgpass", "\u{feff}db.example.com:5432:*:reader:SECRET\r\n", "db.example.com"),
            (".netrc", "machine example.com login reader password SECRET\n", "example.com"),
            ("my.cnf", "[client]\nuser=reader\npassword=SECRET\n", "user=reader"),
            (
                "key.json",
                "{\"client_email\":\"reader@example.com\",\n\"client_secret\":\"SECRET\"}",
                "reader@example.com",
            ),
            ("token", "SECRET\n", ""),
            ("PGCONN", "host=db.example.com password=SECRET dbname=orders", "dbname=orders"),
            ("DSN", "reader:SECRET@tcp(db.example.com)/orders", "db.example.com"),
            ("URL", "https://example.com/query?api_key=SECRET&limit=100000", "limit=100000"),
        ] {
            let text = text.replace("SECRET", "tulip.garden");
            assert_eq!(hide(name, &text, "it is tulip.garden"), "it is [REDACTED]", "{text}");
            assert!(hide(name, &text, &text).contains(kept), "{text}");
        }
    }

    #[test]
    fn a_short_password_is_hidden_with_its_user_and_a_plain_value_stays() {
        assert_eq!(hide(".pgpass", "db:5432:*:reader:abc", "db:5432:*:reader:abc"), "db:5432:*:[REDACTED]");
        assert_eq!(
            hide("config.json", r#"{"auth": "cmVhZGVyOnR1bGlwLmdhcmRlbg=="}"#, "tulip.garden"),
            "[REDACTED]"
        );
        assert_eq!(secrets_in("READER", "9f8e7d6c5b4a39281706")[0], "9f8e7d6c5b4a39281706");
        for (name, text) in [
            ("namespace", "payments"),
            ("CLUSTER", "prod-eu-west-1-cluster"),
            ("TOKEN", "/run/secrets/token"),
        ] {
            assert_eq!(secrets_in(name, text), [""; 0]);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_named_secret_is_found_among_any_lines(secret in "[a-z][!-~]{8,30}", before in ".{0,40}", after in ".{0,40}") {
            let text = format!("{before}\npassword = {secret}\n{after}");
            prop_assert!(!hide("file", &text, &secret).contains(&secret));
        }
    }
}
