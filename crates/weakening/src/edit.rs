//! One file of a patch, as text.

use std::borrow::Cow;

/// The size of the largest file that is read.
pub const MAX_FILE_BYTES: usize = 4 << 20;

/// A change as text.
pub struct Edit<'a> {
    pub path: Cow<'a, str>,
    pub before: Option<Cow<'a, str>>,
    pub after: Option<Cow<'a, str>>,
}

impl Edit<'_> {
    pub fn sides(&self) -> [&str; 2] {
        [&self.before, &self.after].map(|text| text.as_deref().unwrap_or_default())
    }
}
