//! Which image a policy gets.

use crate::Containers;

/// Chooses the image for what a policy wants. The error is the cause and the cure.
pub(crate) fn choose<'a>(settings: &'a Containers, wanted: Option<&'a str>) -> Result<&'a str, String> {
    let default = settings.default_image.as_deref();
    let name = wanted.or(default).ok_or(
        "commands run in containers here, and no image is named. Set sandboxImage in the policy, or have the \
         operator set PITCREW_SANDBOX_IMAGE",
    )?;
    if !is_valid(name) {
        return Err(format!(
            "{name:.80?} is no image name. Give sandboxImage one such as registry.example.com/team/build:1.2"
        ));
    }
    let covers =
        |entry: &String| entry.strip_suffix('*').map_or(entry == name, |start| name.starts_with(start));
    match &settings.allowed_images {
        Some(allowed) if Some(name) != default && !allowed.iter().any(covers) => Err(format!(
            "the image {name} is not allowed here. Set sandboxImage to one of {}, or have the operator add it \
             to PITCREW_SANDBOX_IMAGES",
            allowed.join(", ")
        )),
        _ => Ok(name),
    }
}

/// Whether a name has the form `[host[:port]/]path[:tag][@algorithm:digest]`, and so is no option, file or
/// `..`.
fn is_valid(name: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
    };
    let is_pair = |text: &str| text.splitn(2, ':').all(is_word);
    let (rest, digest) = name.split_once('@').map_or((name, None), |(rest, digest)| (rest, Some(digest)));
    let parts: Vec<_> = rest.split('/').collect();
    let last = parts.len() - 1;
    let fits = |(n, part): (usize, &&str)| match part.split_once(':') {
        Some((host, port)) if n == 0 && n < last => is_word(host) && port.parse::<u16>().is_ok(),
        Some(_) => n == last && is_pair(part),
        None => is_word(part),
    };
    name.len() <= 512
        && parts.iter().enumerate().all(fits)
        && digest.is_none_or(|it| it.contains(':') && is_pair(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_never_an_option_or_a_file() {
        for name in ["node", "node:22-slim", "example.com:5000/a/b:1.2", "a@sha256:0123abcd"] {
            assert!(is_valid(name), "{name}");
        }
        for name in
            ["", "--privileged", "a b", "dir:/etc", "oci:x/y", "a/../b", "/a", "a:", "a:b:c", "a@b", "é"]
        {
            assert!(!is_valid(name), "{name}");
        }
    }

    #[test]
    fn the_operators_list_caps_all_but_the_default() {
        let settings = Containers {
            default_image: Some("base".into()),
            allowed_images: Some(vec!["node:22".into(), "example.com/team/*".into()]),
            ..Containers::default()
        };
        assert_eq!(choose(&settings, None), Ok("base"));
        for name in ["base", "node:22", "example.com/team/go:1"] {
            assert_eq!(choose(&settings, Some(name)), Ok(name));
        }
        for name in ["node:222", "example.com/teams/go"] {
            assert!(choose(&settings, Some(name)).unwrap_err().contains("PITCREW_SANDBOX_IMAGES"));
        }
        assert!(choose(&Containers::default(), None).unwrap_err().contains("sandboxImage"));
    }
}
