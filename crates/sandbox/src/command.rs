//! A command to run in a sandbox.

use std::time::Duration;

/// The size of the longest script. Linux refuses a single argument of 128 KiB.
pub const MAX_SCRIPT_BYTES: usize = 120 * 1024;

/// The options that make bash stop at the first command that fails.
pub(crate) const STRICT: [&str; 3] = ["-e", "-o", "pipefail"];

/// A bash script, with no NUL in it or its arguments.
#[derive(Clone, Copy)]
pub struct Command<'a> {
    pub script: &'a str,
    /// The script's arguments, from `$1` on.
    pub arguments: &'a [&'a str],
    pub input: &'a [u8],
    /// The bytes of output to keep, half from each end.
    pub keep: usize,
    /// Whether to stop at the first command that fails, in a pipeline too.
    pub strict: bool,
    /// The command's own time limit, in place of the sandbox's.
    pub time: Option<Duration>,
}

impl<'a> Command<'a> {
    pub fn new(script: &'a str) -> Self {
        Self { script, arguments: &[], input: &[], keep: 4096, strict: false, time: None }
    }

    /// Returns the arguments with which bash runs it.
    pub(crate) fn bash_arguments(&self) -> Vec<&'a str> {
        let options = if self.strict { &STRICT[..] } else { &[] };
        [options, &["-c", "--", self.script, "bash"], self.arguments].concat()
    }
}
