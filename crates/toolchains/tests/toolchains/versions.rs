//! Tests how versions are read.

use std::cmp::Ordering;

use pitcrew_toolchains::{compare_versions, satisfies, tool_for_command};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// A tool, a version as CI writes it, a release that it names, and one that it does not.
const ROWS: &[(&str, &str, &str, &str)] = &[
    ("python", "3.x", "3.12.1", "2.7.18"),
    ("python", "3.1", "3.1.5", "3.10.0"),
    ("python", "\u{feff}3.12\r\n", "3.12.1", "3.12.0rc1"),
    ("python", "3.13t", "3.13.1t", "3.13.1"),
    ("python", "3.14-dev", "3.14.0rc1", "3.13.0"),
    ("python", "3.14t-dev", "3.14.0rc1t", "3.14.0rc1"),
    ("python", "3.14.0-rc.2", "3.14.0rc2", "3.14.0"),
    ("python", ">= 3.9, != 3.10.*, <4", "3.9.0", "3.10.2"),
    ("python", "~=3.9", "3.13.0", "4.0.0"),
    ("python", "3.12-slim-bookworm", "3.12.1", "3.13.0"),
    ("node", "v20", "v20.1.0", "21.0.0"),
    ("node", "20.x", "20.1.0", "2.0.0"),
    ("node", "~20.1", "20.1.9", "20.2.0"),
    ("node", "18 || 20", "18.2.0", "19.0.0"),
    ("node", "18 - 20", "20.9.0", "21.0.0"),
    ("node", ">18 <=20", "20.9.0", "18.9.0"),
    ("node", "lts/*", "22.1.0", "23.1.0"),
    ("node", "lts/Iron", "20.1.0", "22.1.0"),
    ("node", "iron-alpine", "20.1.0", "22.1.0"),
    ("node", "node", "23.1.0", "24.0.0-rc.1"),
    ("pnpm", "9.1.0+sha512.0af", "9.1.0", "9.1.1"),
    ("yarn", "berry", "4.1.0", "1.22.22"),
    ("yarn", "", "1.22.22", "4.1.0"),
    ("uv", "^0.5.1", "0.5.9", "0.6.0"),
    ("go", "^1.21", "1.25.0", "1.20.14"),
    ("go", "1.21.x", "1.21", "1.22.0"),
    ("go", "go1.22.3", "1.22.3", "1.22.4"),
    ("rust", "stable-x86_64-unknown-linux-gnu", "1.80.0", "1.81.0-beta.1"),
    ("java", "temurin-17", "17.0.9", "21.0.1"),
    ("java", "1.8", "8.0.412", "11.0.1"),
    ("ruby", "ruby-3.2", "3.2.2", "3.3.0"),
    ("protoc", "28.x", "5.28.3", "5.29.0"),
    ("postgres", "alpine", "17.2", "18beta1"),
];

const PIECES: &[&str] = &[
    "0",
    "1",
    "20",
    "4294967295",
    "99999999999999999999",
    ".",
    ".",
    "x",
    "*",
    "t",
    "-",
    " ",
    " - ",
    "||",
    ",",
    ">",
    "<",
    "=",
    "!",
    "^",
    "~",
    "+",
    "rc",
    "dev",
    "lts/",
    "stable",
    " minus ",
    " releases",
    " years ago",
    "pypy",
    "é",
    "\0",
];

#[test]
fn versions_are_read_as_ci_writes_them() {
    for (tool, wanted, named, other) in ROWS {
        assert!(satisfies(tool, wanted, named), "{wanted} names {named}");
        assert!(!satisfies(tool, wanted, other), "{wanted} does not name {other}");
    }
}

#[test]
fn no_release_is_a_nightly_or_another_implementation() {
    assert!(!satisfies("rust", "nightly", "1.80.0"));
    assert!(!satisfies("python", "pypy3.10", "3.10.1"));
}

#[test]
fn versions_are_ordered() {
    let rising = ["none", "3.9", "3.10.0a2", "3.10.0b1", "3.10.0rc1", "3.10.0rc2", "3.10", "v3.10.1"];
    for pair in rising.windows(2) {
        assert_eq!(compare_versions(pair[0], pair[1]), Ordering::Less, "{pair:?}");
    }
}

#[test]
fn a_program_names_its_tool() {
    let tools = ["cargo", "npx", "psql", "mvn", "openssl"].map(tool_for_command);
    assert_eq!(tools, [Some("rust"), Some("node"), Some("postgres"), Some("maven"), None]);
}

fn text() -> impl Strategy<Value = String> {
    vec(select(PIECES), 0..8).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_gets_an_answer(a in text(), b in text()) {
        for tool in ["python", "node", "java", "protoc", "yarn"] {
            satisfies(tool, &a, &b);
        }
        prop_assert_eq!(compare_versions(&a, &b), compare_versions(&b, &a).reverse());
    }

    #[test]
    fn comparisons_agree_with_the_numbers(a in [0..4u8, 0..12, 0..4], b in [0..4u8, 0..12, 0..4]) {
        let [wanted, version] = [a, b].map(|[major, minor, patch]| format!("{major}.{minor}.{patch}"));
        prop_assert_eq!(compare_versions(&wanted, &version), a.cmp(&b));
        for (operator, holds) in [("", b == a), (">=", b >= a), (">", b > a), ("<", b < a), ("<=", b <= a), ("!=", b != a)] {
            prop_assert_eq!(satisfies("go", &format!("{operator}{wanted}"), &version), holds);
        }
    }
}
