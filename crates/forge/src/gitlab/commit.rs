//! Having GitLab make a commit, which it signs where web commit signing is on.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::Method;
use serde_json::{Value, json};

use super::{api::Api, client::ON_BRANCH, shapes::Commit};
use crate::{ForgeError, NewCommit, error::optional, git::Pushed, new_commit, wire::segment};

const EXECUTABLE: u32 = 0o100755;
const SYMLINK: u32 = 0o120000;

impl Api {
    pub(super) async fn make_commit(&self, new: &NewCommit<'_>) -> Result<Pushed, ForgeError> {
        let mut body = json!({"branch": new.branch, "commit_message": new.message, "actions": actions(new)?, "force": false});
        if !new.branch_exists {
            body["start_sha"] = json!(new.parent);
        } else if !self.is_as_expected(new).await? {
            return Ok(Pushed::Taken);
        }
        match self.fetch::<Commit>(self.call(Method::POST, "/repository/commits", ON_BRANCH).with(body)).await
        {
            // GitLab takes no expected head, so a push to other files can slip in after the look.
            Ok(commit) if commit.parent_ids.as_ref().is_some_and(|parents| *parents != [&**new.parent]) => {
                Err(ForgeError::Refused(format!(
                    "{} moved while GitLab made commit {}, which now lies on top of work that it was not verified with. Review it",
                    new.branch, commit.id
                )))
            }
            Err(ForgeError::Refused(_)) if !self.is_as_expected(new).await? => Ok(Pushed::Taken),
            made => made.map(|_| Pushed::Done),
        }
    }

    async fn is_as_expected(&self, new: &NewCommit<'_>) -> Result<bool, ForgeError> {
        let path = format!("/repository/branches/{}", segment(new.branch));
        let branch: Value = optional(self.get(&path).await)?.unwrap_or_default();
        Ok(new.expects(branch["commit"]["id"].as_str()))
    }
}

/// Lists a commit's actions. None can be done twice: a new file or branch would exist, and an old file would
/// have changed since the parent.
fn actions(new: &NewCommit<'_>) -> Result<Vec<Value>, ForgeError> {
    let mut actions = Vec::new();
    for change in new.in_order() {
        let path = new_commit::path(change)?;
        if change.after.is_some() && [change.mode, change.mode_before].contains(&SYMLINK) {
            return Err(new_commit::unfit(change, "a symlink"));
        }
        let mut add = |action: &str, mut fields: Value| {
            (fields["action"], fields["file_path"]) = (action.into(), path.into());
            // For a new branch, GitLab would compare it with the default branch.
            if new.branch_exists && change.before.is_some() {
                fields["last_commit_id"] = json!(new.parent);
            }
            actions.push(fields);
        };
        let Some(after) = &change.after else {
            add("delete", json!({}));
            continue;
        };
        let executable = change.mode == EXECUTABLE;
        if change.before != change.after {
            let fields = json!({"content": BASE64_STANDARD.encode(after), "encoding": "base64", "execute_filemode": executable});
            add(if change.before.is_some() { "update" } else { "create" }, fields);
        }
        // The only action for which GitLab promises to read the flag.
        if executable != (change.mode_before == EXECUTABLE) {
            add("chmod", json!({"execute_filemode": executable}));
        }
    }
    Ok(actions)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::Change;

    const FILE: u32 = 0o100644;

    fn planned(branch_exists: bool, changes: &[(&str, u32, u32)]) -> Result<Vec<String>, ForgeError> {
        let change = |&(path, mode_before, mode): &(&str, u32, u32)| Change {
            path: path.into(),
            before: (mode_before != 0).then(|| b"old".into()),
            after: (mode != 0).then(|| if path == "same" { b"old" } else { b"new" }.into()),
            is_submodule: false,
            lines: None,
            mode,
            mode_before,
        };
        let (parent, changes) =
            (&"a".repeat(40).try_into().unwrap(), &changes.iter().map(change).collect::<Vec<_>>());
        let new =
            NewCommit { branch: "b", branch_exists, parent, parent_tree: "", tree: "", message: "", changes };
        let line = |action: &Value| {
            let guard = if action["last_commit_id"] == **parent { " if unchanged" } else { "" };
            format!("{} {}{guard}", action["action"], action["file_path"]).replace('"', "")
        };
        Ok(actions(&new)?.iter().map(line).collect())
    }

    #[test]
    fn each_change_becomes_actions_that_cannot_be_repeated() {
        let changes =
            [("new", 0, EXECUTABLE), ("edit", FILE, FILE), ("same", EXECUTABLE, FILE), ("link", SYMLINK, 0)];
        assert_eq!(
            planned(true, &changes).unwrap(),
            [
                "delete link if unchanged",
                "create new",
                "chmod new",
                "update edit if unchanged",
                "chmod same if unchanged"
            ]
        );
        assert_eq!(planned(false, &changes[1..2]).unwrap(), ["update edit"]);
    }

    #[test]
    fn a_symlink_is_refused_by_name() {
        for (before, after) in [(0, SYMLINK), (SYMLINK, FILE)] {
            let refusal = planned(true, &[("link", before, after)]);
            assert!(matches!(refusal, Err(ForgeError::Refused(why)) if why.starts_with("link is a symlink")));
        }
    }
}
