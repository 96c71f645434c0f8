//! Finding secrets, by their shape or by their configured value, and replacing them.

use std::{
    borrow::Cow,
    collections::HashSet,
    fmt,
    ops::{Deref, Range},
    sync::{Arc, LazyLock},
};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::{
    clean::{clean, cut_middle},
    code_or_secret::{ValueKind, judge_value},
    values::Values,
};

/// The text that stands in place of a secret.
pub const MARKER: &str = "[REDACTED]";
/// The length of the shortest configured value that is hidden. Shorter values occur in ordinary text, which replacing them would ruin.
pub const MIN_SECRET_CHARS: usize = 6;

/// Shapes that nothing but a credential has. Where there is a group, it is the secret part.
const CERTAIN: &[&str] = &[
    // An installation token holds a JWT, dots and all.
    r"gh[pousr]_[A-Za-z0-9_]{20,}(?:[-.]+[A-Za-z0-9_]+)*",
    r"ghs_[0-9]+_[A-Za-z0-9_-]+(?:\.[A-Za-z0-9_-]+)+",
    r"github_pat_[A-Za-z0-9_]{20,}",
    // Pitcrew's own, which it knows only by their hashes or from a file.
    r"pitcrew_(?:named_)?[0-9a-f]{48}",
    r"gl(?:pat|ptt|dt|rt|cbt|oas)-[A-Za-z0-9_-]{20,}(?:\.[A-Za-z0-9_-]+)*",
    r"sk-(?:ant|proj|svcacct|admin|or)-[A-Za-z0-9_-]{20,}",
    r"\bsk-[A-Za-z0-9]{32,}",
    r"[sr]k_live_[A-Za-z0-9]{16,}",
    r"whsec_[A-Za-z0-9+/=]{20,}",
    r"A[KS]IA[A-Z0-9]{16}\b",
    r"AIza[A-Za-z0-9_-]{35}",
    r"xox[abeprs]-[A-Za-z0-9-]{10,}",
    r"hooks\.slack\.com/services/([A-Za-z0-9/]{20,})",
    r"npm_[A-Za-z0-9]{36}",
    r"pypi-AgE[A-Za-z0-9_-]{30,}",
    r"\bhf_[A-Za-z0-9]{30,}",
    // The body in real or escaped lines. The end may have been cut off.
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?:\s|\\[nr])*(?:Proc-Type|DEK-Info): [A-Za-z0-9,-]+)*(?:(?:\s|\\[nr])*[A-Za-z0-9+/=]{16,})+(?:(?:\s|\\[nr]|[A-Za-z0-9+/=]){0,24}-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----)?",
];

/// Shapes that are worth hiding, but that honest test code has too.
const LIKELY: &[&str] = &[
    // A key with something before each line, as a test runner, a diff or `grep -n` prints it.
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:.*\n.*[A-Za-z0-9+/]{60}[A-Za-z0-9+/=]*)+(?:(?:.*\n){1,2}.*-----END [A-Z ]*-----)?",
    r"eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}",
    r#"://[^\s/:@"'\\]*:([^\s/@"'\\${<][^\s/@"'\\]*)@"#,
    r#"(?:uthorization|UTHORIZATION)["']?: *["']?(?i:bearer|basic|token) +([A-Za-z0-9._~+/=-]{8,})"#,
    r#"(?:TOKEN|SECRET|PASSWORD|PASSWD|API_KEY|ACCESS_KEY|SECRET_KEY|PRIVATE_KEY)=["']?([A-Za-z0-9._~+/=!@#%^*-]{8,})(?:[\s"'\\;&,]|$)"#,
];

/// One search for each shape: alone, each starts with a literal that is found at memory speed.
static SHAPES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let compile = |shape: &&str| RegexBuilder::new(shape).unicode(false).build().expect("a valid pattern");
    CERTAIN.iter().chain(LIKELY).map(compile).collect()
});

