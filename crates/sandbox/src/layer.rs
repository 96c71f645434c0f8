//! Sharing an instance's large folders with its copies, so that a copy costs the same however much is installed.
//!
//! The folders move to the instance's layer. Each command of a copy sees the copy's own tree and home laid over that,
//! through an overlay that is mounted for this command alone. So the host never sees a mount, a killed worker leaves
//! none behind, and the host's git finds every tracked file in the copy's own tree.

use std::{
    ffi::OsString,
    fs, io,
    os::unix::fs::{lchown, symlink},
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    Command, SandboxError, SandboxInstance,
    arguments::{Layout, words},
    files,
    instance_state::InstanceState,
    needs::Needs,
    sandbox::Backend,
    threads::blocking,
    view::{LASTING, open_folder, owner},
};

/// The layer's folder in the instance that has it, and the link to that in each copy.
const LAYER: &str = "layer";
/// The number of files and folders from which a folder is shared. A smaller one is copied in no time.
const LARGE: usize = 1000;
/// Mounts the overlays and runs the rest. Without `volatile`, each command's end would flush the whole volume.
const MOUNT: &str = r#"cd "$1" && for part in tree home; do
  "$0" -n -t overlay -o "$3,volatile,lowerdir=layer/$part,upperdir=$part,workdir=$2/$part" overlay "$part" || exit
done && cd / && shift 3 && exec "$@""#;
/// A file system without extended attributes takes an overlay, and then fails at this.
const TRIAL: &str = "[ -d ~/outer/inner ] && rm -r ~/outer && mkdir ~/outer && [ ! -e ~/outer/inner ]";

/// The programs that mount an overlay.
#[derive(Debug)]
pub(crate) struct Programs {
    pub unshare: PathBuf,
    pub mount: PathBuf,
}

impl SandboxInstance {
    /// Has later copies share the home and these folders of the tree, where they are large and the kernel allows it.
    /// Afterwards nothing may run here, and a copy may run only one command at a time and no service.
    pub async fn share_with_copies(&self, folders: Vec<PathBuf>) -> Result<(), SandboxError> {
        let dir = self.state.dir.0.clone();
        let in_tree = folders.into_iter().map(|folder| Path::new("tree").join(folder));
        let candidates = in_tree.chain([PathBuf::from("home")]);
        let large: Vec<_> =
            blocking(move || Ok(candidates.filter(|it| is_large(&dir, it)).collect())).await?;
        if !large.is_empty() && self.can_mount_overlays().await {
            self.move_to_layer(large).await?;
        }
        Ok(())
    }

    /// Whether it is a copy that shares folders. An overlay may refuse to rename such a folder.
    pub fn is_layered(&self) -> bool {
        self.state.original.get().is_some()
    }

    async fn can_mount_overlays(&self) -> bool {
        let (sandbox, dir) = (&self.state.sandbox, &self.state.dir.0);
        let trial = async {
            let original = sandbox.instance(dir.with_extension("trial"), &Needs::default()).await?;
            original.run(Command::new("mkdir -p ~/outer/inner")).await?;
            original.move_to_layer(vec!["home".into()]).await?;
            original.copy(dir.with_extension("trial-copy")).await?.run(Command::new(TRIAL)).await
        };
        let has_programs =
            matches!(&*sandbox.backend, Backend::Bubblewrap(layout) if layout.overlay.is_some());
        let passes = || async { trial.await.is_ok_and(|output| output.exit.passed()) };
        has_programs && *sandbox.can_mount_overlays.get_or_init(passes).await
    }

    /// Moves folders, each named from the instance's own, to the same places in its layer.
    async fn move_to_layer(&self, folders: Vec<PathBuf>) -> io::Result<()> {
        let dir = self.state.dir.0.clone();
        blocking(move || {
            let layer = open_folder(&dir, LAYER)?;
            for folder in folders {
                // One that its owner has locked stays where it is, and is copied.
                let _ = files::move_below(&dir, &layer, &folder, owner());
            }
            for (root, (name, _)) in [&dir, &layer].into_iter().flat_map(|root| LASTING.map(|it| (root, it)))
            {
                if !root.join(name).exists() {
                    lchown(open_folder(root, name)?, owner(), owner())?;
                }
            }
            Ok(())
        })
        .await
    }
}

impl InstanceState {
    /// Lays this new copy over the layer of its original, if that has one.
    pub fn lay_over(&self, original: &Arc<Self>) -> io::Result<()> {
        let layer = original.dir.0.join(LAYER);
        if layer.exists() {
            symlink(layer, self.dir.0.join(LAYER))?;
            self.original.get_or_init(|| Arc::clone(original));
        }
        Ok(())
    }
}

fn is_large(instance: &Path, folder: &Path) -> bool {
    let mut count = 0;
    files::survey_below(instance, folder, &mut |_| {
        count += 1;
        count < LARGE
    });
    count >= LARGE
}

/// Returns a command that mounts a copy's overlays and goes on to run the rest. `work` is the name of a new folder in
/// the copy's own, which the kernel needs for this one command.
pub(crate) fn mount_command(layout: &Layout, instance: &Path, work: &str) -> io::Result<Vec<OsString>> {
    let Programs { unshare, mount } = layout.overlay.as_ref().ok_or(io::ErrorKind::Unsupported)?;
    LASTING.iter().try_for_each(|(name, _)| fs::create_dir(instance.join(work).join(name)))?;
    let mut line = Vec::from(words![unshare, "--mount"]);
    // Only root may have the kernel note a folder's old place, which it must do to rename one of the layer.
    let option = if layout.leave_root.is_some() { "redirect_dir=on" } else { "userxattr" };
    line.extend(layout.leave_root.is_none().then(|| "--map-root-user".into()));
    line.extend(words!["--", "/bin/sh", "-c", MOUNT, mount, instance, work, option]);
    Ok(line)
}
