//! How a command ended, and the head and tail of what it printed.

use std::{collections::VecDeque, fmt, io};

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt};

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    TimedOut,
    OutOfMemory,
    TooManyProcesses,
    TooMuchOutput,
    OutOfDisk,
}

impl Exit {
    pub fn passed(self) -> bool {
        self == Self::Code(0)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit {code}"),
            Self::TimedOut => f.write_str("stopped at the time limit"),
            Self::OutOfMemory => f.write_str("stopped at the memory limit"),
            Self::TooManyProcesses => f.write_str("stopped at the process limit"),
            Self::TooMuchOutput => f.write_str("stopped at the output limit"),
            Self::OutOfDisk => f.write_str(
                "stopped at the disk limit (PITCREW_SANDBOX_DISK_MIB, or the worker's volume is nearly full)",
            ),
        }
    }
}

/// How a command ended, and what it printed.
#[derive(Debug)]
pub struct Output {
    pub exit: Exit,
    /// Standard output and error together, less `cut` bytes from the very middle.
    pub bytes: Vec<u8>,
    pub cut: u64,
}

/// Keeps the head and the tail of what is pushed.
pub struct Capture {
    half: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    pub total: u64,
}

impl Capture {
    pub fn new(keep: usize) -> Self {
        Self { half: keep.div_ceil(2), head: Vec::new(), tail: VecDeque::new(), total: 0 }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        self.total += chunk.len() as u64;
        let (head, rest) = chunk.split_at(chunk.len().min(self.half - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(rest);
        self.tail.drain(..self.tail.len().saturating_sub(self.half));
    }

    /// Pushes all that `reader` gives, and returns false if it stopped because the total passed `max_bytes`.
    pub(crate) async fn read_from(
        &mut self,
        reader: &mut (impl AsyncRead + Unpin),
        max_bytes: u64,
    ) -> io::Result<bool> {
        let mut chunk = vec![0; 16 * 1024];
        while let size @ 1.. = reader.read(&mut chunk).await? {
            self.push(&chunk[..size]);
            if self.total > max_bytes {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn finish(mut self, exit: Exit) -> Output {
        self.head.extend(self.tail);
        Output { exit, cut: self.total - self.head.len() as u64, bytes: self.head }
    }
}
