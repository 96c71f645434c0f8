//! Lists the tools that can be provided.

use crate::system_tools::SYSTEM_TOOLS;
use crate::tool::{Numbering, Source, Tool};
use crate::wanted::Wanted;

/// Where `npm install --global` and `corepack enable` put programs.
const NPM_PROGRAMS: &str = "{home}/.npm-global/bin";
const RUST_PROXY: &str = include_str!("scripts/rust-proxy.sh");

pub(crate) const PYTHON: Tool = Tool {
    numbering: Numbering::Python,
    without: &["ld_impl_"],
    setup: include_str!("scripts/python-setup.sh"),
    path: &["{own}/bin"],
    variables: &[
        ("pythonLocation", "{own}"),
        ("Python_ROOT_DIR", "{own}"),
        ("Python3_ROOT_DIR", "{own}"),
        ("PKG_CONFIG_PATH", "{own}/lib/pkgconfig"),
    ],
    ..Tool::new("python", "python", &["python", "python3", "pip", "pip3"]).installed_as("python# python#-dev python#-venv python#-full python3-pip python3-setuptools python3-wheel python-is-python3 py3-pip")
};

static TOOLS: &[Tool] = &[
    PYTHON,
    Tool {
        wrappers: &[("uv", include_str!("scripts/uv.sh"))],
        path: &["{commands}", "{home}/.local/bin"],
        ..Tool::new("uv", "uv", &["uv", "uvx"])
    },
    Tool::from_pip("poetry", &["poetry"]),
    Tool::from_pip("pdm", &["pdm"]),
    Tool::from_pip("hatch", &["hatch"]),
    Tool::from_pip("pipenv", &["pipenv"]),
    Tool { path: &["{own}/commands", "{home}/.local/bin"], ..Tool::from_pip("pipx", &["pipx"]) },
    Tool::from_pip("tox", &["tox"]),
    Tool::from_pip("nox", &["nox"]),
    Tool::from_pip("pre-commit", &["pre-commit"]),
    Tool::from_pip("meson", &["meson"]),
    Tool::from_pip("ruff", &["ruff"]),
    Tool::from_pip("yamllint", &["yamllint"]),
    Tool::from_pip("black", &["black"]),
    Tool::from_pip("isort", &["isort"]),
    Tool::from_pip("flake8", &["flake8"]),
    Tool::from_pip("pylint", &["pylint"]),
    Tool::from_pip("mypy", &["mypy"]),
    Tool::from_pip("codespell", &["codespell"]),
    Tool::from_pip("gcovr", &["gcovr"]),
    Tool::from_pip("prek", &["prek"]),
    Tool {
        numbering: Numbering::Node,
        wrappers: &[("corepack", include_str!("scripts/corepack.sh"))],
        setup: "mkdir -p ~/.npm-global/bin ~/.npm-global/lib",
        path: &[NPM_PROGRAMS, "{commands}"],
        variables: &[
            ("NPM_CONFIG_PREFIX", "{home}/.npm-global"),
            ("COREPACK_ENABLE_DOWNLOAD_PROMPT", "0"),
            // Mirrors serve no signatures, and an older corepack knows only expired keys. Hashes are still checked.
            ("COREPACK_INTEGRITY_KEYS", "0"),
        ],
        ..Tool::new("node", "nodejs", &["node", "npm", "npx", "corepack"]).installed_as("nodejs npm")
    },
    Tool {
        source: Source::ChannelOrNpm,
        without: &["nodejs"],
        path: &[NPM_PROGRAMS, "{commands}", "{home}/.local/share/pnpm"],
        variables: &[("PNPM_HOME", "{home}/.local/share/pnpm")],
        ..Tool::new("pnpm", "pnpm", &["pnpm", "pnpx"])
    },
    Tool {
        source: Source::ChannelOrNpm,
        numbering: Numbering::Yarn,
        without: &["nodejs"],
        path: &[NPM_PROGRAMS, "{commands}"],
        ..Tool::new("yarn", "yarn", &["yarn", "yarnpkg"])
    },
    Tool {
        path: &["{commands}", "{home}/.bun/bin"],
        variables: &[("BUN_INSTALL", "{home}/.bun")],
        ..Tool::new("bun", "bun", &["bun", "bunx"])
    },
    Tool { path: &["{commands}", "{home}/.deno/bin"], ..Tool::new("deno", "deno", &["deno"]) },
    Tool {
        prefers_newer: true,
        path: &["{commands}", "{home}/go/bin"],
        // This build of Go names no C compiler of its own.
        variables: &[("CGO_ENABLED", "1"), ("CC", "cc"), ("CXX", "c++"), ("GOTOOLCHAIN", "local")],
        ..Tool::new("go", "go-nocgo", &["go", "gofmt"]).installed_as("golang golang-go golang-#")
    },
    Tool::new("golangci-lint", "golangci-lint", &["golangci-lint"]),
    Tool {
        system_packages: "rustc cargo rustfmt rust-clippy",
        prefers_newer: true,
        without: &["gcc_impl_", "sysroot_"],
        wrappers: &[
            ("cargo", RUST_PROXY),
            ("rustc", RUST_PROXY),
            ("rustdoc", RUST_PROXY),
            ("rustfmt", RUST_PROXY),
            ("rustup", include_str!("scripts/rustup.sh")),
        ],
        setup: include_str!("scripts/rust-setup.sh"),
        path: &["{commands}", "{home}/.cargo/bin"],
        ..Tool::new(
            "rust",
            "rust",
            &["cargo", "rustc", "rustdoc", "rustfmt", "rustup", "cargo-clippy", "cargo-fmt"],
        )
    },
    Tool::new("cargo-nextest", "cargo-nextest", &["cargo-nextest"]),
    Tool::new("cargo-deny", "cargo-deny", &["cargo-deny"]),
    Tool {
        numbering: Numbering::Java,
        setup: include_str!("scripts/java-setup.sh"),
        variables: &[("JAVA_HOME", "{own}")],
        ..Tool::new("java", "openjdk", &["java", "javac", "jar", "javadoc", "keytool"]).installed_as("default-jdk default-jdk-headless default-jre default-jre-headless openjdk# openjdk-#-jdk openjdk-#-jdk-headless openjdk-#-jre openjdk-#-jre-headless")
    },
    Tool { without: &["openjdk"], ..Tool::new("maven", "maven", &["mvn"]) },
    Tool { without: &["openjdk"], ..Tool::new("gradle", "gradle", &["gradle"]) },
    Tool {
        without: &["gcc_", "gxx_", "binutils_", "sysroot_"],
        setup: include_str!("scripts/ruby-setup.sh"),
        path: &["{own}/bin", "{commands}"],
        variables: &[("GEM_HOME", "{own}"), ("GEMRC", "{own}/gemrc")],
        ..Tool::new("ruby", "ruby", &["ruby", "gem", "bundle", "bundler", "rake"]).installed_as("ruby-dev ruby-full ruby-bundler bundler rake")
    },
    Tool {
        service: Some(include_str!("scripts/postgres-service.sh")),
        system_packages: "postgresql postgresql-# postgresql-client postgresql-client-# postgresql-contrib",
        ..Tool::new(
            "postgres",
            "postgresql",
            &[
                "psql",
                "pg_isready",
                "pg_dump",
                "pg_restore",
                "pg_ctl",
                "createdb",
                "createuser",
                "dropdb",
                "initdb",
                "postgres",
            ],
        )
    },
    Tool {
        service: Some(include_str!("scripts/redis-service.sh")),
        ..Tool::new("redis", "redis-server", &["redis-server", "redis-cli"]).installed_as("redis-server redis-tools")
    },
    Tool::new("cmake", "cmake", &["cmake", "ctest", "cpack"]),
    Tool::new("ninja", "ninja", &["ninja"]).installed_as("ninja-build samurai"),
    Tool::new("make", "make", &["make"]).installed_as("build-essential build-base"),
    Tool::new("jq", "jq", &["jq"]),
    Tool::new("yq", "go-yq", &["yq"]),
    Tool::new("just", "just", &["just"]),
    Tool::new("task", "go-task", &["task"]),
    Tool::new("shellcheck", "shellcheck", &["shellcheck"]),
    Tool::new("shfmt", "go-shfmt", &["shfmt"]),
    Tool::new("actionlint", "actionlint", &["actionlint"]),
    Tool::new("typos", "typos", &["typos"]),
    Tool::new("git-lfs", "git-lfs", &["git-lfs"]),
    Tool { numbering: Numbering::Protoc, ..Tool::new("protoc", "libprotobuf", &["protoc"]).installed_as("protobuf-compiler") },
    Tool::new("buf", "buf", &["buf"]),
    Tool::new("pandoc", "pandoc", &["pandoc"]),
    Tool::new("sqlite", "sqlite", &["sqlite3"]).installed_as("sqlite3"),
    Tool::new("zip", "zip", &["zip"]),
    Tool::new("unzip", "unzip", &["unzip"]),
];

