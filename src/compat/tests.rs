//! Settings that are given under Hootline's and hookprobe's names.

use crate::config::{Config, Env, ModelConfig};

fn env(pairs: &[(&str, &str)]) -> Env {
    Env::new(pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())))
}

#[test]
fn another_name_counts_where_our_own_is_unset() {
    let name = |pairs: &[_]| ModelConfig::read(&env(pairs)).settings.map(|settings| settings.name);
    let key = ("ANTHROPIC_API_KEY", "key");
    assert_eq!(name(&[]), None);
    assert_eq!(name(&[key, ("HOOTLINE_MODEL", "anthropic/claude-opus-4.6")]).unwrap(), "claude-opus-4-6");
    assert_eq!(name(&[key, ("HOOTLINE_MODEL", "old"), ("PITCREW_MODEL", "new")]).unwrap(), "new");
    assert_eq!(name(&[key, ("HOOKPROBE_MODEL", "for-runs")]).unwrap(), "claude-sonnet-5-5");
    assert_eq!(Config::read(&env(&[("HOOKPROBE_PORT", "8088")])).receiver.port, 8088);
}

#[test]
fn a_fault_names_the_variable_that_was_set() {
    let env = env(&[("HOOTLINE_MODEL_PROVIDER", "claude"), ("HOOTLINE_MODEL_API_KEY_FILE", "/no/such/file")]);
    Config::read(&env);
    let faults = env.check().unwrap_err().to_string();
    assert!(faults.contains("HOOTLINE_MODEL_PROVIDER is"), "{faults}");
    assert!(faults.contains("HOOTLINE_MODEL_API_KEY_FILE names a file that cannot be read"), "{faults}");
}

#[test]
fn a_secret_under_another_name_comes_from_its_file_and_is_redacted() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "old-name-value\n").unwrap();
    let env = env(&[("HOOKPROBE_TOKEN_FILE", file.path().to_str().unwrap())]);
    assert_eq!(env.get("PITCREW_TOKEN"), Some("old-name-value"));
    assert_eq!(String::from(env.redactor().redact("old-name-value")), "[REDACTED]");
}
