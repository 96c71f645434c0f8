//! A log's lines, numbered and described, without its progress bars, markers and immediate repeats.

use std::ops::Range;

use crate::{
    MARKER,
    line_kind::{Classifier, LineKind},
    redact::Secrets,
    rows::{Row, RowReader},
    second_reading::reread,
};

/// The bytes that are kept unseen on both sides of what may be shown, so that a secret across a cut is still
/// recognised.
const PIECE_MARGIN: usize = 8 << 10;
const LINE_MARGIN: usize = 256;
const SHAPE_SLOTS: usize = 1 << 14;

/// A line, or a piece of a long one.
pub struct Line {
    /// Where it is in `Lines::text`.
    pub span: Range<usize>,
    /// The line's number, from 1. The pieces of a line share one.
    pub number: u64,
    /// How many lines and pieces came before.
    pub place: u32,
    /// Copies that followed at once.
    pub copies: u32,
    /// Earlier lines that differ only in their digits.
    pub lookalikes: u8,
    pub step: u16,
    pub kind: LineKind,
    pub fails_step: bool,
    pub begins: bool,
    pub ends: bool,
    in_key: bool,
}

impl Line {
    pub fn follows(&self, other: &Self) -> bool {
        self.place == other.place.wrapping_add(1)
    }

    pub fn show(&self, secrets: &Secrets) -> String {
        if self.in_key { MARKER.into() } else { secrets.show(self.span.clone()) }
    }
}

/// Where the latest line stands in a private key.
#[derive(Clone, Copy)]
enum Key {
    Outside,
    Header,
    Body,
    LastLine,
}

/// The lines of a log that is being read.
pub struct Lines {
    pub lines: Vec<Line>,
    /// The number of the last line.
    pub count: u64,
    reader: RowReader,
    classifier: Classifier,
    place: u32,
    step: u16,
    key: Key,
    /// Part of a shape's hash, and how often it came.
    shapes: Vec<(u16, u8)>,
}

impl Lines {
    pub fn new() -> Self {
        Self {
            lines: Vec::new(),
            count: 0,
            reader: RowReader::default(),
            classifier: Classifier::new(),
            place: 0,
            step: 0,
            key: Key::Outside,
            shapes: vec![(0, 0); SHAPE_SLOTS],
        }
    }

    /// Reads the lines of a text that is in memory already.
    pub fn whole(text: &str) -> Self {
        let (mut lines, mut rest) = (Self::new(), text.as_bytes());
        while lines.read_block(&mut rest) {}
        lines.finish();
        lines
    }

    /// The lines of a `whole` text. Nothing is redacted.
    pub fn texts(&self) -> impl Iterator<Item = (&Line, &str)> {
        self.lines
            .iter()
            .map(|line| (line, str::from_utf8(&self.text()[line.span.clone()]).unwrap_or_default()))
    }

    /// The lines, and the hidden text around them.
    pub fn text(&self) -> &[u8] {
        &self.reader.text
    }

    pub fn memory(&self) -> usize {
        self.text().len() + size_of_val(&self.lines[..])
    }

    /// Reads the next block from `chunk`. False if `chunk` ran out first.
    pub fn read_block(&mut self, chunk: &mut &[u8]) -> bool {
        let was_full = self.reader.read_block(chunk);
        if was_full {
            self.take_rows();
        }
        was_full
    }

    pub fn finish(&mut self) {
        self.reader.finish();
        self.take_rows();
    }

    /// Tells each line's kind anew, after which the kinds are fit only for ranking.
    pub fn reread(&mut self) {
        reread(&mut self.lines, &self.reader.text);
    }

    fn take_rows(&mut self) {
        let mut rows = std::mem::take(&mut self.reader.rows);
        let classifier = self.classifier.of(&self.reader.text, &rows);
        for (row, kind) in rows.drain(..).zip(classifier) {
            if !(row.begins && row.ends) {
                self.add(row, kind, false);
            } else if kind == LineKind::Marker {
                self.follow_steps(row.span);
            } else {
                self.whole_line(row, kind);
            }
        }
        self.reader.rows = rows;
    }

