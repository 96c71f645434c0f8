//! Reads which system packages a script installs.

use crate::shell;

/// The file in the home to which a step adds each call of a package manager, as a script for [`installed_by`].
pub const CALLS_FILE: &str = ".package-manager-calls";
/// The programs that manage system packages. In a replay they only note how they were called.
pub(crate) const MANAGERS: &[&str] =
    &["apt-get", "apt", "apk", "dnf", "microdnf", "yum", "zypper", "pacman", "add-apt-repository", "apt-key"];
const OPTIONS_WITH_VALUES: &[&str] =
    &["-o", "-c", "-t", "-X", "--option", "--target-release", "--virtual", "--repository"];

/// The names of the packages that a script installs, as far as it takes no shell to work them out.
pub fn installed_by(script: &str) -> Vec<String> {
    shell::commands(script).iter().flat_map(|words| installed_by_command(words)).collect()
}

fn installed_by_command(words: &[String]) -> Vec<String> {
    let is_prefix = |word: &&String| {
        ["sudo", "env"].contains(&word.as_str()) || word.starts_with('-') || word.contains('=')
    };
    let mut words = words.iter().skip_while(is_prefix).map(String::as_str);
    if !words.next().is_some_and(|program| MANAGERS.contains(&program)) {
        return Vec::new();
    }
    // A package may be followed by a version, a release or a processor.
    let without_suffix = |word| match word {
        _ if str::starts_with(word, '-') => word,
        _ => word.split(['=', '/', ':', '~', '@']).next().unwrap_or(word),
    };
    let arguments: Vec<_> = words.take_while(|word| !word.contains(['>', '<'])).map(without_suffix).collect();
    let is_name = |word: &&&str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
    };
    match shell::operands(&arguments, OPTIONS_WITH_VALUES).split_first() {
        Some((&("install" | "add"), names)) => {
            names.iter().filter(is_name).map(|name| (*name).to_owned()).collect()
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_install_gives_the_packages_names() {
        for (script, expected) in [
            ("sudo apt-get update && sudo apt-get install -y jq g++-12", "jq g++-12"),
            (
                "sudo -E DEBIAN_FRONTEND=noninteractive apt -o Dpkg::Use-Pty=0 install \\\n  a=1.2 b/stable c:i386",
                "a b c",
            ),
            ("apt-get -qq install -t backports a >/dev/null 2>&1", "a"),
            ("apk add --no-cache --virtual .build a b~1", "a b"),
            ("apt-get install $PACKAGES ./local.deb 'lib*' a", "a"),
            ("apt-get remove a; echo apt-get install b; pip install c", ""),
        ] {
            assert_eq!(installed_by(script).join(" "), expected, "{script}");
        }
    }
}
