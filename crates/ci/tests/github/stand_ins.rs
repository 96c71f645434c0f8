//! What a replay does in place of the actions that it knows.

use pitcrew_ci::CheckoutNeeds;

use crate::harness::Repository;

/// What stands in for one step, in a repository with one more file.
fn outline(step: &str, path: &str, content: &str) -> String {
    let mut lines =
        Repository::with_steps(&format!("- {{uses: {step}}}\n- run: end")).with(path, content).outline();
    lines.pop();
    lines.join(" ")
}

#[test]
fn actions_become_toolchains_and_commands() {
    for (step, expected) in [
        ("actions/setup-python@v5, with: {python-version: pypy3.10}", "<python pypy3.10>"),
        ("Actions/Setup-Node@v4, with: {node-version: lts/*}", "<node lts/*>"),
        ("astral-sh/setup-uv@v6", "<uv any>"),
        ("astral-sh/setup-uv@v6, with: {python-version: '3.12', version: 0.8.0}", "<python 3.12> <uv 0.8.0>"),
        ("pnpm/action-setup@v4, with: {version: 9, run_install: true}", "<pnpm 9> pnpm install"),
        ("dtolnay/rust-toolchain@1.70", "<rust 1.70>"),
        ("dtolnay/rust-toolchain@clippy", "<rust nightly>"),
        ("dtolnay/rust-toolchain@1f2e3d4c", "<rust stable>"),
        ("dtolnay/rust-toolchain@master, with: {toolchain: 1.70}", "<rust 1.70>"),
        ("actions-rs/cargo@v1, with: {command: test, args: --all}", "cargo test --all"),
        ("golangci/golangci-lint-action@v8, with: {version: v2.1}", "<golangci-lint v2.1> golangci-lint run"),
        ("pre-commit/action@v3", "<pre-commit any> pre-commit run --show-diff-on-failure --all-files"),
        ("astral-sh/ruff-action@v3, with: {args: format --check}", "<ruff any> ruff format --check ."),
        ("nick-fields/retry@v3, with: {command: npm test}", "npm test"),
        ("nick-fields/retry@v3, with: {command: npm publish}", "(it publishes with `npm publish`)"),
        ("codecov/codecov-action@v5, with: {token: '${{ secrets.ANY }}'}", ""),
        ("actions/checkout@v4, with: {ref: main, path: old}", "(it checks out another revision)"),
        ("ruby/setup-ruby@v1, with: {ruby-version: ruby}", "<ruby latest>"),
        ("actions/download-artifact@v4", "(it needs an artifact of another job)"),
        (
            "actions/checkout@v4, with: {repository: acme/docs}",
            "(it checks out another repository, acme/docs)",
        ),
    ] {
        assert_eq!(outline(step, "README", ""), expected, "{step}");
    }
    let cargo_tools = outline("taiki-e/install-action@v2, with: {tool: 'nextest,just@1.2'}", "README", "");
    assert!(cargo_tools.starts_with("<cargo-nextest any> <just 1.2> for tool"), "{cargo_tools}");
}

#[test]
fn version_files_name_the_version() {
    let from =
        |tool: &str, path: &str| format!("actions/setup-{tool}@v5, with: {{{tool}-version-file: {path}}}");
    for (step, path, content, expected) in [
        (
            "actions/setup-python@v5".into(),
            ".python-version",
            "\u{feff}3.11\r\n# old\r\n3.12",
            "<python 3.11> <python 3.12>",
        ),
        (
            from("python", "pyproject.toml"),
            "pyproject.toml",
            "[project]\nrequires-python = '>=3.10'",
            "<python >=3.10>",
        ),
        (from("node", "web/.nvmrc"), "web/.nvmrc", "v22.1.0\n", "<node v22.1.0>"),
        (from("node", ".tool-versions"), ".tool-versions", "ruby 3.3\nnodejs 20.1.0\n", "<node 20.1.0>"),
        (from("node", "package.json"), "package.json", r#"{"engines": {"node": ">=20"}}"#, "<node >=20>"),
        (
            from("node", "package.json"),
            "package.json",
            r#"{"engines": {"node": "1"}, "volta": {"node": "22"}}"#,
            "<node 22>",
        ),
        (from("go", "go.mod"), "go.mod", "module a\n\ngo 1.21\ntoolchain go1.23.2\n", "<go 1.23.2>"),
        (from("java", ".java-version"), ".java-version", "temurin-21\n", "<java 21>"),
        (
            "pnpm/action-setup@v4".into(),
            "package.json",
            r#"{"packageManager": "pnpm@10.2.0"}"#,
            "<pnpm 10.2.0>",
        ),
        (
            "oven-sh/setup-bun@v2, with: {bun-version-file: .bun-version}".into(),
            ".bun-version",
            "1.2",
            "<bun 1.2>",
        ),
        ("ruby/setup-ruby@v1".into(), ".ruby-version", "ruby-3.3.1\n", "<ruby 3.3.1>"),
        ("astral-sh/setup-uv@v6".into(), "uv.toml", "required-version = \">=0.7\"", "<uv >=0.7>"),
        (
            "dtolnay/rust-toolchain@stable".into(),
            "rust-toolchain.toml",
            "[toolchain]\nchannel = \"1.80\"",
            "<rust 1.80>",
        ),
        (
            "astral-sh/ruff-action@v3".into(),
            "pyproject.toml",
            "dev = [\"ruff==0.9.1\"]",
            "<ruff 0.9.1> ruff check .",
        ),
    ] {
        let outline = outline(&step, path, content);
        assert!(outline.starts_with(expected), "{step}: {outline}");
    }
}

#[test]
fn a_checkout_says_what_it_needs_of_git() {
    let needs = |with: &str| {
        Repository::with_steps(&format!("- {{uses: actions/checkout@v4, with: {{{with}}}}}\n- run: make"))
            .plan()
            .checkout
    };
    let none = CheckoutNeeds::default();
    assert_eq!(needs(""), none);
    assert_eq!(needs("fetch-depth: 0"), CheckoutNeeds { history: true, tags: true, ..none });
    assert_eq!(
        needs("submodules: recursive, lfs: true"),
        CheckoutNeeds { submodules: true, lfs: true, ..none }
    );
}

#[test]
fn a_cache_always_misses() {
    let steps = "- {id: cache, uses: actions/cache@v4}\n- {if: steps.cache.outputs.cache-hit == 'true', run: a}\n- run: b";
    assert_eq!(Repository::with_steps(steps).outline(), ["b"]);
}

#[test]
fn a_job_that_only_uses_a_checking_action_is_replayed() {
    let plan = Repository::with_steps("- uses: psf/black@stable").plan();
    assert_eq!(plan.tools[0].tool, "black");
}
