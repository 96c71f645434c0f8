//! Where on the forge a submodule's URL points.

use url::Url;

const MAX_URL_BYTES: usize = 1024;

/// The address, in the form of `parent`'s, of the repository that `written` names in its `.gitmodules`.
/// `None` if that is not a repository on the same host.
pub(super) fn resolve(parent: &str, written: &str) -> Option<String> {
    if written.len() > MAX_URL_BYTES {
        return None;
    }
    let mut forge = Url::parse(&format!("{}/", parent.trim_end_matches('/'))).ok()?;
    let named = if written.starts_with("./") || written.starts_with("../") {
        forge.join(written).ok()?
    } else if written.contains("://") {
        Url::parse(written).ok()?
    } else {
        let (host, path) = written.split_once(':')?;
        Url::parse(&format!("ssh://{host}/{}", path.trim_start_matches('/'))).ok()?
    };
    let is_same_server = match named.scheme() {
        "http" | "https" => named.port() == forge.port(),
        "ssh" | "git+ssh" | "git" => true,
        _ => false,
    };
    let path = named.path().trim_end_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path).strip_prefix('/')?;
    let is_plain = |part: &str| {
        !matches!(part, "" | "." | "..")
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
    };
    let is_repository =
        path.split('/').all(is_plain) && named.query().is_none() && named.fragment().is_none();
    if !(is_same_server && is_repository && named.host_str()?.eq_ignore_ascii_case(forge.host_str()?)) {
        return None;
    }
    forge.set_path(&format!("/{path}.git"));
    Some(forge.into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const PARENT: &str = "https://example.com/acme/shop.git";

    #[test]
    fn every_way_to_name_a_repository_of_the_forge_gives_one_address() {
        for written in [
            "../lib",
            "../../acme/lib.git/",
            "https://user:word@EXAMPLE.com:443/acme/lib",
            "http://example.com/acme/lib.git",
            "git://example.com/acme/lib.git",
            "ssh://git@example.com:2222/acme/lib.git",
            "git@example.com:acme/lib.git",
            "example.com:/acme/lib",
        ] {
            assert_eq!(
                resolve(PARENT, written).as_deref(),
                Some("https://example.com/acme/lib.git"),
                "{written}"
            );
        }
    }

    #[test]
    fn nothing_else_gives_any() {
        for written in [
            "",
            "/srv/lib",
            "file://example.com/acme/lib",
            "ext::sh -c true",
            "--upload-pack=true",
            "https://example.com:8443/acme/lib",
            "https://example.com@example.org/acme/lib",
            "https://example.com.example.org/acme/lib",
            "git@example.org:acme/lib.git",
            "https://example.com/api/v4/projects?x=",
            "../%2e%2e%2flib",
            "../..",
        ] {
            assert_eq!(resolve(PARENT, written), None, "{written}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_text_leads_off_the_forge(
            written in r"(\.\./|https://|ssh://|git@)(example\.com|example\.org|\.\.|[/:@\\?#%a\n]){0,8}",
        ) {
            if let Some(url) = resolve(PARENT, &written) {
                prop_assert!(url.starts_with("https://example.com/") && !url.contains(['?', '#', '@', '%', '\n']));
            }
        }
    }
}
