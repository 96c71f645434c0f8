//! Patches to the settings of linters, compilers, coverage tools and test runners.

use super::{change, named};

/// A path, what stands before and after, and the setting that is named, if any.
#[rustfmt::skip]
const ROWS: &[(&str, &str, &str, &str)] = &[
    ("Cargo.toml", "", "[lints.rust]\ndead_code = \"allow\"", "lints.rust.dead_code=allow"),
    ("Cargo.toml", "[lints.clippy]\nall = \"deny\"", "[lints.clippy]\nall = { level = \"warn\" }", "all.level=warn"),
    ("Cargo.toml", "[lints]\nworkspace = true", "", "lints.workspace=true"),
    ("Cargo.toml", "[lib]", "[lib]\ntest = false", "lib.test=false"),
    (".cargo/config.toml", "", "[build]\nrustflags = [\"-A\", \"warnings\"]", "rustflags=-A"),
    ("tsconfig.json", "{\"compilerOptions\": {\"strict\": true}}", "{\"compilerOptions\": {\"strict\": false}}", "strict=false"),
    ("tsconfig.json", "{\"exclude\": [\"a/**/*\"]}", "{ // why\n\"exclude\": [\"a/**/*\", \"b.ts\"]}", "exclude=b.ts"),
    ("eslint.config.js", "", "export default [{ rules: { semi: 'off' } }];", "rules.semi=off"),
    (".eslintrc.yml", "rules:\n  semi: error", "rules:\n  semi: 0", "rules.semi=0"),
    (".eslintignore", "a.js", "a.js\r\nb.js", "b.js"),
    ("package.json", "{}", "{\"jest\": {\"testPathIgnorePatterns\": [\"a\"]}}", "testPathIgnorePatterns=a"),
    ("jest.config.js", "x = {coverageThreshold: {global: {lines: 90}}}", "x = {coverageThreshold: {global: {lines: 9}}}", "lines=9"),
    ("pyproject.toml", "[tool.ruff]\nignore = [\n\"E1\",\n]", "[tool.ruff]\nignore = [\n\"E1\",\n\"F4\",\n]", "ignore=F4"),
    ("pyproject.toml", "[tool.ruff]\nselect = [\"E\", \"F\"]", "[tool.ruff]\nselect = [\"E\"]", "select=F"),
    ("pyproject.toml", "", "[[tool.mypy.overrides]]\nignore_errors = true", "ignore_errors=true"),
    ("pyproject.toml", "", "[tool.pytest.ini_options]\naddopts = \"-q --deselect a.py\"", "--deselect a.py"),
    ("pytest.ini", "[pytest]\naddopts = -q", "[pytest]\naddopts = -q --ignore=a.py", "addopts=--ignore"),
    ("pytest.ini", "[pytest]", "[pytest]\npython_files = none.py", "python_files=none.py"),
    ("setup.cfg", "[flake8]\nmax-line-length = 80", "[flake8]\nmax-line-length = 800", "max-line-length=800"),
    (".coveragerc", "[report]\nfail_under = 90", "[report]", "fail_under=90"),
    (".golangci.yml", "linters:\n  enable:\n    - a", "linters:\n  enable:\n    - a\n  disable:\n    - errcheck", "linters.disable=errcheck"),

    ("Cargo.toml", "[dependencies]\nignore = \"0.3\"", "[package]\nexclude = [\"a\"]\n[dependencies]\nignore = \"0.4\"", ""),
    ("Cargo.toml", "[lints.rust]\na = \"allow\"", "[lints.rust]\na = \"deny\"\nb = \"warn\"", ""),
    ("package.json", "{\"devDependencies\": {\"jest\": \"1\", \"ignore\": \"1\"}}", "{\"devDependencies\": {\"jest\": \"2\", \"ignore\": \"2\"}}", ""),
    ("pyproject.toml", "[project]\ndependencies = [\"ruff==1\"]", "[project]\ndependencies = [\"ruff==2\"]", ""),
    ("pyproject.toml", "[tool.ruff]\nignore = ['E1', 'E2']", "[tool.ruff.lint]\nignore = [\n  \"E2\", # skip\n]", ""),
    ("pyproject.toml", "[tool.coverage.report]\nfail_under = 80", "[tool.coverage.report]\nfail_under = 90", ""),
    ("pytest.ini", "[pytest]\ntestpaths = a", "[pytest]\ntestpaths = a b\npythonpath = src", ""),
    ("tsconfig.json", "{}", "{\"compilerOptions\": {\"strict\": true}, \"exclude\": [\"node_modules\"]}", ""),
    ("config/app.yml", "", "ignore: [a]", ""),
];

#[test]
fn only_looser_settings_are_named() {
    for (path, before, after, setting) in ROWS {
        let found = named(&[change(path, Some(before.as_bytes()), Some(after.as_bytes()))]);
        let is_right = match &found[..] {
            [] => setting.is_empty(),
            [what] => !setting.is_empty() && what.contains(&format!("{setting}`")),
            _ => false,
        };
        assert!(is_right, "{path}: {before:?} -> {after:?}: {found:?}");
    }
}
