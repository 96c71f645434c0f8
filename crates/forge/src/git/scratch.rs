//! The `.git` folder that a sandbox sees. It holds no credential, and the host only ever writes it.
//!
//! Its remote `origin` is a bare repository inside it, so that a job's `git fetch` works with no network.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use futures_util::future::BoxFuture;

use super::{
    Checkout, GitError, Patch, Repository,
    entries::as_path,
    fetch::{read_shallow, write_shallow},
    refs::{HEADS, ORIGIN, Refs, TAGS, is_git_branch, packed},
    repository::blocking,
    tree_files,
};

/// The folder in `.git` that stands in for the forge.
const ORIGIN_FOLDER: &str = "origin.git";

/// What a sandbox calls the parts of its checkout.
pub struct ScratchGitDir<'a> {
    /// The checkout's tree, as the sandbox sees it.
    pub tree_inside: &'a str,
    /// [`Repository::objects`], as the sandbox sees it.
    pub objects_inside: &'a str,
    /// The branch that is checked out. With a name that git does not allow, the head is detached.
    pub branch: &'a str,
}

/// What one git directory holds.
struct Contents {
    /// The text of `HEAD`.
    head: String,
    refs: Refs,
    config: String,
}

impl Repository {
    /// Replaces whatever is at `.git` in the checkout, and in its submodules, with a new folder. Its head is the
    /// base commit, or a commit of the patch on top, so that a check for a clean tree sees what CI will.
    pub async fn install_git_dir(
        &self,
        dir: ScratchGitDir<'_>,
        checkout: &Checkout,
        patch: Option<&Patch>,
    ) -> Result<(), GitError> {
        let head = match patch {
            Some(patch) => {
                self.commit(patch, "Fix CI\n", &crate::Author::default(), chrono::Utc::now().timestamp())
                    .await?
            }
            None => self.base.clone(),
        };
        self.install_with_submodules(dir, checkout, &head).await
    }