    fn whole_line(&mut self, row: Row, kind: LineKind) {
        // An error that a spinner wrote over may still be the cause.
        if kind == LineKind::Progress || row.overwritten && !(kind.is_cause() || kind == LineKind::StepFailed)
        {
            return;
        }
        let text = &self.reader.text;
        let line = &text[row.span.clone()];
        // A cut could part a key's body from the header by which it is known.
        let last_word =
            || line.iter().rev().take_while(|c| c.is_ascii_alphanumeric() || b"+/=".contains(c)).count();
        self.key = match self.key {
            _ if kind == LineKind::KeyHeader => Key::Header,
            Key::Header | Key::Body if last_word() >= 20 => Key::Body,
            Key::Body if last_word() > 0 => Key::LastLine,
            _ => Key::Outside,
        };
        let in_key = matches!(self.key, Key::Body | Key::LastLine);
        match self.lines.last_mut() {
            Some(last)
                if last.begins
                    && last.place.wrapping_add(1) == self.place
                    && (last.in_key && in_key || text[last.span.clone()] == *line) =>
            {
                last.copies = last.copies.saturating_add(1);
                self.count += 1;
            }
            _ => self.add(row, kind, in_key),
        }
    }

    fn follow_steps(&mut self, marker: Range<usize>) {
        let marker = &self.reader.text[marker];
        // GitLab does not say which section failed, and it is nearly always the script.
        let script = marker.ends_with(b":step_script");
        if script || marker.starts_with(b"travis_time:start") {
            self.step = self.step.wrapping_add(1);
        }
        if script
            && marker.starts_with(b"section_end")
            && let Some(last) = self.lines.last_mut()
        {
            last.fails_step = true;
        }
    }

    fn add(&mut self, row: Row, kind: LineKind, in_key: bool) {
        let line = &self.reader.text[row.span.clone()];
        self.count += u64::from(row.begins);
        self.step = self.step.wrapping_add(u16::from(kind == LineKind::Step));
        let shape = shape(line);
        let (tag, seen) = &mut self.shapes[(shape >> 48) as usize % SHAPE_SLOTS];
        *seen = seen.saturating_add(1) * u8::from(*tag == (shape >> 32) as u16);
        *tag = (shape >> 32) as u16;
        self.lines.push(Line {
            span: row.span,
            number: self.count,
            place: self.place,
            copies: 0,
            lookalikes: *seen,
            step: self.step,
            kind,
            fails_step: kind == LineKind::StepFailed || line.starts_with(b"##[error]"),
            begins: row.begins,
            ends: row.ends,
            in_key,
        });
        self.place = self.place.wrapping_add(1);
    }

    /// How many lines have their whole margin read.
    pub fn settled(&self) -> usize {
        self.lines.partition_point(|line| line.span.end + PIECE_MARGIN < self.reader.open)
    }

    /// Forgets the settled lines whose index `keep` refuses.
    pub fn retain(&mut self, mut keep: impl FnMut(usize, &Line) -> bool) {
        let (settled, length, text) = (self.settled(), self.reader.text.len(), &mut self.reader.text);
        // What is kept of the text before `read` now lies before `written`.
        let (mut index, mut read, mut written) = (0, 0, 0);
        let mut move_up = |span: &Range<usize>, margin: usize| {
            let (start, end) = (span.start.saturating_sub(margin), (span.end + margin).clamp(read, length));
            if start > read {
                text[written] = b'\n';
                (read, written) = (start, written + 1);
            }
            text.copy_within(read..end, written);
            (read, written) = (end, written + end - read);
            span.start - (read - written)..span.end - (read - written)
        };
        self.lines.retain_mut(|line| {
            let kept = index >= settled || keep(index, line);
            index += 1;
            if kept {
                line.span =
                    move_up(&line.span, if line.begins && line.ends { LINE_MARGIN } else { PIECE_MARGIN });
            }
            kept
        });
        let open = move_up(&(self.reader.open..length), PIECE_MARGIN);
        self.reader.open = open.start;
        self.reader.text.truncate(open.end);
    }
}

/// A hash that is blind to which digits a line has.
fn shape(line: &[u8]) -> u64 {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let mix = |hash: u64, word: &[u8; 8]| {
        let word = u64::from_le_bytes(*word);
        let digits = (word >> 4) & (word >> 5) & !(word >> 6) & ONES;
        (hash.rotate_left(23) ^ (word & !(digits * 0x0f))).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    };
    let last =
        line.last_chunk().copied().unwrap_or_else(|| std::array::from_fn(|n| *line.get(n).unwrap_or(&0)));
    mix(line.as_chunks().0.iter().fold(1, mix), &last)
}
