//! A project's files in memory, and the edits that scenarios make to them.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsStr,
    fs,
    os::unix::{
        ffi::OsStrExt,
        fs::{PermissionsExt, symlink},
    },
    path::{Component, Path},
    process::Command,
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use pitcrew_sim::forge::{File, Repo};
use serde::Deserialize;

const MAX_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mode {
    Plain,
    Executable,
    Link,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Tree(BTreeMap<String, (Mode, Arc<[u8]>)>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    path: String,
    find: Option<String>,
    replace: Option<String>,
    write: Option<String>,
}

impl Tree {
    /// What git would commit of a folder, so not what a build has left there.
    pub fn read(dir: &Path) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        let git = |arguments: &[&str]| {
            let mut git = Command::new("git");
            git.args(arguments).env("GIT_DIR", scratch.path()).env("GIT_WORK_TREE", ".").current_dir(dir);
            let output = git.output().with_context(|| format!("cannot run git in {}", dir.display()))?;
            ensure!(output.status.success(), "git: {}", String::from_utf8_lossy(&output.stderr));
            Ok(String::from_utf8(output.stdout)?)
        };
        git(&["init", "--quiet", "--template="])?;
        let (mut tree, mut bytes) = (Self::default(), 0);
        for path in
            git(&["ls-files", "-z", "--others", "--exclude-per-directory=.gitignore"])?.split_terminator('\0')
        {
            let (file, found) = (dir.join(path), dir.join(path).symlink_metadata()?);
            bytes += found.len();
            ensure!(
                bytes <= MAX_BYTES,
                "{} holds over 64 MiB. List its builds in its .gitignore",
                dir.display()
            );
            match found.permissions().mode() & 0o100 {
                _ if found.is_symlink() => {
                    tree.put(path, Mode::Link, file.read_link()?.as_os_str().as_bytes().into())
                }
                0 => tree.put(path, Mode::Plain, fs::read(file)?.into()),
                _ => tree.put(path, Mode::Executable, fs::read(file)?.into()),
            }
        }
        Ok(tree)
    }

    /// Nothing stays above or below the path, so no file is ever written through a link.
    fn put(&mut self, path: &str, mode: Mode, content: Arc<[u8]>) {
        self.0.retain(|other, _| !Path::new(path).starts_with(other) && !Path::new(other).starts_with(path));
        self.0.insert(path.to_owned(), (mode, content));
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        str::from_utf8(&self.0.get(path)?.1).ok()
    }

    pub fn set_text(&mut self, path: &str, text: &str) {
        let mode = self.0.get(path).map_or(Mode::Plain, |(mode, _)| *mode);
        self.put(path, mode, text.as_bytes().into());
    }

    pub fn edited(&self, edits: &[Edit]) -> Result<Self> {
        let mut tree = self.clone();
        for Edit { path, find, replace, write } in edits {
            let is_inside = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
            ensure!(is_inside && !path.is_empty(), "{path:?} is not a path inside the project");
            let text = match (find, replace, write) {
                (None, None, Some(whole)) => whole.clone(),
                (Some(find), Some(replace), None) => {
                    let text =
                        tree.text(path).with_context(|| format!("the project has no text file {path}"))?;
                    let times = text.matches(find).count();
                    ensure!(times == 1, "{find:?} should occur once in {path}, and occurs {times} times");
                    text.replace(find, replace)
                }
                _ => bail!("the edit of {path} needs either `find` and `replace`, or `write`"),
            };
            tree.set_text(path, &text);
        }
        Ok(tree)
    }

    /// With all that is at or below `paths` as `source` has it.
    pub fn restored(&self, paths: &[String], source: &Self) -> Self {
        let is_listed = |path: &String| paths.iter().any(|listed| Path::new(path).starts_with(listed));
        let (mut kept, mut originals) = (self.clone(), source.clone());
        kept.0.retain(|path, _| !is_listed(path));
        originals.0.retain(|path, _| is_listed(path));
        kept.under(&originals)
    }

    pub fn under(mut self, top: &Self) -> Self {
        top.0.iter().for_each(|(path, (mode, content))| self.put(path, *mode, content.clone()));
        self
    }

    pub fn changed_since(&self, base: &Self) -> Vec<String> {
        let paths: BTreeSet<_> = self.0.keys().chain(base.0.keys()).collect();
        paths.into_iter().filter(|path| self.0.get(*path) != base.0.get(*path)).cloned().collect()
    }

    pub fn commit_since(&self, base: &Self) -> Vec<File> {
        let file = |path| match self.0.get(&path) {
            None => File::deleted(path),
            Some((Mode::Plain, content)) => File::bytes(path, content),
            Some((Mode::Executable, content)) => File::executable(path, content),
            Some((Mode::Link, target)) => File::symlink(path, String::from_utf8_lossy(target)),
        };
        self.changed_since(base).into_iter().map(file).collect()
    }

    /// The tree of commit `to`, if this is the tree of `from`.
    pub async fn followed(&self, repo: &Repo, from: &str, to: &str) -> Result<Self> {
        let changes = repo.git(&["diff-tree", "-r", "-z", "--no-renames", from, to]).await?;
        let (changes, mut tree) = (String::from_utf8_lossy(&changes), self.clone());
        let mut fields = changes.split('\0');
        while let Some((details, path)) = fields.next().zip(fields.next()) {
            let [_, mode, _, blob, _] = details.split(' ').collect::<Vec<_>>()[..] else {
                bail!("git described a change as {details:?}")
            };
            let mode = match mode {
                "000000" => {
                    tree.0.remove(path);
                    continue;
                }
                "100755" => Mode::Executable,
                "120000" => Mode::Link,
                _ => Mode::Plain,
            };
            tree.put(path, mode, repo.git(&["cat-file", "blob", blob]).await?.into());
        }
        Ok(tree)
    }

    /// Into an empty folder.
    pub fn write(&self, dir: &Path) -> Result<()> {
        for (path, (mode, content)) in &self.0 {
            let file = dir.join(path);
            fs::create_dir_all(file.parent().unwrap_or(dir))?;
            if *mode == Mode::Link {
                symlink(OsStr::from_bytes(content), file)?;
            } else {
                fs::write(&file, content)?;
                let bits = if *mode == Mode::Executable { 0o755 } else { 0o644 };
                fs::set_permissions(file, fs::Permissions::from_mode(bits))?;
            }
        }
        Ok(())
    }

    /// Stays the same from one build to the next, unlike [`std::hash::Hash`].
    pub fn digest(&self, hash: &mut impl sha2::Digest) {
        for (path, (mode, content)) in &self.0 {
            hash.update(format!("{path}\0{}\0{}\0", *mode as u8, content.len()));
            hash.update(content);
        }
    }
}
