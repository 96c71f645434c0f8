//! Where the runner's folders and files lie in the sandbox.

use crate::{Places, shell};

#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub places: Places,
    /// The `path` of the job's checkout, once it is known. It is empty if the tree is the workspace.
    pub checkout_path: Option<String>,
}

impl Layout {
    pub fn in_runner(&self, name: &str) -> String {
        format!("{}/{name}", self.places.runner)
    }

    /// The symbolic link to the tree, for a job that checks out below its workspace.
    pub fn link(&self) -> Option<String> {
        let path = self.checkout_path.as_ref().filter(|path| !path.is_empty())?;
        Some(self.in_runner(&format!("workspace/{path}")))
    }

    /// What the job knows as `GITHUB_WORKSPACE`.
    pub fn workspace(&self) -> String {
        self.link().map_or_else(|| self.places.workspace.clone(), |_| self.in_runner("workspace"))
    }

    /// Makes absolute a path that a definition gives from the workspace.
    pub fn absolute(&self, path: &str) -> String {
        match path {
            "" => self.workspace(),
            _ if path.starts_with('/') => path.to_owned(),
            _ => format!("{}/{path}", self.workspace()),
        }
    }

    /// The same place from the repository's root, if it lies in the tree.
    pub fn in_repository(&self, path: &str) -> Option<String> {
        let path = format!("/{}/", shell::resolve("", self.absolute(path).trim_start_matches('/'))?);
        let below = |root: &String| path.strip_prefix(&format!("{}/", root.trim_end_matches('/')));
        let inside = self.link().iter().chain([&self.places.workspace]).find_map(below)?;
        Some(inside.trim_end_matches('/').to_owned())
    }
}
