//! Names the ways in which a patch weakens the checks that it has to pass.

mod assertions;
mod cases;
mod command_walk;
mod configuration;
mod declarations;
mod edit;
mod finding;
mod language;
mod lexer;
mod outline;
mod pairing;
mod recipes;
mod scripts;
mod settings;
mod skips;
mod suppressions;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use pitcrew_forge::git::Change;

use self::{
    edit::{Edit, MAX_FILE_BYTES},
    language::Language,
    lexer::Code,
    outline::Outline,
};
pub use self::{finding::Weakening, language::is_test_file};

const MAX_FINDINGS: usize = 20;
const MAX_PER_FILE: usize = 5;

/// Finds the ways in which a patch weakens the checks. `commands` are the policy's setup and verification
/// commands. `read` gives a file of the unpatched commit, and needs to know only those that [`wanted`] lists.
pub fn find(
    changes: &[Change],
    commands: &[String],
    read: &dyn Fn(&str) -> Option<Vec<u8>>,
) -> Vec<Weakening> {
    let edits: Vec<_> = changes
        .iter()
        .filter(|change| !change.is_submodule && change.before != change.after)
        .map(|change| Edit {
            path: String::from_utf8_lossy(&change.path),
            before: change.before.as_deref().map(String::from_utf8_lossy),
            after: change.after.as_deref().map(String::from_utf8_lossy),
        })
        .collect();

    let mut found = command_walk::edited(&edits, commands, read);
    let mut outlines = [Vec::new(), Vec::new()];
    let mut suppressions = [Vec::new(), Vec::new()];
    for edit in &edits {
        let (path, language) = (&*edit.path, Language::of(&edit.path));
        if edit.sides().iter().any(|text| text.len() > MAX_FILE_BYTES) {
            if language.is_some() || configuration::is_read(path) {
                found.push(Weakening::new(path, "is too large to be checked for weakened tests"));
            }
            continue;
        }
        found.extend(configuration::loosened(edit));
        let Some(language) = language else { continue };
        for (side, text) in [&edit.before, &edit.after].into_iter().enumerate() {
            let Some(text) = text else { continue };
            let code = Code::new(language, text);
            outlines[side].push(Outline::new(path, &code));
            suppressions[side].extend(suppressions::list(path, &code));
        }
    }
    found.extend(cases::weakened(&edits, &outlines));
    found.extend(suppressions::added(suppressions));
    bounded(found)
}

/// The files of the unpatched commit through which [`find`] follows the commands. Not all need exist.
pub fn wanted(commands: &[String]) -> Vec<String> {
    command_walk::wanted(commands)
}

/// What is left out is counted, and one file cannot crowd out the rest.
fn bounded(mut found: Vec<Weakening>) -> Vec<Weakening> {
    let mut seen = HashSet::new();
    found.retain(|finding| seen.insert(finding.clone()));
    found.sort_by(|a, b| a.path.cmp(&b.path));
    let mut kept = Vec::new();
    for file in found.chunk_by(|a, b| a.path == b.path) {
        let mut file = file.to_vec();
        fold(&mut file, MAX_PER_FILE, |more| format!("weakens the checks in {more} more ways"));
        kept.append(&mut file);
    }
    fold(&mut kept, MAX_FINDINGS, |more| format!("and later files have {more} more findings"));
    kept
}

fn fold(found: &mut Vec<Weakening>, limit: usize, summary: impl Fn(usize) -> String) {
    if found.len() > limit {
        found[limit - 1].what = summary(found.len() - limit + 1);
        found.truncate(limit);
    }
}