fn all() -> impl Iterator<Item = &'static Tool> {
    TOOLS.iter().chain(SYSTEM_TOOLS)
}

/// Finds a tool by its name, or by its package's.
pub(crate) fn find(name: &str) -> Option<&'static Tool> {
    all().find(|tool| tool.name == name || tool.package == name)
}

/// Names the tool that brings a program: `rust` for `cargo`.
pub fn tool_for_command(program: &str) -> Option<&'static str> {
    all().find(|tool| tool.commands.contains(&program)).map(|tool| tool.name)
}

/// Names the tool that stands in for a package of Debian, Ubuntu or Alpine, and the version in the package's
/// name: `java` and `17` for `openjdk-17-jdk`.
pub fn tool_for_system_package(package: &str) -> Option<(&'static str, Option<&str>)> {
    let is_version = |text: &&str| {
        text.starts_with(|c: char| c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_digit() || c == '.')
    };
    let version_under = |name: &str| match name.split_once('#') {
        Some((start, end)) => package.strip_prefix(start)?.strip_suffix(end).filter(is_version).map(Some),
        None => (name == package).then_some(None),
    };
    all().find_map(|tool| {
        let mut names = tool.system_packages.split_whitespace().chain([tool.name]);
        Some((tool.name, names.find_map(version_under)?))
    })
}

