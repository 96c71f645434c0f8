//! Turning a log's bytes, as they stream in, into the rows of text that a terminal would have shown.

use std::ops::Range;

use crate::terminal::{LOOKAHEAD, clock_len, control_len, plain_len, runner_stamp};

/// The size of the blocks in which a log is read, so that how it arrives changes nothing.
const BLOCK_BYTES: usize = 64 << 10;
/// The size of the pieces of a long line, each of which is kept or cut by itself.
const PIECE_BYTES: usize = 500;

/// A line that is not blank, or a piece of a long one.
pub struct Row {
    pub span: Range<usize>,
    pub begins: bool,
    pub ends: bool,
    /// Whether more text followed a carriage return.
    pub overwritten: bool,
}

/// Reads a log into rows, without its control codes and timestamps.
#[derive(Default)]
pub struct RowReader {
    /// The rows, with a line feed after each line, and from `open` on the row that is being read.
    pub text: Vec<u8>,
    pub open: usize,
    pub rows: Vec<Row>,
    block: Vec<u8>,
    in_pieces: bool,
    past_stamp: bool,
    after_return: bool,
}

impl RowReader {
    /// Takes from `chunk` until a block is full, and reads that block. False if `chunk` ran out first.
    pub fn read_block(&mut self, chunk: &mut &[u8]) -> bool {
        let (taken, rest) = chunk.split_at(chunk.len().min(BLOCK_BYTES - self.block.len()));
        self.block.extend_from_slice(taken);
        *chunk = rest;
        let full = self.block.len() == BLOCK_BYTES;
        if full {
            self.read(BLOCK_BYTES - LOOKAHEAD);
        }
        full
    }

    pub fn finish(&mut self) {
        self.read(self.block.len());
        self.end_line(false);
    }

    fn read(&mut self, until: usize) {
        let (mut block, mut at) = (std::mem::take(&mut self.block), 0);
        while at < until {
            // A line ends only when the next is seen not to continue it.
            if !std::mem::replace(&mut self.past_stamp, true) {
                let (stamp, continues) = runner_stamp(&block[at..]);
                if !continues {
                    self.end_line(false);
                }
                at += stamp;
            }
            let plain = plain_len(&block[at..until.max(at)]);
            if plain > 0 {
                self.write(&block[at..at + plain]);
                at += plain;
            }
            match block[..until].get(at) {
                None => break,
                Some(b'\n') => self.past_stamp = false,
                Some(b'\r') => self.after_return = true,
                Some(_) => match control_len(&block[at..]) {
                    0 => self.write(&block[at..=at]),
                    len => at += len - 1,
                },
            }
            at += 1;
        }
        block.drain(..at);
        self.block = block;
    }

    fn write(&mut self, words: &[u8]) {
        if self.after_return {
            self.end_line(true);
        }
        self.text.extend_from_slice(words);
        while self.text.len() - self.open > PIECE_BYTES {
            let piece = &self.text[self.open..=self.open + PIECE_BYTES];
            let space = memchr::memrchr(b' ', piece).filter(|at| *at > PIECE_BYTES / 2);
            let character = || (PIECE_BYTES - 3..=PIECE_BYTES).rfind(|at| piece[*at] & 0xc0 != 0x80);
            let span = self.open..self.open + space.or_else(character).unwrap_or(PIECE_BYTES);
            self.open = span.end;
            let begins = !std::mem::replace(&mut self.in_pieces, true);
            self.rows.push(Row { span, begins, ends: false, overwritten: false });
        }
    }

    fn end_line(&mut self, overwritten: bool) {
        self.after_return = false;
        let begins = !std::mem::take(&mut self.in_pieces);
        self.text.truncate(self.open + self.text[self.open..].trim_ascii_end().len());
        if begins && let clock @ 1.. = clock_len(&self.text[self.open..]) {
            self.text.drain(self.open..self.open + clock);
        }
        if !begins || self.text.len() > self.open {
            self.rows.push(Row { span: self.open..self.text.len(), begins, ends: true, overwritten });
            self.text.push(b'\n');
            self.open = self.text.len();
        }
    }
}
