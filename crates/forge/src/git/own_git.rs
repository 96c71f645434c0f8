//! Questions to a person's own repository, by their git and its settings. None writes there.

use std::path::{Path, PathBuf};

use tokio::process::Command;
use url::Url;

use super::{
    Repository,
    command::fields,
    credential_files::is_credential_file,
    entries::as_path,
    refs::{HEADS, ORIGIN},
};

/// Where a person's folder stands in its repository. Outside a repository, nothing is known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LocalOrigin {
    /// The branch that is checked out.
    pub branch: Option<String>,
    /// The branch that `origin/HEAD` names, or else `main` or `master` if `origin` has one.
    pub default_branch: Option<String>,
    /// The URL of `origin`, without credentials.
    pub url: Option<String>,
}

impl Repository {
    /// Reads the branches and the remote of the repository that holds `folder`.
    pub async fn describe_folder(folder: &Path) -> LocalOrigin {
        let (head, default_branch, url) = tokio::join!(
            own_line(folder, &["symbolic-ref", "--quiet", "HEAD"]),
            own_default_branch(folder),
            own_line(folder, &["config", "--get", "remote.origin.url"]),
        );
        LocalOrigin {
            branch: head.and_then(|head| Some(head.strip_prefix(HEADS)?.to_owned())),
            default_branch,
            url: url.and_then(without_credentials),
        }
    }

    /// Whether the repository that holds `folder` tracks the file `name` in it.
    pub async fn tracks(folder: &Path, name: &str) -> bool {
        // Git would refuse a checkout that belongs to another user, whose files deserve trust least.
        let listing = ["-c", "safe.directory=*", "ls-files", "--error-unmatch", "--", name];
        own_git(folder, &listing).await.is_some()
    }

    /// Returns what is uncommitted in `folder` as a diff, if it is in a repository and there is any. It lacks what
    /// a snapshot leaves out.
    pub async fn own_changes(folder: &Path, private: &[PathBuf]) -> Option<String> {
        let diff = ["diff", "--no-ext-diff", "--no-textconv", "--no-color", "--relative", "HEAD"];
        let paths = own_git(folder, &[&diff[..], &["--name-only", "--no-renames", "-z"]].concat()).await?;
        let is_withheld = |path: &&[u8]| {
            is_credential_file(path) || private.iter().any(|it| folder.join(as_path(path)).starts_with(it))
        };
        let exclusion = |path| Some(format!(":(exclude,literal){}", str::from_utf8(path).ok()?));
        let exclusions = fields(&paths).filter(is_withheld).map(exclusion).collect::<Option<Vec<_>>>()?;
        let arguments = diff.into_iter().chain(["--", "."]).chain(exclusions.iter().map(String::as_str));
        let diff = own_git(folder, &arguments.collect::<Vec<_>>()).await?;
        Some(String::from_utf8_lossy(&diff).into_owned()).filter(|diff| !diff.is_empty())
    }
}

pub(super) async fn own_default_branch(folder: &Path) -> Option<String> {
    let names = ["HEAD", "main", "master"].map(|name| format!("{ORIGIN}{name}"));
    let format = "--format=%(if)%(symref)%(then)%(symref)%(else)%(refname)%(end)";
    let found = own_line(folder, &["for-each-ref", format, &names[0], &names[1], &names[2]]).await?;
    Some(found.lines().next()?.strip_prefix(ORIGIN)?.to_owned())
}

fn without_credentials(written: String) -> Option<String> {
    // A path, or the form `git@host:path`, has no place for a password.
    if !written.contains("://") {
        return Some(written);
    }
    let mut url = Url::parse(&written).ok().filter(|url| !url.cannot_be_a_base())?;
    // These fail only for a URL that cannot have either.
    let _ = url.set_password(None);
    if url.scheme() != "ssh" {
        let _ = url.set_username("");
    }
    url.set_query(None);
    Some(url.into())
}

/// The output as text, without its last newline.
pub(super) async fn own_line(folder: &Path, arguments: &[&str]) -> Option<String> {
    Some(String::from_utf8_lossy(&own_git(folder, arguments).await?).trim_end_matches('\n').to_owned())
}

/// The output of a git command in `folder`. `None` if it fails, as it does outside a repository.
pub(super) async fn own_git(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let mut git = Command::new("git");
    git.args(["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "diff.autoRefreshIndex=false"])
        .args(arguments)
        .env("GIT_NO_LAZY_FETCH", "1")
        .current_dir(folder);
    git.output().await.ok().filter(|output| output.status.success()).map(|output| output.stdout)
}