/// Says whether `version` is one that `wanted` names.
///
/// Words such as `stable` name every release, since only a channel knows which is the newest.
pub fn satisfies(tool: &str, wanted: &str, version: &str) -> bool {
    let numbering = find(tool).map_or(Numbering::Plain, |tool| tool.numbering);
    let both = Wanted::parse(numbering, wanted).zip(numbering.release(version));
    both.is_some_and(|(wanted, release)| wanted.accepts(&release))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_system_package_becomes_a_tool_of_the_table_or_nothing() {
        for (package, expected) in [
            ("jq", Some(("jq", None))),
            ("ninja-build", Some(("ninja", None))),
            ("libpq-dev", Some(("libpq", None))),
            ("automake", Some(("autotools", None))),
            ("openjdk-17-jdk", Some(("java", Some("17")))),
            ("python3.11-venv", Some(("python", Some("3.11")))),
            ("clang-format-18", Some(("clang-format", Some("18")))),
            ("python3-babel", None),
            ("other-channel::jq", None),
            ("", None),
        ] {
            assert_eq!(tool_for_system_package(package), expected, "{package}");
        }
    }

    #[test]
    fn every_name_leads_to_its_own_tool() {
        for tool in all() {
            assert_eq!(find(tool.name).map(|found| found.package), Some(tool.package));
            for package in tool.system_packages.replace('#', "3").split_whitespace() {
                assert_eq!(
                    tool_for_system_package(package).map(|(name, _)| name),
                    Some(tool.name),
                    "{package}"
                );
            }
        }
    }
}
