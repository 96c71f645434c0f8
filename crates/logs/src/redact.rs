//! Finding secrets, by their shape or by their configured value, and replacing them.

use std::{
    borrow::Cow,
    fmt,
    ops::{Deref, Range},
    sync::{Arc, LazyLock},
};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::{clean, cut_middle, values::Values};

pub const MARKER: &str = "[REDACTED]";
/// Shorter values occur in ordinary text, which replacing them would ruin.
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

/// Text that has been cleaned and redacted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Redacted(String);

impl Redacted {
    /// Cutting comes after redaction, so that it cannot leave half a secret unrecognised.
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

#[derive(Clone)]
pub struct Redactor {
    values: Arc<Values>,
}

impl Redactor {
    /// Hides these values, as written and in their usual encodings, beside the known shapes.
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Self {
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
        Self { values: Arc::new(Values::new(&values)) }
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

    /// The pieces of `bytes` that can only be credentials.
    pub fn credentials<'a>(&self, bytes: &'a [u8]) -> Vec<&'a [u8]> {
        self.find(bytes, &SHAPES[..CERTAIN.len()]).into_iter().map(|range| &bytes[range]).collect()
    }

    fn find(&self, bytes: &[u8], shapes: &[Regex]) -> Vec<Range<usize>> {
        let mut found = self.values.find(bytes);
        for shape in shapes.iter().filter(|shape| shape.is_match(bytes)) {
            found.extend(
                shape.captures_iter(bytes).filter_map(|it| it.get(1).or(it.get(0))).map(|it| it.range()),
            );
        }
        found
    }
}

/// A text and where its secrets lie, so that a part of it can be shown even if it begins or ends in one.
pub(crate) struct Secrets<'a> {
    bytes: &'a [u8],
    /// The places of the secrets, in order and without overlap.
    found: Vec<Range<usize>>,
}

impl<'a> Secrets<'a> {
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
    fn leaves_ordinary_code_alone() {
        for text in [
            "password = request.form['password']",
            "TOKEN=$DEPLOY_TOKEN API_KEY=os.environ.get('KEY')",
            "http://localhost:8080/users/@me and https://${USER}:${PASS}@example.com",
            "task-management-and-disk-usage-reporting-service",
            "if line.startswith('-----BEGIN PRIVATE KEY-----'):",
            "commit 3484a3fb816e0859fd6e1cea078d76385ff50625",
        ] {
            assert_eq!(redact(text), text);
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
