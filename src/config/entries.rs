//! Settings that are lists of `NAME=VALUE`, with a semicolon or a line break between two.

use pitcrew_policy::RepoGlobs;

const MAX_ENTRIES: usize = 1000;
/// The fault of entries with a comma between them, which would otherwise be read as one.
pub(super) const JOINED: &str = "seems to be several. Put a semicolon between them";

/// Reads each entry with `read`, whose error says what is wrong with it.
pub(super) fn each<T>(
    list: &str,
    form: &str,
    read: impl Fn(&str) -> Result<T, String>,
) -> Result<Vec<T>, String> {
    let entries: Vec<_> = list.split([';', '\n']).map(str::trim).filter(|entry| !entry.is_empty()).collect();
    if entries.len() > MAX_ENTRIES {
        return Err(format!("at most {MAX_ENTRIES} entries"));
    }
    let one = |(n, entry)| {
        read(entry).map_err(|fault| {
            format!("entries such as `{form}`, separated by semicolons, and entry {} {fault}", n + 1)
        })
    };
    entries.into_iter().enumerate().map(one).collect()
}

/// Splits `NAME=WORD` and the repositories that may follow it. The name may hold spaces and `=`.
pub(super) fn limited(entry: &str) -> Result<(&str, &str, Option<RepoGlobs>), String> {
    let (name, rest) = entry.rsplit_once('=').ok_or("has no `=`")?;
    let (word, repos) = rest
        .trim()
        .split_once(char::is_whitespace)
        .map_or((rest.trim(), None), |(word, repos)| (word, Some(repos)));
    let repos =
        repos.map(str::parse).transpose().map_err(|expected| format!("should end with {expected}"))?;
    Ok((name.trim(), word, repos))
}