/// A setting whose name ends as a secret's does. The groups are its value in double quotes, in single ones, or bare.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?i:pass(?:word|wd|phrase)|secret|token|(?:api|access|secret|private|account)[_-]?key|key-data|_pwd)";
    let shape = format!(
        r#"{name}["']?[ \t]*[:=][ \t]*(?:"((?:[^"\\\n]|\\.)+)"|'([^'\n]+)'|([^\s"'<>{{\[|$=][^\s"',;]*))"#
    );
    RegexBuilder::new(&shape).unicode(false).build().expect("a valid pattern")
});
/// Values that say that a setting has no secret.
const NO_SECRET: [&str; 8] = ["true", "false", "null", "none", "nil", "yes", "no", MARKER];

/// Text that has been cleaned and redacted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Redacted(String);

impl Redacted {
    /// Wraps text that has no secret and no NUL left.
    pub(crate) fn already(text: String) -> Self {
        Self(text)
    }

    /// Keeps the head and the tail within `max_bytes`. Cutting comes after redaction, so that it cannot leave half a secret unrecognised.
    pub fn cut(&self, max_bytes: usize, already_cut: u64) -> Self {
        Self(cut_middle(&self.0, max_bytes, already_cut))
    }

    /// Cuts the text with no mark, for a limit that may be too small even for one.
    pub(crate) fn truncated(mut self, max_bytes: usize) -> Self {
        self.0.truncate(self.0.floor_char_boundary(max_bytes));
        self
    }
}

impl Deref for Redacted {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Redacted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<Redacted> for String {
    fn from(text: Redacted) -> Self {
        text.0
    }
}

/// Finds secrets, by their shape or by their configured value, and replaces them.
#[derive(Clone)]
pub struct Redactor {
    values: Vec<Arc<Values>>,
    /// Whether the values of settings such as `password: x` are hidden too.
    hides_settings: bool,
    /// Phrases with a secret's shape that are known to be code.
    code: Arc<HashSet<String>>,
}

impl Redactor {
    /// Hides these values, as written and in their usual encodings, beside the known shapes.
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Self {
        Self { values: Vec::new(), hides_settings: false, code: Arc::default() }.hiding(secrets)
    }

    /// Returns a redactor that also hides whatever is set under a secret's name, as in `password: x` or `token = y`.
    /// Source code is full of those, so this is for what running systems print.
    pub fn with_settings(&self) -> Self {
        Self { hides_settings: true, ..self.clone() }
    }

    /// Returns a redactor that also hides these values.
    pub fn hiding<'a>(&self, secrets: impl IntoIterator<Item = &'a str>) -> Self {
        let mut values = Vec::new();
        for secret in secrets.into_iter().map(str::trim).filter(|secret| secret.len() >= MIN_SECRET_CHARS) {
            values.extend([secret.to_owned(), secret.escape_default().to_string(), percent_encoded(secret)]);
            values.extend(base64_cores(secret));
            // A log puts a timestamp before each line of a key.
            let lines =
                secret.lines().map(str::trim).filter(|line| line.len() >= 16 && !line.starts_with("-----"));
            values.extend(lines.map(str::to_owned));
        }
        values.sort();
        values.dedup();
        let more = (!values.is_empty()).then(|| Arc::new(Values::new(&values)));
        Self { values: self.values.iter().cloned().chain(more).collect(), ..self.clone() }
    }

    /// Returns the phrases, such as `TOKEN=default_token` or `://user:pass`, that are hidden and yet read as a
    /// variable's name or an example. One that is in a repository's tracked files is code.
    pub fn possible_code(&self, text: &[u8]) -> Vec<String> {
        let found = shape_matches(text, &SHAPES).filter(|found| found.kind == ValueKind::CodeIfTracked);
        let mut phrases: Vec<_> = found.map(|it| String::from_utf8_lossy(it.phrase).into_owned()).collect();
        phrases.retain(|phrase| !self.code.contains(phrase));
        phrases.sort();
        phrases.dedup();
        phrases
    }

