//! What is refused at start, and what is hidden.

use std::fs;

use super::*;

fn env(pairs: &[(&str, &str)]) -> Env {
    Env::new(pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())))
}

#[test]
fn what_would_cross_a_boundary_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    let at = |name: &str| dir.path().join(name).display().to_string();
    for folder in ["var/data", "kube"] {
        fs::create_dir_all(at(folder)).unwrap();
    }
    let server =
        |variable| format!(r#"{{"mcpServers": {{"a": {{"command": "a", "args": ["${{{variable}}}"]}}}}}}"#);
    for (name, text) in
        [("own", server("GITHUB_TOKEN")), ("admin", server("ADMIN")), ("var/data/token", "".into())]
    {
        fs::write(at(name), text).unwrap();
    }
    fs::write(at("kube/admin"), "").unwrap();
    fs::write(at("key"), "hunter22").unwrap();
    fs::write(at("broken"), r#"{"mcpServers": {"a": {"args": "hunter22"}}}"#).unwrap();
    std::os::unix::fs::symlink(at("kube/admin"), at("link")).unwrap();
    let (data, admin) = (at("var/data"), at("kube/admin"));
    for (name, value, fault) in [
        (RUN_ENV, "GITHUB_TOKEN".into(), "Pitcrew's own"),
        (RUN_ENV, "DB=DATABASE_URL".into(), "Pitcrew's own"),
        (REMEDIATION_ENV, "A=PITCREW_TOKEN".into(), "Pitcrew's own"),
        (RUN_ENV, "OTHER=ADMIN".into(), "ADMIN is in both"),
        (RUN_ENV, "A, B=hunter22!".into(), "entry 2 of"),
        ("PITCREW_RUN_FILES", at("var"), "holds Pitcrew's data folder"),
        ("PITCREW_RUN_FILES", at("var/data/token"), "in Pitcrew's data folder"),
        ("PITCREW_RUN_FILES", ".".into(), "holds Pitcrew's .env"),
        ("PITCREW_RUN_FILES", at("kube"), "KUBECONFIG names"),
        ("PITCREW_RUN_FILES", at("link"), "KUBECONFIG names"),
        ("PITCREW_RUN_FILES", at("key"), "secret"),
        ("PITCREW_RUN_FILES", at("absent"), "No such file"),
        ("PITCREW_RUN_HOSTS", "*".into(), "by name or address"),
        ("PITCREW_RUN_HOSTS", "localhost".into(), "1024 or above"),
        ("PITCREW_RUN_FORWARDS", "5432=db.example.com".into(), "such as 5432="),
        ("PITCREW_RUN_FORWARDS", "5432=a.example.com:1,5432=b.example.com:1".into(), "the port 5432"),
        ("PITCREW_MCP_CONFIG", at("own"), "Pitcrew's own"),
        ("PITCREW_MCP_CONFIG", at("admin"), "for remediations only"),
        ("PITCREW_MCP_CONFIG", at("broken"), "at line 1"),
        ("PITCREW_MCP_TOOLS", "mcp__absent__*".into(), "mcp__absent__* is not"),
    ] {
        let env = env(&[
            ("PITCREW_DATA_DIR", &data),
            (REMEDIATION_ENV, "KUBECONFIG=ADMIN"),
            ("ADMIN", &admin),
            ("GITLAB_TOKEN_FILE", &at("key")),
            (name, &value),
        ]);
        AccessConfig::read(&env);
        let said = env.check().expect_err(&value).to_string();
        assert!(said.contains(fault) && !said.contains("hunter22"), "{value}: {said}");
    }
}

#[test]
fn secrets_are_hidden_and_plain_values_are_not() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let servers = r#"{"mcpServers": {
        "a": {"command": "a", "args": ["--api-key", "apricot", "--zone=eu-west-1"], "env": {"X": "${A_TOKEN}"}},
        "b": {"url": "https://example.com/?token=blueberry", "headers": {"Authorization": "Bearer coconut"}}}}"#;
    fs::write(&file, format!("\u{feff}{}", servers.replace('\n', "\r\n"))).unwrap();
    let env = env(&[
        ("PITCREW_MCP_CONFIG", file.path().to_str().unwrap()),
        (RUN_ENV, "PGPASSWORD=READER,\r\n AWS_REGION, DB, EMPTY, TOKEN_FILE"),
        (REMEDIATION_ENV, "X=ADMIN_SECRET"),
        ("A_TOKEN", "damson"),
        ("READER", "elderberry"),
        ("DB", "postgres://reader:goose%20berry@db.example.com/shop"),
        ("ADMIN_SECRET", "huckleberry"),
        ("AWS_REGION", "eu-west-1"),
        ("TOKEN_FILE", "/run/given"),
        ("EMPTY", " "),
    ]);
    let config = AccessConfig::read(&env);
    env.check().unwrap();
    assert_eq!(config.run.missing, ["EMPTY"]);
    assert_eq!(config.remediation_environment, [("X".to_owned(), "huckleberry".to_owned())]);
    let shown = |text: &str| String::from(env.redactor().redact(text));
    for secret in ["apricot", "blueberry", "coconut", "damson", "elderberry", "goose berry", "huckleberry"] {
        assert_eq!(shown(secret), pitcrew_logs::MARKER);
    }
    assert_eq!(shown("eu-west-1 /run/given db.example.com"), "eu-west-1 /run/given db.example.com");
}