    fn install_with_submodules<'a>(
        &'a self,
        dir: ScratchGitDir<'a>,
        checkout: &'a Checkout,
        head: &'a str,
    ) -> BoxFuture<'a, Result<(), GitError>> {
        Box::pin(async move {
            let git_dir = remove_git_dir(checkout.tree.clone()).await?;
            self.write_git_dir(&git_dir, &dir, head).await?;

            if !self.has_submodules().await? {
                return Ok(copy_index(&checkout.index, &git_dir.join("index"))?);
            }
            let entries = checkout.entries().await?;
            let links: Vec<_> = entries.iter().filter(|entry| entry.is_submodule()).collect();
            // Unlike the host's git, the sandbox's is to look into submodules.
            let shown = self.checkout_at(&format!("{}.shown", checkout.name), checkout.tree.clone());
            copy_index(&checkout.index, &shown.index)?;
            shown.mark("--no-skip-worktree", &links).await?;
            copy_index(&shown.index, &git_dir.join("index"))?;

            let submodules = self.fetched_submodules().await;
            for link in links {
                checkout.make_folder(link).await?;
                let submodule = submodules.iter().find(|it| it.path == link.path);
                match submodule
                    .map(|it| (it, it.checkout_in(checkout)))
                    .filter(|(_, inner)| inner.is_filled())
                {
                    Some((submodule, inner)) => {
                        let dir = ScratchGitDir {
                            tree_inside: &format!("{}/{}", dir.tree_inside, link.name()),
                            objects_inside: &format!("{}/{}", dir.objects_inside, submodule.objects_folder),
                            branch: "",
                        };
                        let repository = &submodule.repository;
                        repository.install_with_submodules(dir, &inner, &repository.base).await?;
                    }
                    // One that a command cloned would point into the folder that was just replaced.
                    None => drop(remove_git_dir(checkout.tree.join(as_path(&link.path))).await?),
                }
            }
            Ok(())
        })
    }

    async fn write_git_dir(
        &self,
        git_dir: &Path,
        dir: &ScratchGitDir<'_>,
        head: &str,
    ) -> Result<(), GitError> {
        let branch = Some(dir.branch).filter(|name| is_git_branch(name));
        let mut refs = self.origin_refs().await?;
        if let Some(branch) = branch {
            refs.entry(format!("{ORIGIN}{branch}")).or_insert_with(|| self.base.to_string());
        }
        let default = self.default_branch.lock().await.clone();
        let default =
            default.as_deref().or(branch).filter(|name| refs.contains_key(&format!("{ORIGIN}{name}")));
        let on_branch = |name| format!("ref: {HEADS}{name}");

        let as_on_forge =
            |name: &String| name.strip_prefix(ORIGIN).map_or(name.clone(), |it| format!("{HEADS}{it}"));
        let origin = Contents {
            head: default.map_or(self.base.to_string(), on_branch),
            refs: refs.iter().map(|(name, id)| (as_on_forge(name), id.clone())).collect(),
            config: "[core]\n\tbare = true\n[uploadpack]\n\tallowAnySHA1InWant = true\n".to_owned(),
        };
        refs.extend(branch.map(|name| (format!("{HEADS}{name}"), head.to_owned())));
        let config = self.work_tree_config(dir.tree_inside, branch).await;
        let own = Contents { head: branch.map_or(head.to_owned(), on_branch), refs, config };
        self.write_contents(git_dir, own, dir.objects_inside)?;
        self.write_contents(&git_dir.join(ORIGIN_FOLDER), origin, dir.objects_inside)?;

        for folder in ["hooks", "info", ORIGIN] {
            fs::create_dir_all(git_dir.join(folder))?;
        }
        fs::write(git_dir.join("info/exclude"), "")?;
        if let Some(name) = default {
            fs::write(git_dir.join(ORIGIN).join("HEAD"), format!("ref: {ORIGIN}{name}\n"))?;
        }
        // Git refuses `--unshallow` unless this file is there. Being empty, it hides no commit.
        if self.is_whole()? && self.mentions_unshallow().await? {
            fs::write(git_dir.join("shallow"), "")?;
        }
        Ok(())
    }

    /// The tags, and the forge's branches under their remote-tracking names.
    async fn origin_refs(&self) -> Result<Refs, GitError> {
        let mut known = self.origin_refs.lock().await;
        if let Some(refs) = &*known {
            return Ok(refs.clone());
        }
        let list =
            self.git("for-each-ref").args(["--format=%(objectname) %(refname)", ORIGIN, TAGS]).line().await?;
        let refs = list.lines().filter_map(|line| line.split_once(' '));
        Ok(known.insert(refs.map(|(id, name)| (name.to_owned(), id.to_owned())).collect()).clone())
    }

    async fn mentions_unshallow(&self) -> Result<bool, GitError> {
        let search = || async {
            let grep = self.git("grep").env("GIT_LITERAL_PATHSPECS", "0");
            let grep =
                grep.args(["-q", "-I", "-F", "-e", "--unshallow", &self.base, "--", ":!*.md", ":!*.rst"]);
            Ok(grep.line_if_any().await?.is_some())
        };
        self.mentions_unshallow.get_or_try_init(search).await.copied()
    }

    async fn work_tree_config(&self, tree_inside: &str, branch: Option<&str>) -> String {
        let (crate::Author { name, address: email }, url) =
            (crate::Author::default(), quoted(&format!("{tree_inside}/.git/{ORIGIN_FOLDER}")));
        let mut config = include_str!("scratch.gitconfig").to_owned();
        config += &format!("[user]\n\tname = {name}\n\temail = {email}\n");
        config += &format!("[remote \"origin\"]\n\turl = {url}\n\tfetch = +{HEADS}*:{ORIGIN}*\n");
        if let Some(branch) = branch {
            let (section, merge) = (quoted(branch), quoted(&format!("{HEADS}{branch}")));
            config += &format!("[branch {section}]\n\tremote = origin\n\tmerge = {merge}\n");
        }
        if !self.fetched_submodules().await.is_empty() {
            config += "[submodule]\n\tactive = .\n";
        }
        if self.fetched_lfs_files().next().is_some() {
            config += include_str!("scratch-lfs.gitconfig");
        }
        config
    }

    fn write_contents(&self, dir: &Path, contents: Contents, objects_inside: &str) -> io::Result<()> {
        let format = match self.base.len() {
            64 => "repositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256",
            _ => "repositoryformatversion = 0",
        };
        for folder in ["objects/info", "objects/pack", HEADS, TAGS] {
            fs::create_dir_all(dir.join(folder))?;
        }
        fs::write(dir.join("config"), format!("[core]\n\t{format}\n{}", contents.config))?;
        fs::write(dir.join("HEAD"), format!("{}\n", contents.head))?;
        fs::write(dir.join("packed-refs"), packed(&contents.refs))?;
        fs::write(dir.join("objects/info/alternates"), format!("{objects_inside}\n"))?;
        write_shallow(dir, &read_shallow(&self.dir)?)
    }
}

/// Removes whatever is at `.git` in a real folder, and returns its path.
async fn remove_git_dir(folder: PathBuf) -> Result<PathBuf, GitError> {
    blocking(move || {
        let path = tree_files::make_folder(&folder, Path::new(""))?.join(".git");
        tree_files::remove(&path).map(|()| path)
    })
    .await
}

/// Copies an index with its time, by which git tells the files that may have changed as it was written.
fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    fs::copy(from, to)?;
    File::options().write(true).open(to)?.set_modified(from.metadata()?.modified()?)
}

/// Quotes text as a value or a subsection's name in git's configuration.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
