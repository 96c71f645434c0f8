//! Tells from a container image's name which toolchain or service stands in for it.

use std::sync::LazyLock;

use regex::Regex;

use crate::{ServiceKind, ToolRequest};

/// Each image's last path segments, and the tool whose version its tag starts with.
const TOOLCHAIN_IMAGES: &[(&str, &str)] = &[
    ("python", "python"),
    ("node", "node"),
    ("golang", "go"),
    ("go", "go"),
    ("rust", "rust"),
    ("ruby", "ruby"),
    ("openjdk", "java"),
    ("eclipse-temurin", "java"),
    ("amazoncorretto", "java"),
    ("ibm-semeru-runtimes", "java"),
    ("sapmachine", "java"),
    ("maven", "maven"),
    ("gradle", "gradle"),
    ("oven/bun", "bun"),
    ("denoland/deno", "deno"),
    ("astral-sh/uv", "uv"),
    ("astral/uv", "uv"),
];

const SERVICE_IMAGES: &[(&str, ServiceKind)] = &[
    ("postgres", ServiceKind::Postgres),
    ("postgresql", ServiceKind::Postgres),
    ("postgis", ServiceKind::Postgres),
    ("redis", ServiceKind::Redis),
    ("valkey", ServiceKind::Redis),
    ("mysql", ServiceKind::Mysql),
    ("mariadb", ServiceKind::Mysql),
    ("memcached", ServiceKind::Memcached),
    ("mongo", ServiceKind::Mongodb),
];

/// The Python or the JDK that a tag names after its own version, as in `3.9-eclipse-temurin-17`.
static BUNDLED_VERSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?:python|jdk|jre|temurin|corretto|semeru|sapmachine|graalvm|community|ibmjava)-?(\d+(?:\.\d+)?)",
    )
    .expect("a valid pattern")
});

static NAMED_TOOL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|[/:_-])(python|node|golang|rust|ruby)[:-]?(\d+(?:\.\d+)*)").expect("a valid pattern")
});

/// An image's name without its tag and digest, and its tag, which may be empty.
pub(crate) fn split(image: &str) -> (&str, &str) {
    let image = image.trim().split('@').next().unwrap_or_default();
    // A colon before a slash belongs to the registry's port.
    image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((image, ""))
}

/// The toolchains of a language's official image. Any other image has none.
///
/// A runtime comes after the tool that runs on it, so that it ends up first on `PATH`.
pub(crate) fn tools(image: &str) -> Vec<ToolRequest> {
    let (name, tag) = split(image);
    let Some(tool) = look_up(TOOLCHAIN_IMAGES, name) else { return Vec::new() };
    let request = |tool: &str, version| ToolRequest { tool: tool.to_owned(), version };
    let bundled = BUNDLED_VERSION.captures(tag).map(|found| found[1].to_owned());
    let version = match tool {
        "rust" if tag.starts_with("nightly") => Some("nightly".to_owned()),
        "node" if tag.starts_with("lts") => Some("lts/*".to_owned()),
        "deno" => tag.split('-').find_map(leading_version),
        "java" => leading_version(tag.trim_start_matches("open-")),
        _ => leading_version(tag),
    };
    match tool {
        "maven" | "gradle" => vec![request(tool, version), request("java", bundled)],
        "uv" if bundled.is_some() => vec![request("python", bundled), request(tool, version)],
        // Node's image comes with Yarn 1.
        "node" => vec![request("yarn", Some("1".to_owned())), request(tool, version)],
        _ => vec![request(tool, version)],
    }
}

/// The toolchains that a project's own image names with their versions, as `ci:ruby-3.3-node-22` does.
pub(crate) fn tools_named_in(image: &str) -> Vec<ToolRequest> {
    let mut requests: Vec<ToolRequest> = Vec::new();
    for (_, [name, version]) in NAMED_TOOL.captures_iter(image).map(|found| found.extract()) {
        let tool = look_up(TOOLCHAIN_IMAGES, name).unwrap_or(name);
        if requests.iter().all(|request| request.tool != tool) {
            requests.push(ToolRequest { tool: tool.to_owned(), version: Some(version.to_owned()) });
        }
    }
    requests
}

/// The service that an image runs, and the version in its tag.
pub(crate) fn service(image: &str) -> Option<(ServiceKind, Option<String>)> {
    let (name, tag) = split(image);
    Some((look_up(SERVICE_IMAGES, name)?, leading_version(tag)))
}

/// The port on which a service's image listens.
pub(crate) fn default_port(kind: ServiceKind) -> u16 {
    match kind {
        ServiceKind::Postgres => 5432,
        ServiceKind::Redis => 6379,
        ServiceKind::Mysql => 3306,
        ServiceKind::Memcached => 11211,
        ServiceKind::Mongodb => 27017,
    }
}

fn look_up<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    let name = format!("/{}", name.to_ascii_lowercase());
    table.iter().find(|(known, _)| name.ends_with(&format!("/{known}"))).map(|&(_, found)| found)
}

fn leading_version(tag: &str) -> Option<String> {
    let version = tag.split(|c: char| !c.is_ascii_digit() && c != '.').next()?.trim_matches('.');
    (!version.is_empty()).then(|| version.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_official_image_becomes_its_toolchains() {
        for (image, expected) in [
            ("python:3.12-slim-bookworm", "python 3.12"),
            ("registry.example.com:5000/library/golang", "go -"),
            ("rust:1.80.1@sha256:abc", "rust 1.80.1"),
            ("rustlang/rust:nightly-slim", "rust nightly"),
            ("node:lts-alpine3.20", "yarn 1, node lts/*"),
            ("ruby:alpine3.20", "ruby -"),
            ("eclipse-temurin:8u402-b06-jdk", "java 8"),
            ("maven:3.9-eclipse-temurin-17", "maven 3.9, java 17"),
            ("gradle:jdk21", "gradle -, java 21"),
            ("denoland/deno:alpine-2.1.4", "deno 2.1.4"),
            ("example.com/astral-sh/uv:0.5-python3.12-bookworm", "python 3.12, uv 0.5"),
            ("example.com/acme/mypython:3", ""),
        ] {
            let shown =
                |tool: ToolRequest| format!("{} {}", tool.tool, tool.version.as_deref().unwrap_or("-"));
            assert_eq!(
                tools(image).into_iter().map(shown).collect::<Vec<_>>().join(", "),
                expected,
                "{image}"
            );
        }
    }

    #[test]
    fn a_database_image_becomes_a_service() {
        assert_eq!(service("postgis/postgis:16-3.4"), Some((ServiceKind::Postgres, Some("16".into()))));
        assert_eq!(service("valkey/valkey:alpine"), Some((ServiceKind::Redis, None)));
        assert_eq!(service("rabbitmq:4"), None);
    }
}
