//! A throwaway git directory for builds that ask git. It names no remote and holds no credential, and the
//! host only ever writes it.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use super::{AUTHOR, Checkout, GitError, Patch, Repository};

/// Where a stand-in goes, and what a sandbox calls its parts.
pub struct StandIn<'a> {
    /// An empty folder.
    pub dir: &'a Path,
    pub dir_inside: &'a str,
    /// [`Repository::objects`].
    pub objects_inside: &'a str,
    pub branch: &'a str,
}

impl Repository {
    /// Fills the stand-in, and points the checkout's tree at it. Its head is the base commit, or a commit of
    /// the patch on top, so that a check for a clean tree sees what CI will. The tree must have no `.git`.
    pub async fn install(
        &self,
        stand_in: StandIn<'_>,
        checkout: &Checkout,
        patch: Option<&Patch>,
    ) -> Result<(), GitError> {
        let StandIn { dir, dir_inside, objects_inside, branch } = stand_in;
        let head = match patch {
            Some(patch) => self.commit(patch, "Fix CI\n", chrono::Utc::now().timestamp()).await?,
            None => self.base.clone(),
        };
        let has_tags = fs::read_dir(self.dir.join("refs/tags")).is_ok_and(|mut tags| tags.next().is_some());
        let tags = match has_tags {
            true => self.git("show-ref").args(["--tags"]).run().await?,
            false => Vec::new(),
        };
        let format = match head.len() {
            64 => "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256",
            _ => "repositoryformatversion = 0",
        };
        let (name, email) = AUTHOR;
        for folder in ["objects/info", "refs/heads", "refs/tags"] {
            fs::create_dir_all(dir.join(folder))?;
        }
        for (file, content) in [
            (
                "config",
                format!(
                    "[user]\nname = {name}\nemail = {email}\n[gc]\nauto = 0\n[core]\nbare = false\n{format}\n"
                )
                .into_bytes(),
            ),
            ("HEAD", format!("ref: refs/heads/{branch}\n").into_bytes()),
            ("packed-refs", [format!("{head} refs/heads/{branch}\n").into_bytes(), tags].concat()),
            ("objects/info/alternates", format!("{objects_inside}\n").into_bytes()),
        ] {
            fs::write(dir.join(file), content)?;
        }
        for (source, file) in [(&self.dir.join("shallow"), "shallow"), (&checkout.index, "index")] {
            match tokio::fs::copy(source, dir.join(file)).await {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
                _ => {}
            }
        }
        Ok(writeln!(fs::File::create_new(checkout.tree.join(".git"))?, "gitdir: {dir_inside}")?)
    }
}
