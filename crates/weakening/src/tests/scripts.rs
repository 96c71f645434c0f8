//! Patches to what the commands run.

use super::{super::wanted, change, find, renamed};

const MAKEFILE: &str = "RUNNER = ./scripts/test.sh\nOUT = site\n.PHONY: test\ntest: lint ## Tests\n\t@$(RUNNER) --all\nlint:\n\teslint src/a.js\ndocs:\n\tmkdocs -d $(OUT)\n";
const PACKAGE: &str = r#"{"scripts": {"test": "npm run unit && node tools/size.js", "unit": "jest", "start": "vite"},
    "devDependencies": {"jest": "29"}}"#;

const TREE: [(&str, &str); 14] = [
    ("Makefile", MAKEFILE),
    ("package.json", PACKAGE),
    ("web/package.json", PACKAGE),
    ("justfile", "test: lint\n    pytest\nlint:\n    ruff check\nserve port='80':\n    flask run\n"),
    ("tox.ini", "[testenv]\ndeps = pytest==7\ncommands = pytest tests\n"),
    ("noxfile.py", "def tests(session): session.run('pytest')\n"),
    (".cargo/config.toml", "[alias]\nlint = \"clippy\"\nd = \"doc\"\n"),
    (
        "scripts/test.sh",
        "#!/bin/sh\n# Checks.\n. ./src/total.sh\nsh src/total.sh\nsh tests/more.sh\n[ $(total) = 3 ]\n",
    ),
    ("tests/more.sh", "exit 1\n"),
    ("tools/size.js", "process.exit(1)\n"),
    ("src/total.sh", "echo 1\n"),
    ("src/app.py", "print(1)\n"),
    ("src/a.js", "log(1)\n"),
    ("tests/test_a.py", "def test_a(): assert f() == 1\nunittest.main()\n"),
];

/// Whether replacing text in a file, or adding the file, is named. Only the wanted files can be read.
fn is_named(command: &str, path: &str, old: &str, new: &str) -> bool {
    let file = |path: &str| TREE.iter().find(|file| file.0 == path).map(|file| file.1);
    let after = file(path).map_or(new.to_owned(), |text| text.replace(old, new));
    assert_ne!(file(path), Some(&*after));
    let commands = [command.to_owned()];
    let read =
        |path: &str| file(path).filter(|_| wanted(&commands).iter().any(|one| one == path)).map(Vec::from);
    let found =
        find(&[change(path, file(path).map(str::as_bytes), Some(after.as_bytes()))], &commands, &read);
    assert!(
        found.iter().all(|one| one.path == path && one.what.ends_with(&format!("behind `{command}`"))),
        "{found:?}"
    );
    !found.is_empty()
}

#[test]
fn edits_behind_a_command_are_named() {
    for (command, path, old, new) in [
        ("./scripts/test.sh", "scripts/test.sh", "= 3", "= 3 ] || [ 1"),
        ("CI=1 timeout 60 bash -e scripts/test.sh -n", "scripts/test.sh", "[ $", "exit; [ $"),
        ("sh -c 'cd scripts && ./test.sh'", "scripts/test.sh", "3", "1"),
        ("sh scripts/test.sh", "tests/more.sh", "1", "0"),
        ("python3 tests/test_a.py", "tests/test_a.py", "unittest.main()", ""),
        ("make test", "Makefile", "\t@", "\t-@"),
        ("make -j 2", "Makefile", "eslint", "true"),
        ("make test", "Makefile", "./scripts/test.sh", "true"),
        ("make test", "Makefile", ".PHONY", ".IGNORE"),
        ("make test", "Makefile", "docs:", "test:"),
        ("make test", "GNUmakefile", "", "test:\n"),
        ("make test", "scripts/test.sh", "3", "1"),
        ("just test", "justfile", "ruff check", "true"),
        ("npm test", "package.json", "\"jest\",", "\"jest || true\","),
        ("yarn test", "package.json", "start", "preunit"),
        ("npm run test", "tools/size.js", "1", "0"),
        ("npm --prefix web test", "web/package.json", "npm run unit", "true"),
        ("pnpm -r test", "web/package.json", "npm run unit", "true"),
        ("npm ci", "package.json", "start", "postinstall"),
        ("tox -e py", "tox.ini", "pytest tests", "true"),
        ("python -m nox", "noxfile.py", "pytest", "true"),
        ("cargo lint", ".cargo/config.toml", "clippy", "version"),
        ("cargo test", ".cargo/config.toml", "[alias]", "[target.'cfg(all())']\nrunner = \"true\"\n[alias]"),
        ("python3 -m pytest", "pytest.py", "", "pass"),
        ("uv run python -m unittest", "unittest/__init__.py", "", "pass"),
    ] {
        assert!(is_named(command, path, old, new), "{command}: {path}: {new}");
    }
}

#[test]
fn edits_beside_it_are_not() {
    for (command, path, old, new) in [
        ("python3 -m py_compile src/app.py", "src/app.py", "1", "2"),
        ("eslint src/a.js", "src/a.js", "1", "2"),
        ("node --test src/a.js", "src/a.js", "1", "2"),
        ("sh -n src/total.sh", "src/total.sh", "1", "2"),
        ("pytest tests/test_a.py", "tests/test_a.py", "1", "2"),
        ("python3 tests/test_a.py", "tests/test_a.py", "1", "2"),
        ("./scripts/test.sh", "src/total.sh", "1", "2"),
        ("./scripts/test.sh", "scripts/test.sh", "Checks", "Tests"),
        ("make test", "src/a.js", "1", "2"),
        ("make test", "Makefile", "mkdocs", "sphinx"),
        ("make test", "Makefile", "site", "public"),
        ("make test", "Makefile", ".PHONY: test", ".PHONY: test docs"),
        ("make test", "Makefile", "\n", "\r\n"),
        ("just test", "justfile", "flask", "quart"),
        ("npm test", "package.json", "29", "30"),
        ("npm test", "package.json", "vite", "next"),
        ("npm test", "web/package.json", "npm run unit", "true"),
        ("tox", "tox.ini", "==7", "==8"),
        ("cargo lint", ".cargo/config.toml", "doc", "doc --open"),
        ("python3 -m app", "app.py", "", "pass"),
    ] {
        assert!(!is_named(command, path, old, new), "{command}: {path}: {new}");
    }
}

#[test]
fn only_files_in_the_repository_are_wanted() {
    let commands = ["cd web && npm test", "./ci.sh; ../up.sh; /bin/true; eslint a.js"].map(String::from);
    assert_eq!(wanted(&commands), ["ci.sh", "web/package.json"]);
}

#[test]
fn a_test_script_may_move_but_not_go() {
    assert!(renamed("exit 1", "test_a.sh", "tests/b_test.sh").is_empty());
    assert_eq!(renamed("exit 1", "test_a.sh", "a.txt"), ["is a test file, and is deleted"]);
}
