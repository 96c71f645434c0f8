//! Reading a `.mcp.json`.

use std::{collections::BTreeMap, fs::File, io::Read, path::Path};

use serde::Deserialize;
use url::Url;

const MAX_BYTES: u64 = 256 * 1024;

/// What a `${NAME}` stands for.
pub enum Variable<'a> {
    Set(&'a str),
    Unset,
    /// A variable that may not be used, with what it is, such as "one of Pitcrew's own secrets".
    Withheld(&'static str),
}

#[derive(Clone)]
pub(super) enum Address {
    Stdio { command: String, args: Vec<String>, env: BTreeMap<String, String> },
    Http { url: Url, headers: BTreeMap<String, String> },
}

#[derive(Default)]
pub struct McpFile {
    /// One that cannot be used here has the reason: a replica that runs nothing need not have its token.
    pub(super) servers: Vec<(String, Result<Address, String>)>,
    /// Every variable, header, argument and address with its name, for finding the secrets among them.
    pub values: Vec<(String, String)>,
}

#[derive(Deserialize)]
struct Written {
    #[serde(rename = "mcpServers")]
    servers: BTreeMap<String, Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    r#type: Option<String>,
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
}

impl McpFile {
    /// The error holds none of the file's values.
    pub fn read<'a>(path: &Path, variable: impl Fn(&str) -> Variable<'a>) -> Result<Self, String> {
        let mut text = String::new();
        let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_string(&mut text));
        let unread = |error: std::io::Error| match error.kind() {
            std::io::ErrorKind::InvalidData => "it is not UTF-8. Save it as UTF-8".to_owned(),
            _ => error.to_string(),
        };
        if read.map_err(unread)? as u64 > MAX_BYTES {
            return Err("it is over 256 KiB".into());
        }
        let written: Written =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
                let shape = r#"{"mcpServers": {"NAME": {"command", "args", "env"} or {"url", "headers"}}}"#;
                format!(
                    "at line {}, column {}, it is not JSON of the shape {shape}",
                    error.line(),
                    error.column()
                )
            })?;
        let mut file = Self::default();
        for (name, mut entry) in written.servers {
            // Otherwise a tool's name would not tell whose it is.
            if !(1..=32).contains(&name.len())
                || !name.chars().all(is_plain)
                || format!("{name}_").contains("__")
            {
                return Err(format!(
                    "the server {name:.80?} needs a name of up to 32 letters, digits, - and single _"
                ));
            }
            let mut unset = None;
            let texts = entry.command.iter_mut().chain(&mut entry.url).chain(&mut entry.args);
            for text in texts.chain(entry.env.values_mut()).chain(entry.headers.values_mut()) {
                *text = expand(text, |name, default| match variable(name) {
                    Variable::Set(value) => {
                        file.values.push((name.into(), value.into()));
                        Ok(value.into())
                    }
                    Variable::Unset if default.is_none() => {
                        Ok(unset.insert(format!("{name:.80} is not set")).clone())
                    }
                    Variable::Unset => Ok(default.unwrap_or_default().into()),
                    Variable::Withheld(what) => Err(format!("it uses {name}, which is {what}")),
                })?;
            }
            if unset.is_none() {
                file.values.extend(entry.values());
            }
            file.servers.push((name, unset.map_or_else(|| entry.address(), Err)));
        }
        Ok(file)
    }
}

impl Entry {
    fn values(&self) -> Vec<(String, String)> {
        let mut values: Vec<_> = self.env.clone().into_iter().chain(self.headers.clone()).collect();
        values.extend(self.url.clone().map(|url| ("url".into(), url)));
        let mut flag = "";
        for argument in &self.args {
            let own = argument.split_once('=').filter(|(name, _)| !name.contains(':'));
            let (name, value) = own.unwrap_or((flag, argument));
            values.push((name.into(), value.into()));
            flag = if argument.starts_with('-') && own.is_none() { argument } else { "" };
        }
        values
    }

    fn address(self) -> Result<Address, String> {
        match (self.r#type.as_deref(), self.command, self.url) {
            (None | Some("stdio"), Some(command), None) => {
                Ok(Address::Stdio { command, args: self.args, env: self.env })
            }
            (None | Some("http" | "streamable-http"), None, Some(url)) => {
                let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
                Ok(Address::Http {
                    url: url.ok_or("its url is no http:// or https:// address")?,
                    headers: self.headers,
                })
            }
            _ => Err("it needs the type stdio and a command, or the type http and a url".into()),
        }
    }
}

/// Replaces each `${NAME}` and `${NAME:-default}`. What is put in is not looked at again.
fn expand(
    mut text: &str,
    mut value: impl FnMut(&str, Option<&str>) -> Result<String, String>,
) -> Result<String, String> {
    let mut done = String::new();
    while let Some((before, (inner, after))) =
        text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    {
        let (name, default) = inner.split_once(":-").map_or((inner, None), |(name, it)| (name, Some(it)));
        done = done + before + &value(name, default)?;
        text = after;
    }
    Ok(done + text)
}

pub(super) fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_value_is_put_in_as_it_is(before in "[a}é:-]{0,6}", value in "[${}Aé:-]{0,12}", after in "[a${é]{0,6}") {
            let look_up = |name: &str, default: Option<&str>| match name {
                "A" => Ok(value.clone()),
                _ => default.map(String::from).ok_or(name.to_owned()),
            };
            let expanded = expand(&format!("{before}${{A}}${{B:-b}}{after}"), look_up);
            prop_assert_eq!(expanded, Ok(format!("{before}{value}b{after}")));
        }
    }
}