    /// Returns a redactor that also leaves these phrases of [`Self::possible_code`] as they are.
    pub fn with_code(&self, phrases: impl IntoIterator<Item = String>) -> Self {
        let code = self.code.iter().cloned().chain(phrases).collect();
        Self { code: Arc::new(code), ..self.clone() }
    }

    /// Cleans first, so that a colour code inside a secret cannot hide it.
    pub fn redact(&self, text: impl AsRef<[u8]>) -> Redacted {
        let cleaned = clean(text.as_ref());
        Redacted(String::from_utf8_lossy(&self.mask(cleaned.as_bytes())).into_owned())
    }

    /// Replaces secrets and changes no other byte, so JSON stays JSON.
    pub fn mask<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.secrets_in(bytes).mask(0..bytes.len())
    }

    pub(crate) fn secrets_in<'a>(&self, bytes: &'a [u8]) -> Secrets<'a> {
        let mut found = self.find(bytes, &SHAPES);
        found.sort_by_key(|range| range.start);
        found.dedup_by(|next, first| {
            let overlaps = next.start < first.end;
            if overlaps {
                first.end = first.end.max(next.end);
            }
            overlaps
        });
        Secrets { bytes, found }
    }

    /// Returns the pieces of `bytes` that can only be credentials. A private key comes as the lines of its body,
    /// which stay the same however it is indented or escaped.
    pub fn credentials(&self, bytes: &[u8]) -> Vec<String> {
        let mut pieces = Vec::new();
        for place in self.find(bytes, &SHAPES[..CERTAIN.len()]) {
            let credential = String::from_utf8_lossy(&bytes[place]);
            if credential.starts_with("-----BEGIN") {
                let body = credential.replace("\\n", " ").replace("\\r", " ");
                let lines = body.split(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c));
                pieces.extend(lines.filter(|line| line.len() >= 16).map(String::from));
            } else {
                pieces.extend(credential.lines().map(String::from));
            }
        }
        pieces
    }

    fn find(&self, bytes: &[u8], shapes: &[Regex]) -> Vec<Range<usize>> {
        let is_secret = |found: &ShapeMatch| match found.kind {
            ValueKind::Code => false,
            ValueKind::CodeIfTracked => !self.code.contains(&*String::from_utf8_lossy(found.phrase)),
            ValueKind::Secret => true,
        };
        let mut found: Vec<_> = self.values.iter().flat_map(|values| values.find(bytes)).collect();
        found.extend(shape_matches(bytes, shapes).filter(is_secret).map(|found| found.value));
        if self.hides_settings {
            let values =
                SETTING.captures_iter(bytes).filter_map(|found| found.iter().skip(1).flatten().next());
            let is_secret =
                |value: &[u8]| !NO_SECRET.iter().any(|it| value.eq_ignore_ascii_case(it.as_bytes()));
            found.extend(values.filter(|value| is_secret(value.as_bytes())).map(|value| value.range()));
        }
        found
    }
}

/// A piece of text with a secret's shape.
struct ShapeMatch<'a> {
    /// The value with the text that leads to it.
    phrase: &'a [u8],
    value: Range<usize>,
    kind: ValueKind,
}

/// Finds the matches of `shapes`, which are the first of [`SHAPES`].
fn shape_matches<'a>(bytes: &'a [u8], shapes: &'a [Regex]) -> impl Iterator<Item = ShapeMatch<'a>> {
    let present = shapes.iter().enumerate().filter(|(_, shape)| shape.is_match(bytes));
    present.flat_map(move |(number, shape)| {
        shape.captures_iter(bytes).filter_map(move |captures| {
            let whole = captures.get(0)?.range();
            let value = captures.get(1).map_or(whole.clone(), |value| value.range());
            let (lead, next) = (&bytes[whole.start..value.start], bytes.get(value.end).copied());
            let kind = match number < CERTAIN.len() || lead.is_empty() {
                true => ValueKind::Secret,
                false => judge_value(lead, &bytes[value.clone()], next),
            };
            Some(ShapeMatch { phrase: &bytes[whole.start..value.end], value, kind })
        })
    })
}

