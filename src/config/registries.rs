//! What a repository's jobs get in place of CI's secrets: credentials that stay outside the sandbox, and harmless values.

use std::collections::BTreeMap;

use pitcrew_fix::Registry;
use pitcrew_policy::is_variable_name;
use pitcrew_sandbox::Credential;

use super::{Env, entries};

pub(super) const REGISTRIES: &str = "PITCREW_REGISTRIES";

pub(super) fn read(env: &Env) -> Vec<Registry> {
    let Some(list) = env.get(REGISTRIES) else { return Vec::new() };
    let read = entries::each(list, "https://npm.example.com/=NPM_READ_TOKEN acme/web-*", |entry| {
        registry(env, entry)
    });
    // The setting is not repeated, since it may hold a credential by mistake.
    read.map_err(|expected| env.complain(format!("{REGISTRIES} should be {expected}"))).unwrap_or_default()
}

fn registry(env: &Env, entry: &str) -> Result<Registry, String> {
    let (address, variable, repos) = entries::limited(entry)?;
    if address.matches("://").count() > 1 {
        return Err(entries::JOINED.into());
    }
    let url = address.parse().map_err(|_| "does not start with an address")?;
    let value = env
        .system(variable)
        .ok_or("does not name a variable that is set. The credential goes in that variable")?;
    Ok(Registry { credential: Credential::new(&url, value)?, repos })
}

/// Lists every form of the credentials, whether or not their entries are sound.
pub(super) fn secrets(env: &Env) -> Vec<String> {
    let entries = env.system(REGISTRIES).unwrap_or_default().split([';', '\n']);
    let of_entry = |entry: &str| match registry(env, entry) {
        Ok(registry) => registry.credential.secrets().to_vec(),
        Err(_) => entries::limited(entry)
            .ok()
            .and_then(|(_, variable, _)| env.system(variable))
            .map(String::from)
            .into_iter()
            .collect(),
    };
    entries.flat_map(of_entry).collect()
}

pub fn job_secrets(env: &Env) -> BTreeMap<String, String> {
    let is_entry = |text: &str| {
        text.split_once('=')
            .is_some_and(|(name, _)| is_variable_name(name.trim()) && name == name.to_uppercase())
    };
    let pair = |entry: &str| match entry.split_once('=') {
        Some((_, value)) if value.split(',').skip(1).any(is_entry) => Err(entries::JOINED.to_owned()),
        Some((name, value)) if is_variable_name(name.trim()) => {
            Ok((name.trim().to_uppercase(), value.trim().to_owned()))
        }
        _ => Err("does not start with a variable's name and `=`".to_owned()),
    };
    env.read("PITCREW_JOB_SECRETS", |list| entries::each(list, "NPM_TOKEN=unused", pair))
        .unwrap_or_default()
        .into_iter()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_hidden_and_a_faulty_entry_is_named_without_its_text() {
        let env = |list: &str| {
            Env::new([(REGISTRIES.into(), list.into()), ("READER".into(), "ci:long-password".into())])
        };
        let sound =
            env("https://a.example.com/=READER;\r\n https://b.example.com/x = READER acme/*, other/shop ;");
        assert_eq!(
            read(&sound).iter().map(|it| it.repos.as_ref().map(ToString::to_string)).collect::<Vec<_>>(),
            [None, Some("acme/*,other/shop".into())]
        );
        assert_eq!(&*sound.redactor().redact("long-password"), "[REDACTED]");
        for (list, fault) in [
            ("https://a.example.com=npm_pasted0123456789", "entry 1 does not name a variable"),
            ("https://a.example.com=READER; a.example.com=READER", "entry 2 does not start with an address"),
            ("https://ci:pasted@a.example.com=READER", "has no plain address"),
            ("https://a.example.com=READER shop", "should end with"),
            ("https://a.example.com/=READER, https://b.example.com/=READER", "Put a semicolon"),
        ] {
            let env = env(list);
            assert!(read(&env).is_empty());
            let said = env.check().unwrap_err().to_string();
            assert!(said.contains(fault) && !said.contains("pasted"), "{said}");
        }
    }

    #[test]
    fn a_comma_may_be_in_a_jobs_secret_but_not_between_two() {
        let env = |list: &str| Env::new([("PITCREW_JOB_SECRETS".into(), list.into())]);
        assert_eq!(
            job_secrets(&env("DSN=host=a,port=1; B=x,y")).values().collect::<Vec<_>>(),
            ["x,y", "host=a,port=1"]
        );
        let joined = env("A=1, B=2");
        assert!(job_secrets(&joined).is_empty());
        assert!(joined.check().unwrap_err().to_string().contains("Put a semicolon"));
    }
}
