//! Hootline's policy file.

use pitcrew_policy::{ForeignFile, Format};

/// The file that is read where a repository has no policy of ours.
pub const POLICY_FILE: ForeignFile = ForeignFile {
    name: ".hootline.yaml",
    word: "hootline",
    format: Format { requires_limits: true, fix_branch_prefix: "hootline/fix" },
};
