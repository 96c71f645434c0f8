//! A large patch, stored as what distinguishes it from the one before.

use std::io::{self, Read, Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use pitcrew_forge::git::Patch;
use serde::{Deserialize, Serialize};

/// A smaller patch is stored whole.
const SMALL_BYTES: usize = 16 * 1024;

/// A patch whose diff is compressed, with the earlier diff as the dictionary.
#[derive(Serialize, Deserialize)]
pub struct PatchDelta {
    tree: String,
    compressed: String,
}

impl PatchDelta {
    /// Returns `None` for a patch that is to be stored whole.
    pub fn between(earlier: Option<&Patch>, patch: &Patch) -> io::Result<Option<Self>> {
        let Some(earlier) = earlier.filter(|_| patch.diff.len() > SMALL_BYTES) else { return Ok(None) };
        let mut encoder = zstd::Encoder::with_ref_prefix(Vec::new(), 3, &earlier.diff)?;
        encoder.window_log((earlier.diff.len() + patch.diff.len()).ilog2() + 1)?;
        encoder.long_distance_matching(true)?;
        encoder.include_checksum(true)?;
        encoder.write_all(&patch.diff)?;
        Ok(Some(Self { tree: patch.tree.clone(), compressed: BASE64_STANDARD.encode(encoder.finish()?) }))
    }

    /// Returns the patch. It fails unless `earlier` is the one that this was made from.
    pub fn after(self, earlier: Option<&Patch>) -> io::Result<Patch> {
        let compressed = BASE64_STANDARD.decode(self.compressed).map_err(io::Error::other)?;
        let mut decoder =
            zstd::Decoder::with_ref_prefix(&compressed[..], earlier.map_or(&[][..], |it| &it.diff))?;
        decoder.window_log_max(30)?;
        let mut diff = Vec::new();
        decoder.read_to_end(&mut diff)?;
        Ok(Patch { tree: self.tree, diff })
    }
}
