//! How full the volume is that holds a folder.

use std::path::Path;

use rustix::fs::statvfs;

/// The free space of a volume.
#[derive(Clone, Copy, Default)]
pub(crate) struct Volume {
    pub available: u64,
    /// What is kept free for the other jobs and the database.
    pub reserve: u64,
    pub lacks_inodes: bool,
}

impl Volume {
    pub fn of(path: &Path) -> Self {
        statvfs(path).map_or_else(
            |_| Self::default(),
            |it| Self {
                available: it.f_bavail.saturating_mul(it.f_frsize),
                reserve: (it.f_blocks.saturating_mul(it.f_frsize) / 10).min(1 << 30),
                lacks_inodes: it.f_favail < it.f_files / 100,
            },
        )
    }

    pub fn without(self, bytes: u64) -> Self {
        Self { available: self.available.saturating_sub(bytes), ..self }
    }

    pub fn is_low(self) -> bool {
        self.available < self.reserve || self.lacks_inodes
    }
}
