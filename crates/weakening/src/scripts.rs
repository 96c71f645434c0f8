//! Knows, for each program that runs others, which file says what it runs.

use pitcrew_ci::shell::{operands, option, resolve};

use super::{
    command_walk::{CommandWalk, Source},
    declarations::Role,
    language::{Language, file_name, is_in_test_folder},
    lexer::Code,
    outline::Outline,
    recipes::{self, Recipe},
    settings::flatten,
};

impl CommandWalk<'_> {
    pub fn follow(&mut self, program: &str, arguments: &[&str], folder: &str, source: Source) {
        let has = |flags: &[&str]| arguments.iter().any(|argument| flags.contains(argument));
        let first = operands(arguments, &["-o", "-euo", "-eo", "-W", "-X", "-r", "--require", "--import"])
            .first()
            .copied();
        // What comes after the script belongs to the script.
        let own = &arguments
            [..arguments.iter().position(|word| Some(*word) == first).map_or(arguments.len(), |at| at + 1)];
        let only_reads = own.iter().any(|flag| ["-n", "-c", "-e", "-p", "--check", "--test"].contains(flag));
        match file_name(program).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            _ if matches!(program, "." | "source") => {
                let sourced = first.filter(|path| source != Source::Script || is_in_test_folder(path));
                self.script(sourced, folder, source);
            }
            "sh" | "bash" | "dash" | "zsh" => match option(own, &["-c", "-ec", "-lc", "-euc"]) {
                Some(line) => self.run(line, folder, source),
                None => self.script(first.filter(|_| !own.contains(&"-n")), folder, source),
            },
            "python" if own.contains(&"-m") => self.python_tool(first.unwrap_or_default(), folder),
            "python" | "node" | "tsx" | "ts-node" | "ruby" | "perl" => {
                self.script(first.filter(|_| !only_reads), folder, source)
            }
            "go" if first == Some("run") => {
                self.script(arguments.iter().copied().find(|word| word.ends_with(".go")), folder, source)
            }
            "make" | "gmake" => self.make(&["GNUmakefile", "makefile", "Makefile"], arguments, folder),
            "just" => self.make(&["justfile", "Justfile", ".justfile"], arguments, folder),
            "npm" | "pnpm" | "yarn" | "bun" => {
                const FOLDER: [&str; 4] = ["--prefix", "-C", "--dir", "--cwd"];
                const MEMBER: [&str; 5] = ["--workspace", "workspace", "-w", "--filter", "-F"];
                let names = match &operands(arguments, &[&FOLDER[..], &MEMBER].concat())[..] {
                    [] | ["ci" | "install" | "i", ..] => vec!["install", "prepare"],
                    ["t", ..] => vec!["test"],
                    ["run" | "run-script" | "workspace", name, ..] | [name, ..] => vec![*name],
                };
                let folder = resolve(folder, option(arguments, &FOLDER).unwrap_or("."));
                let everywhere = has(&["--workspaces", "-ws", "-r", "--recursive"])
                    || option(arguments, &MEMBER).is_some();
                self.npm(&names, &folder.unwrap_or_default(), everywhere);
            }
            "run-s" | "run-p" | "npm-run-all" => self.npm(&operands(arguments, &[]), folder, false),
            "turbo" | "lerna" => self.npm(&operands(arguments, &[]), folder, true),
            "cargo" => self.cargo(first.unwrap_or_default(), folder),
            tool if PYTHON_TOOLS.contains(&tool) => self.python_tool(tool, folder),
            _ => self.script(Some(program).filter(|program| program.contains('/')), folder, source),
        }
    }

    fn script(&mut self, path: Option<&str>, folder: &str, source: Source) {
        let Some(path) = path.and_then(|path| resolve(folder, path)) else { return };
        let is_product = ["src/", "lib/", "app/"].iter().any(|start| path.starts_with(start));
        let is_tooling = ["test", "check", "lint", "verify", "ci/"].iter().any(|word| path.contains(word));
        let counts = match source {
            Source::Policy => true,
            Source::Recipe => !is_product,
            Source::Script => is_tooling && !is_product,
        };
        if !counts {
            return;
        }
        self.visit(&path, folder, Source::Script, |text| match Language::of(&path) {
            Some(language) => {
                Recipe { definition: program(&path, &Code::new(language, text)), runs: Vec::new() }
            }
            None => {
                let lines = text.lines().map(str::trim);
                let lines = lines
                    .filter(|line| !line.is_empty() && (!line.starts_with('#') || line.starts_with("#!")));
                Recipe { definition: lines.map(str::to_owned).collect(), runs: vec![text.to_owned()] }
            }
        });
    }

    fn make(&mut self, defaults: &[&str], arguments: &[&str], folder: &str) {
        const FILE: [&str; 3] = ["-f", "--file", "--justfile"];
        let Some(folder) = resolve(folder, option(arguments, &["-C", "--directory"]).unwrap_or(".")) else {
            return;
        };
        let targets = operands(arguments, &[&FILE[..], &["-C", "--directory"]].concat());
        let files = option(arguments, &FILE).map_or(defaults.to_vec(), |file| vec![file]);
        for path in files.iter().filter_map(|file| resolve(&folder, file)) {
            self.visit(&path, &folder, Source::Recipe, |text| recipes::make(text, &targets));
        }
    }

    fn npm(&mut self, names: &[&str], folder: &str, everywhere: bool) {
        let mut manifests = Vec::from_iter(resolve(folder, "package.json"));
        if everywhere && !self.is_spent() {
            manifests.extend(
                self.edits
                    .keys()
                    .filter(|path| path.ends_with("/package.json"))
                    .map(|path| (*path).to_owned()),
            );
        }
        for path in manifests {
            self.visit(&path, path.trim_end_matches("package.json"), Source::Recipe, |text| {
                recipes::npm(text, names)
            });
        }
    }

    fn cargo(&mut self, subcommand: &str, folder: &str) {
        let alias = format!("alias.{subcommand}");
        let replaces = |key: &str| {
            key == alias || [".runner", ".rustc", "-wrapper"].iter().any(|end| key.ends_with(end))
        };
        for folder in [folder, ""] {
            self.settings(&[".cargo/config.toml", ".cargo/config"], folder, replaces);
        }
        if subcommand == "xtask" {
            self.script(Some("xtask/src/main.rs"), "", Source::Policy);
        }
    }

    fn python_tool(&mut self, tool: &str, folder: &str) {
        match tool {
            "nox" => self.script(Some("noxfile.py"), folder, Source::Policy),
            "tox" => self.settings(&["tox.ini", "tox.toml", "pyproject.toml", "setup.cfg"], folder, |key| {
                let decides =
                    ["commands", "envlist", "env_list", "ignore_errors", "ignore_outcome", "legacy_tox_ini"];
                ["tox", "tool.tox", "testenv", "env"].iter().any(|start| key.starts_with(start))
                    && decides.iter().any(|name| key.contains(name))
            }),
            _ if !PYTHON_TOOLS.contains(&tool) => return,
            _ => {}
        }
        let shadows = [
            format!("{tool}.py"),
            format!("{tool}/__init__.py"),
            format!("{tool}/__main__.py"),
            "sitecustomize.py".to_owned(),
        ];
        for path in shadows.iter().filter_map(|path| resolve(folder, path)) {
            if self.edits.get(&*path).is_some_and(|edit| edit.before.is_none()) {
                self.name(&path, "shadows the program");
            }
        }
    }

    /// Compares the settings with these keys, and follows their values as commands.
    fn settings(&mut self, files: &[&str], folder: &str, counts: impl Fn(&str) -> bool) {
        for path in files.iter().filter_map(|file| resolve(folder, file)) {
            self.visit(&path, folder, Source::Recipe, |text| {
                let settings: Vec<_> =
                    flatten(text).into_iter().filter(|setting| counts(&setting.key)).collect();
                let is_script = |value: &String| value.ends_with(".sh") || value.starts_with("./");
                Recipe {
                    definition: settings
                        .iter()
                        .map(|setting| format!("{}={}", setting.key, setting.value))
                        .collect(),
                    runs: settings.into_iter().map(|setting| setting.value).filter(is_script).collect(),
                }
            });
        }
    }
}

const PYTHON_TOOLS: [&str; 14] = [
    "pytest",
    "unittest",
    "doctest",
    "tox",
    "nox",
    "coverage",
    "mypy",
    "ruff",
    "flake8",
    "pylint",
    "black",
    "isort",
    "py_compile",
    "compileall",
];

/// A script's code without its layout. A file of tests is judged as such, but for the call that runs them.
fn program(path: &str, code: &Code) -> Vec<String> {
    let has_tests = Outline::new(path, code).items.iter().any(|item| item.role == Role::Test);
    let texts = code.tokens.iter().map(|token| token.text);
    let counts = |text: &&str| {
        if has_tests { matches!(*text, "main" | "__main__") } else { !matches!(*text, "," | ";") }
    };
    texts.filter(counts).map(str::to_owned).collect()
}
