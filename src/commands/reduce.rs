//! `pitcrew reduce`.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::PathBuf,
};

use anyhow::{Context, Result};
use clap::Args;
use pitcrew_logs::Reducer;

use super::print;
use crate::config::Env;

/// How gzip and zip files begin. GitHub hands out a run's logs as a zip.
const ARCHIVES: [&[u8]; 2] = [b"\x1f\x8b", b"PK\x03\x04"];

#[derive(Args)]
pub struct Options {
    /// The log [default: standard input]
    file: Option<PathBuf>,
    /// The most bytes to print
    #[arg(long, default_value_t = 32768, value_parser = byte_count)]
    bytes: u32,
}

pub fn run(env: &Env, options: &Options) -> Result<()> {
    // The last line feed counts too.
    let mut reducer = Reducer::new(options.bytes as usize - 1);
    match options.file.as_ref().filter(|file| file.as_os_str() != "-") {
        Some(file) => File::open(file)
            .and_then(|log| feed(log, &mut reducer))
            .with_context(|| format!("cannot read {} (name a log file, or pipe one in)", file.display()))?,
        None => feed(io::stdin(), &mut reducer).context("cannot read standard input")?,
    }
    let excerpt = reducer.finish(&env.redactor());
    if excerpt.is_empty() { Ok(()) } else { print(excerpt) }
}

fn feed(log: impl Read, reducer: &mut Reducer) -> io::Result<()> {
    let mut log = BufReader::with_capacity(64 << 10, log);
    let start = log.fill_buf()?;
    if ARCHIVES.iter().any(|magic| start.starts_with(magic)) {
        return Err(io::Error::other("it is compressed: unpack it with gunzip or unzip"));
    }
    while let chunk @ [_, ..] = log.fill_buf()? {
        reducer.push(chunk);
        let length = chunk.len();
        log.consume(length);
    }
    Ok(())
}

fn byte_count(text: &str) -> Result<u32, &'static str> {
    text.parse()
        .ok()
        .filter(|bytes| (1..=16 << 20).contains(bytes))
        .ok_or("give a plain number from 1 to 16777216, such as 4096")
}