/// A text and where its secrets lie, so that a part of it can be shown even if it begins or ends in one.
pub(crate) struct Secrets<'a> {
    bytes: &'a [u8],
    /// The places of the secrets, in order and without overlap.
    found: Vec<Range<usize>>,
}

impl<'a> Secrets<'a> {
    pub fn into_places(self) -> Vec<Range<usize>> {
        self.found
    }

    pub fn mask(&self, part: Range<usize>) -> Cow<'a, [u8]> {
        let first = self.found.partition_point(|secret| secret.end <= part.start);
        let (mut masked, mut done) = (Vec::new(), part.start);
        for secret in self.found[first..].iter().take_while(|secret| secret.start < part.end) {
            masked.extend_from_slice(&self.bytes[done..secret.start.max(done)]);
            masked.extend_from_slice(MARKER.as_bytes());
            done = secret.end.min(part.end);
        }
        if masked.is_empty() {
            return Cow::Borrowed(&self.bytes[part]);
        }
        masked.extend_from_slice(&self.bytes[done..part.end]);
        Cow::Owned(masked)
    }

    pub fn show(&self, part: Range<usize>) -> String {
        String::from_utf8_lossy(&self.mask(part)).into_owned()
    }
}

fn percent_encoded(secret: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    secret.bytes().map(|b| if plain(b) { char::from(b).to_string() } else { format!("%{b:02X}") }).collect()
}

