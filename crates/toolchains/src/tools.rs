//! Lists the tools that can be provided.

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
    ..Tool::new("python", "python", &["python", "python3", "pip", "pip3"])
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
        ..Tool::new("node", "nodejs", &["node", "npm", "npx", "corepack"])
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
        ..Tool::new("go", "go-nocgo", &["go", "gofmt"])
    },
    Tool::new("golangci-lint", "golangci-lint", &["golangci-lint"]),
    Tool {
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
        ..Tool::new("java", "openjdk", &["java", "javac", "jar", "javadoc", "keytool"])
    },
    Tool { without: &["openjdk"], ..Tool::new("maven", "maven", &["mvn"]) },
    Tool { without: &["openjdk"], ..Tool::new("gradle", "gradle", &["gradle"]) },
    Tool {
        without: &["gcc_", "gxx_", "binutils_", "sysroot_"],
        setup: include_str!("scripts/ruby-setup.sh"),
        path: &["{own}/bin", "{commands}"],
        variables: &[("GEM_HOME", "{own}"), ("GEMRC", "{own}/gemrc")],
        ..Tool::new("ruby", "ruby", &["ruby", "gem", "bundle", "bundler", "rake"])
    },
    Tool {
        service: Some(include_str!("scripts/postgres-service.sh")),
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
        ..Tool::new("redis", "redis-server", &["redis-server", "redis-cli"])
    },
    Tool::new("cmake", "cmake", &["cmake", "ctest", "cpack"]),
    Tool::new("ninja", "ninja", &["ninja"]),
    Tool::new("make", "make", &["make"]),
    Tool::new("jq", "jq", &["jq"]),
    Tool::new("yq", "go-yq", &["yq"]),
    Tool::new("just", "just", &["just"]),
    Tool::new("task", "go-task", &["task"]),
    Tool::new("shellcheck", "shellcheck", &["shellcheck"]),
    Tool::new("shfmt", "go-shfmt", &["shfmt"]),
    Tool::new("actionlint", "actionlint", &["actionlint"]),
    Tool::new("typos", "typos", &["typos"]),
    Tool::new("git-lfs", "git-lfs", &["git-lfs"]),
    Tool { numbering: Numbering::Protoc, ..Tool::new("protoc", "libprotobuf", &["protoc"]) },
    Tool::new("buf", "buf", &["buf"]),
    Tool::new("pandoc", "pandoc", &["pandoc"]),
    Tool::new("sqlite", "sqlite", &["sqlite3"]),
    Tool::new("zip", "zip", &["zip"]),
    Tool::new("unzip", "unzip", &["unzip"]),
];

/// Finds a tool by its name, or by its package's.
pub(crate) fn find(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| tool.name == name || tool.package == name)
}

/// Names the tool that brings a program: `rust` for `cargo`.
pub fn tool_for_command(program: &str) -> Option<&'static str> {
    TOOLS.iter().find(|tool| tool.commands.contains(&program)).map(|tool| tool.name)
}

/// Says whether `version` is one that `wanted` names.
///
/// Words such as `stable` name every release, since only a channel knows which is the newest.
pub fn satisfies(tool: &str, wanted: &str, version: &str) -> bool {
    let numbering = find(tool).map_or(Numbering::Plain, |tool| tool.numbering);
    let both = Wanted::parse(numbering, wanted).zip(numbering.release(version));
    both.is_some_and(|(wanted, release)| wanted.accepts(&release))
}
