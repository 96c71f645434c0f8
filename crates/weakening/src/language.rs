//! What a path says about a file: its language, and whether a test runner collects it.

/// A language whose tests can be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Rust,
    /// JavaScript or TypeScript.
    JavaScript,
    Python,
    Go,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "rs" => Some(Self::Rust),
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Some(Self::JavaScript),
            "py" | "pyi" => Some(Self::Python),
            "go" => Some(Self::Go),
            _ => None,
        }
    }

    /// Whether the usual runners look for tests in this file, by their defaults.
    pub fn collects(self, path: &str) -> bool {
        let name = file_name(path);
        match self {
            Self::Rust => true,
            Self::JavaScript => is_named_as_test(path) || is_in_test_folder(path),
            Self::Python => name.starts_with("test") || name.ends_with("_test.py"),
            Self::Go => {
                name.ends_with("_test.go")
                    && !path.split('/').any(|part| part == "testdata" || part.starts_with(['_', '.']))
            }
        }
    }

    /// What in a collected file's name keeps some runners or platforms from it.
    pub fn restriction(self, path: &str) -> Option<&str> {
        const PLATFORMS: [&str; 16] = [
            "windows", "darwin", "freebsd", "openbsd", "netbsd", "solaris", "plan9", "aix", "android", "ios",
            "js", "wasm", "386", "arm", "arm64", "s390x",
        ];
        match self {
            Self::JavaScript if !is_named_as_test(path) && !path.contains("__tests__/") => Some("no suffix"),
            Self::Go => {
                let suffix = file_name(path).strip_suffix("_test.go")?.rsplit_once('_')?.1;
                PLATFORMS.contains(&suffix).then_some(suffix)
            }
            _ => None,
        }
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn is_named_as_test(path: &str) -> bool {
    let Some((stem, _)) = file_name(path).rsplit_once('.') else { return false };
    let mut words = stem.split(['.', '_', '-']);
    matches!(words.next(), Some("test" | "tests"))
        || matches!(words.next_back(), Some("test" | "tests" | "spec" | "cy"))
}

pub fn is_in_test_folder(path: &str) -> bool {
    path.rsplit('/').skip(1).any(|folder| matches!(folder, "test" | "tests" | "__tests__" | "spec" | "e2e"))
}

/// Says whether a file is a test, or belongs to one, by its path alone.
pub fn is_test_file(path: &str) -> bool {
    is_named_as_test(path) || is_in_test_folder(path)
}

/// The name by which a `mod` line must declare a Rust file. Cargo finds the others by itself.
pub fn rust_module(path: &str) -> Option<&str> {
    let mut parts = path.strip_suffix(".rs")?.rsplit('/');
    match (parts.next()?, parts.next()) {
        ("lib" | "main", _) | (_, Some("tests" | "bin" | "benches" | "examples"))
            if !path.ends_with("/mod.rs") =>
        {
            None
        }
        ("mod", folder) => folder,
        (stem, _) => Some(stem),
    }
}
