//! The requests of curl and wget that have a writing method or a body.

use super::arguments::value_of;
use crate::text::among;

/// The short options of curl that take a value.
const VALUED: &str = "AbcCdDeEFHKmoPQrtTuUwxXyYz";

pub fn writes(method: &str) -> bool {
    !among(&method.to_ascii_uppercase(), "GET HEAD OPTIONS")
}

pub fn change(program: &str, args: &[&str]) -> Option<String> {
    match program {
        "curl" => curl(args),
        "wget" => value_of(args, "--method")
            .filter(|method| writes(method))
            .map(|method| format!("--method {method}"))
            .or_else(|| {
                let body =
                    args.iter().find(|arg| arg.starts_with("--post-") || arg.starts_with("--body-"))?;
                body.split('=').next().map(str::to_owned)
            }),
        _ => None,
    }
}

fn curl(args: &[&str]) -> Option<String> {
    let (mut data, mut is_get) = (None, false);
    let mut args = args.iter().copied();
    while let Some(arg) = args.next() {
        let (option, value) = if arg.starts_with("--") {
            let (option, value) = arg.split_once('=').unwrap_or((arg, ""));
            (option.to_owned(), value)
        } else if let Some(letters) = arg.strip_prefix('-') {
            let (switches, rest) =
                letters.split_at(letters.find(|c| VALUED.contains(c)).unwrap_or(letters.len()));
            is_get |= switches.contains('G');
            let Some((letter, value)) = rest.split_at_checked(1) else { continue };
            (format!("-{letter}"), if value.is_empty() { args.next().unwrap_or_default() } else { value })
        } else {
            continue;
        };
        match option.as_str() {
            "--get" => is_get = true,
            "-X" | "--request" => {
                let method = if value.is_empty() { args.next().unwrap_or_default() } else { value };
                if writes(method) {
                    return Some(format!("{option} {method}"));
                }
            }
            "-F" | "--form" | "--form-string" | "-T" | "--upload-file" => return Some(option),
            name if among(name, "-d --json") || name.starts_with("--data") => data = Some(option),
            _ => {}
        }
    }
    // With -G the data goes into the query string.
    data.filter(|_| !is_get)
}
