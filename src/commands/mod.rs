//! A module for each command, and the printing that they share.

pub mod audit;
pub mod ci;
pub mod completions;
pub mod db;
pub mod doctor;
pub mod fix;
pub mod github_app;
pub mod init;
pub mod inspect;
pub mod jobs;
pub mod knowledge;
mod local;
pub mod logs;
pub mod mcp;
pub mod policy;
pub mod reduce;
pub mod repair;
pub mod repos;
pub mod selftest;
pub mod serve;
pub mod slack;
pub mod token;
mod watch;

use std::{
    fmt::Display,
    io::{self, Write},
};

use anyhow::Result;
use serde::Serialize;

fn print(text: impl Display) -> Result<()> {
    print_bytes(format!("{text}\n").as_bytes())
}

/// A reader that has had enough, such as `head`, is no error.
fn print_bytes(bytes: &[u8]) -> Result<()> {
    match io::stdout().write_all(bytes) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value)?)
}

/// Columns as wide as their widest cell.
fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [usize; N] =
        std::array::from_fn(|n| rows.iter().map(|row| row[n].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}"));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
