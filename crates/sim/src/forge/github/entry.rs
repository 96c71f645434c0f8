//! What a path of a commit holds.

use serde_json::Value;

pub enum Entry {
    Missing,
    File {
        sha: String,
        content: Vec<u8>,
    },
    /// A link that leads to no file of the repository. The others are followed.
    Symlink {
        target: String,
    },
    Folder(Value),
}
