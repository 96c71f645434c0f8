//! Finds the known name that a misspelt one was meant to be.

/// The longest name that is compared. It keeps the quadratic comparison away from huge keys.
const LONGEST_NAME: usize = 80;

pub(super) fn nearest<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if written.len() > LONGEST_NAME {
        return None;
    }
    let written = letters(written);
    known
        .into_iter()
        .filter_map(|name| {
            let wanted = letters(name);
            let distance = strsim::osa_distance(&written, &wanted);
            let cut_short = written.len() >= 4 && wanted.starts_with(&written);
            (distance <= (wanted.len() / 4).max(1) || cut_short).then_some((distance, name))
        })
        .min()
        .map(|(_, name)| name)
}

pub(super) fn did_you_mean(name: &str) -> String {
    format!("Check the spelling: did you mean `{name}`?")
}

/// Makes camelCase, snake_case and kebab-case spellings equal.
fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
