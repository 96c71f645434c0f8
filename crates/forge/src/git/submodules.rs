//! Fetching submodules, from the forge alone, each into a repository of its own.

use std::{
    collections::BTreeMap,
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::future::BoxFuture;

use super::{
    Checkout, GitError, Remote, Repository,
    command::fields,
    entries::{Entry, as_path},
    error::shortfall,
    fetch::ByteBudget,
    repository::{Source, Submodule, commit_id, init},
    submodule_url,
};

/// The most submodules of one commit, those within submodules included.
pub(super) const MAX_SUBMODULES: usize = 100;
/// The most levels of submodules within submodules.
pub(super) const MAX_NESTING: usize = 5;
const MAX_GITMODULES_BYTES: usize = 1 << 20;

impl Source {
    pub fn remote(&self, forge: &Remote) -> Remote {
        let authorization = if self.gets_credential { forge.authorization.clone() } else { "".into() };
        Remote { url: self.url.clone(), authorization, client: forge.client.clone() }
    }
}

impl Submodule {
    /// Returns the submodule's part of a checkout of the repository that holds it.
    pub fn checkout_in(&self, parent: &Checkout) -> Checkout {
        self.repository.checkout_at(&parent.name, parent.tree.join(as_path(&self.path)))
    }
}

/// The git directory for the submodule of that number, in the git directory of the repository that holds it.
pub(super) fn submodule_dir(parent: &Path, number: usize) -> PathBuf {
    parent.join(format!("submodule-{number}"))
}

/// One section of `.gitmodules`.
#[derive(Default)]
struct Declaration {
    path: String,
    url: String,
    /// Whether `update = none` tells git to leave it out.
    is_left_out: bool,
}

/// The state of fetching all of one commit's submodules.
struct Walk<'a> {
    forge: &'a Remote,
    /// The URLs that the default branch names. Only these get the credential, so that a branch cannot
    /// read another private repository.
    trusted_urls: Vec<String>,
    budget: ByteBudget,
    count: usize,
    shortfalls: Vec<String>,
}

impl Repository {
    pub(super) async fn fetched_submodules(&self) -> Vec<Arc<Submodule>> {
        self.submodules.lock().await.clone()
    }

    /// Fetches the submodules that are not here yet. Returns a sentence for each that could not be had.
    pub(super) async fn fetch_submodules(&self, forge: &Remote) -> Result<Vec<String>, GitError> {
        if !self.has_submodules().await? {
            return Ok(Vec::new());
        }
        let trusted = match self.fetch_default_branch(forge).await? {
            Some(commit) => self.declarations(commit).await?.unwrap_or_default(),
            None => Vec::new(),
        };
        let trusted_urls =
            trusted.iter().filter_map(|it| submodule_url::resolve(&forge.url, &it.url)).collect();
        let mut walk = Walk { forge, trusted_urls, budget: self.budget(), count: 0, shortfalls: Vec::new() };
        walk.descend(self, &forge.url, "", 1).await?;
        Ok(walk.shortfalls)
    }

    /// The sections of a commit's `.gitmodules`, or why they cannot be read.
    async fn declarations(&self, commit: &str) -> Result<Result<Vec<Declaration>, String>, GitError> {
        let text = self.read_files_of(commit, &[".gitmodules"]).await?.pop().flatten().unwrap_or_default();
        if text.len() > MAX_GITMODULES_BYTES {
            return Ok(Err(format!(".gitmodules is larger than {MAX_GITMODULES_BYTES} bytes")));
        }
        let list = self.git("config").args(["--file=-", "--no-includes", "-z", "--list"]);
        let settings = match list.input(&text).run().await {
            Err(GitError::Failed(_, said)) => return Ok(Err(format!(".gitmodules cannot be read ({said})"))),
            settings => settings?,
        };
        let mut sections = BTreeMap::<_, Declaration>::new();
        for setting in fields(&settings).map(String::from_utf8_lossy) {
            let Some((key, value)) = setting.strip_prefix("submodule.").and_then(|it| it.split_once('\n'))
            else {
                continue;
            };
            let Some((name, key)) = key.rsplit_once('.') else { continue };
            let section = sections.entry(name.to_owned()).or_default();
            match key {
                "path" => section.path = value.trim_end_matches('/').to_owned(),
                "url" => section.url = value.to_owned(),
                "update" => section.is_left_out = value == "none",
                _ => {}
            }
        }
        Ok(Ok(sections.into_values().collect()))
    }