/// What the base64 of any text that holds `secret` must contain, at each of the three alignments.
fn base64_cores(secret: &str) -> impl Iterator<Item = String> {
    (0..3).filter_map(|skip| {
        let rest = &secret.as_bytes()[skip..];
        Some(BASE64_STANDARD_NO_PAD.encode(&rest[..rest.len() / 3 * 3])).filter(|core| core.len() >= 8)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn redact(text: &str) -> String {
        Redactor::new(["correct horse/battery"]).redact(text).into()
    }

    #[test]
    fn hides_known_shapes() {
        let (a, upper) = ("a1B2".repeat(9), "A1B2".repeat(4));
        for secret in [
            format!("ghp_{a}"),
            format!("ghs_12_eyJ{a}.eyJ{a}.{a}-_x"),
            format!("github_pat_{a}"),
            format!("glpat-{a}.01.{a}"),
            format!("sk-ant-api03-{a}"),
            format!("sk-{a}"),
            format!("AKIA{upper}"),
            format!("xoxb-{a}"),
            format!("npm_{a}"),
            format!("pitcrew_{}", "0f".repeat(24)),
            format!("pitcrew_named_{}", "0f".repeat(24)),
            format!("eyJ{a}.eyJ{a}.{a}"),
            format!("-----BEGIN RSA {0}-----\r\n{a}\r\nAb==\r\n-----END RSA {0}-----", "PRIVATE KEY"),
            format!(
                "-----BEGIN {0}-----\nE   {a}{a}\nE   {a}{a}\nE   Ab==\nE   -----END {0}-----",
                "PRIVATE KEY"
            ),
            format!("-----BEGIN {0}-----\\n{a}\\n-----END {0}-----", "PRIVATE KEY"),
        ] {
            assert_eq!(redact(&format!("use {secret}. Then")), "use [REDACTED]. Then", "{secret}");
        }
    }

    #[test]
    fn hides_only_the_secret_part() {
        assert_eq!(
            redact("postgres://app:hunter2@db.example.com/x"),
            "postgres://app:[REDACTED]@db.example.com/x"
        );
        assert_eq!(redact("Authorization: Bearer abcdef123456"), "Authorization: Bearer [REDACTED]");
        assert_eq!(redact("DEPLOY_TOKEN=abcdef123456 next"), "DEPLOY_TOKEN=[REDACTED] next");
    }

    #[test]
    fn hides_a_configured_value_however_it_is_spelled() {
        assert_eq!(redact("a correct horse/battery b"), "a [REDACTED] b");
        assert_eq!(redact("correct \x1b[1mhorse/bat\0tery"), "[REDACTED]");
        assert_eq!(redact("?key=correct%20horse%2Fbattery"), "?key=[REDACTED]");
        for user in ["", "u:", "us:", "use:"] {
            assert!(
                redact(&BASE64_STANDARD_NO_PAD.encode(format!("{user}correct horse/battery")))
                    .contains(MARKER)
            );
        }
    }

    #[test]
    fn what_a_system_prints_loses_the_values_of_its_secret_settings() {
        let redact = |text| String::from(Redactor::new([]).with_settings().redact(text));
        for (text, hidden) in [
            ("  token: abc", "  token: [REDACTED]"),
            ("aws_secret_access_key = a/b+c next", "aws_secret_access_key = [REDACTED] next"),
            (
                r#"{"dbPassword": "two words", "user": "app"}"#,
                r#"{"dbPassword": "[REDACTED]", "user": "app"}"#,
            ),
        ] {
            assert_eq!(redact(text), hidden);
        }
        for text in [
            "secretName: tls",
            "automountServiceAccountToken: false",
            "Tokens: 12",
            "password: <set>",
            "key: app",
        ] {
            assert_eq!(redact(text), text);
        }
    }

    #[test]
    fn leaves_ordinary_code_alone() {
        for text in [
            "password = request.form['password']",
            "TOKEN=$DEPLOY_TOKEN API_KEY=os.environ.get('KEY')",
            "http://localhost:8080/users/@me and https://${USER}:${PASS}@example.com",
            "task-management-and-disk-usage-reporting-service",
            "if line.startswith('-----BEGIN PRIVATE KEY-----'):",
            "commit 3484a3fb816e0859fd6e1cea078d76385ff50625",
            "mysql://%s:%s@db amqp://%(user)s:%(word)s@mq redis://:#{word}@cache ftp://%v:%[2]v@x",
            "Client(TOKEN=config.token, SECRET=self._value, API_KEY=process.env.API_KEY )",
            "set TOKEN=%DEPLOY_TOKEN% PASSWORD=********",
        ] {
            assert_eq!(redact(text), text);
        }
    }

    #[test]
    fn names_and_examples_are_left_alone_only_once_they_are_known_to_be_code() {
        let redactor = Redactor::new(["test-password"]);
        let as_code = |text: &str| redactor.with_code(redactor.possible_code(text.as_bytes())).redact(text);
        for text in [
            "connect(PASSWORD=password, SECRET_KEY=oauth2_secret, TOKEN=accessToken, x=1)",
            "if TOKEN==DEFAULT_VALUE and",
            "postgres://postgres:postgres@localhost https://user:pass@example.com",
            "Authorization: Bearer test-token",
            "SECRET_KEY='dummy-secret-key'",
        ] {
            assert!(redact(text).contains(MARKER), "{text}");
            assert_eq!(&*as_code(text), text);
        }
        for text in [
            "postgres://app:hunter2@db",
            "postgres://app:%40b%23c@db",
            "postgres://app:test-password@db",
            "PASSWORD=correct-horse-battery",
            "PASSWORD=correcthorse",
            "API_KEY='quoted_real_words'",
            "TOKEN=a8Kq2LmZx9Tw, next",
            "SECRET=sk_test_51HxQ9zKd7Ww",
            "Authorization: Bearer abcdef123456",
        ] {
            assert!(as_code(text).contains(MARKER), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_value_survives_no_surroundings(secret in "[a-z0-9+/ ]{4}[!-~]{6,30}", before: Vec<u8>, after: Vec<u8>) {
            let text = [&before[..], b"\n", secret.as_bytes(), &after].concat();
            prop_assert!(!Redactor::new([secret.as_str()]).redact(text).contains(secret.trim()));
        }
    }
}
