//! One unified diff from the list of changed files that a forge gives.

use crate::ForgeError;

/// A path is `None` on the side where there is no file.
pub struct FileDiff {
    pub old: Option<String>,
    pub new: Option<String>,
    pub hunks: Option<String>,
}

/// A diff that is too large gets a refusal or a server's error, however often it is asked for.
pub fn unified(files: Result<Vec<impl Into<FileDiff>>, ForgeError>) -> Result<Option<String>, ForgeError> {
    match files {
        Ok(files) => Ok(Some(files.into_iter().map(|file| section(file.into())).collect())),
        Err(ForgeError::Gone(_) | ForgeError::Refused(_) | ForgeError::Transient(_)) => Ok(None),
        Err(error) => Err(error),
    }
}

fn section(file: FileDiff) -> String {
    let side =
        |prefix, path: Option<String>| path.map_or("/dev/null".into(), |path| format!("{prefix}/{path}"));
    let hunks = file.hunks.as_deref().filter(|hunks| !hunks.is_empty());
    let hunks = hunks.unwrap_or("(not shown: binary, too large, or the same text)").trim_end_matches('\n');
    format!("--- {}\n+++ {}\n{hunks}\n", side("a", file.old), side("b", file.new))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_is_named_even_without_its_text() {
        let added = FileDiff { old: None, new: Some("x".into()), hunks: Some("@@ -0,0 +1 @@\n+1\n".into()) };
        let moved = FileDiff { old: Some("y".into()), new: Some("z".into()), hunks: None };
        let diff = unified(Ok(vec![added, moved])).unwrap().unwrap();
        assert!(diff.starts_with("--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+1\n--- a/y\n+++ b/z\n(not shown"));
    }
}