    /// Takes on the repository in [`submodule_dir`]. Its objects move to where a sandbox sees them.
    pub(super) fn attach(
        &self,
        number: usize,
        path: Vec<u8>,
        source: Option<Source>,
        repository: Repository,
    ) -> io::Result<Arc<Submodule>> {
        let objects_folder = format!("submodule-{number}");
        let shown = self.objects().join(&objects_folder);
        fs::rename(repository.objects(), &shown)?;
        symlink(shown, repository.objects())?;
        Ok(Arc::new(Submodule { path, objects_folder, source, repository }))
    }
}

impl Walk<'_> {
    /// Fetches the submodules of `parent`, which came from `url` and is at `prefix` in a checkout.
    fn descend<'a>(
        &'a mut self,
        parent: &'a Repository,
        url: &'a str,
        prefix: &'a str,
        level: usize,
    ) -> BoxFuture<'a, Result<(), GitError>> {
        Box::pin(async move {
            let links: Vec<_> = parent.entries().await?.iter().filter(|it| it.is_submodule()).collect();
            let declarations = parent.declarations(&parent.base).await?;
            let mut fetched = parent.submodules.lock().await;
            for (number, link) in links.iter().enumerate() {
                let name = link.name();
                let thing = format!("The submodule {prefix}{name}");
                self.count += 1;
                let declared = match &declarations {
                    _ if self.count > MAX_SUBMODULES => {
                        Err(format!("the limit is {MAX_SUBMODULES} submodules"))
                    }
                    _ if level > MAX_NESTING => {
                        Err(format!("the limit is {MAX_NESTING} levels of submodules"))
                    }
                    Err(reason) => Err(reason.clone()),
                    Ok(all) => {
                        all.iter().find(|it| it.path == name).ok_or(".gitmodules does not list it".into())
                    }
                };
                let here = fetched.iter().find(|it| it.path == link.path).cloned();
                let submodule = match (here, declared) {
                    (Some(submodule), _) => {
                        self.budget.count(submodule.repository.packed_bytes()?);
                        Ok(submodule)
                    }
                    (None, Ok(declared)) if declared.is_left_out => continue,
                    (None, Ok(declared)) => match submodule_url::resolve(url, &declared.url) {
                        Some(url) => {
                            let new = self.fetch(parent, number, link, url, &thing).await?;
                            new.inspect(|submodule| fetched.push(submodule.clone()))
                        }
                        None => Err(shortfall(&thing, "its URL names no repository on the forge's own host")),
                    },
                    (None, Err(reason)) => Err(shortfall(&thing, &reason)),
                };
                match submodule.as_deref() {
                    Ok(Submodule { source: Some(source), repository, .. }) => {
                        self.descend(repository, &source.url, &format!("{prefix}{name}/"), level + 1).await?;
                    }
                    Ok(_) => {}
                    Err(sentence) => self.shortfalls.push(sentence.clone()),
                }
            }
            Ok(())
        })
    }

    /// Fetches the one commit that `link` names. The inner error is the sentence that says why not.
    async fn fetch(
        &mut self,
        parent: &Repository,
        number: usize,
        link: &Entry,
        url: String,
        thing: &str,
    ) -> Result<Result<Arc<Submodule>, String>, GitError> {
        let source = Source { gets_credential: self.trusted_urls.contains(&url), url };
        let dir = submodule_dir(&parent.dir, number);
        init(&dir, &link.id).await?;
        let repository = Repository::new(dir, commit_id("ls-tree", link.id.clone())?, parent.max_bytes);
        let (remote, refspecs) = (source.remote(self.forge), [repository.base_refspec()]);
        let flags = ["--depth=1", "--no-tags"];
        let error = match repository.fetch_more(&remote, &flags, &refspecs, &mut self.budget).await {
            Ok(()) => return Ok(Ok(parent.attach(number, link.path.clone(), Some(source), repository)?)),
            Err(error) => error,
        };
        Ok(Err(match error {
            GitError::Io(_) | GitError::Missing(_) => return Err(error),
            GitError::Unauthorized(_) if source.gets_credential => {
                shortfall(thing, &format!("Pitcrew's credentials may not read {}", source.url))
            }
            GitError::Unauthorized(_) => shortfall(
                thing,
                &format!(
                    "{} is not public, and the default branch's .gitmodules does not name it",
                    source.url
                ),
            ),
            _ => error.shortfall(thing),
        }))
    }
}
