//! A file's text with its secrets masked and its lines ended by line feeds, and the way back from a change of it.

use std::ops::Range;

use crate::redact::MARKER;

/// The most pairs of lines that are compared to align two texts. Past it, lines are only looked up by their text.
const MAX_LINE_PAIRS: usize = 4 << 20;
const AMBIGUOUS: &str = "[REDACTED] stands for a secret here, and it is unclear which one your text means. Use \
                         edit_file on the text beside the marker, or move the lines with bash.";

/// A text as it is compared with what a model writes, and what each part of it stands for.
pub struct MaskedText<'a> {
    stored: &'a str,
    pub masked: String,
    /// Each secret and each CRLF, in order, as its place in `masked` and its place in `stored`.
    substitutions: Vec<(Range<usize>, Range<usize>)>,
}

/// A line of a [`MaskedText`], or the part of one that a change covers.
pub struct MaskedLine<'a> {
    pub masked: &'a str,
    pub stored: &'a str,
    /// The line's end as it is stored. It is empty if there is none.
    end: &'a str,
    /// What a command's output shows of the line, if that is something else.
    pub printed: Option<String>,
    /// Each secret in the line, after the word that leads to it.
    secrets: Vec<(&'a str, &'a str)>,
}

/// The text that replaces some lines.
pub struct Replacement<'l, 'a> {
    pub text: String,
    /// The lines that it no longer holds.
    pub removed: Vec<&'l MaskedLine<'a>>,
    /// The lines that are new in it.
    pub added: Vec<String>,
}

impl<'a> MaskedText<'a> {
    /// Masks a text. `secrets` are places in it, in order and without overlap.
    pub fn new(stored: &'a str, secrets: &[Range<usize>]) -> Self {
        let mut text =
            Self { stored, masked: String::with_capacity(stored.len()), substitutions: Vec::new() };
        let mut done = 0;
        for secret in secrets {
            text.push_plain(done..secret.start);
            text.substitute(secret.clone(), MARKER);
            done = secret.end;
        }
        text.push_plain(done..stored.len());
        text
    }

    fn push_plain(&mut self, part: Range<usize>) {
        let (stored, mut done) = (self.stored, part.start);
        for (offset, _) in stored[part.clone()].match_indices("\r\n") {
            let at = part.start + offset;
            self.masked += &stored[done..at];
            done = at + 2;
            self.substitute(at..done, "\n");
        }
        self.masked += &stored[done..part.end];
    }

    fn substitute(&mut self, stored: Range<usize>, masked: &str) {
        self.substitutions.push((self.masked.len()..self.masked.len() + masked.len(), stored));
        self.masked += masked;
    }

    /// Returns where a part of the masked text is stored, or `None` if it begins or ends inside a marker.
    pub fn stored_place(&self, part: Range<usize>) -> Option<Range<usize>> {
        let offset = |at: usize| {
            let before = self.substitutions.partition_point(|(masked, _)| masked.start < at);
            match self.substitutions[..before].last() {
                Some((masked, stored)) => Some(stored.end + at.checked_sub(masked.end)?),
                None => Some(at),
            }
        };
        Some(offset(part.start)?..offset(part.end)?)
    }

    /// Returns the lines of a part that begins and ends outside every marker.
    pub fn lines(&self, part: Range<usize>) -> Vec<MaskedLine<'_>> {
        let stored = |part| self.stored_place(part).map_or("", |place| &self.stored[place]);
        let (mut lines, mut start) = (Vec::new(), part.start);
        for whole in self.masked[part].split_inclusive('\n') {
            let masked = whole.strip_suffix('\n').unwrap_or(whole);
            let (end, next) = (start + masked.len(), start + whole.len());
            let secret = |(at, _)| (last_word(&masked[..at]), stored(start + at..start + at + MARKER.len()));
            let secrets = masked.match_indices(MARKER).map(secret).collect();
            lines.push(MaskedLine {
                masked,
                stored: stored(start..end),
                end: stored(end..next),
                printed: None,
                secrets,
            });
            start = next;
        }
        lines
    }

    /// Returns the text that is stored for `new` in place of `old`, whose place in the masked text is `at`. A line
    /// that stays keeps all of its bytes, and a new line ends as the one that it replaces or follows.
    pub fn replace<'l>(
        &self,
        at: usize,
        old: &'l [MaskedLine<'l>],
        new: &str,
    ) -> Result<Replacement<'l, 'l>, String> {
        let whole: Vec<_> = new.split_inclusive('\n').collect();
        let new: Vec<_> = whole.iter().map(|line| line.strip_suffix('\n').unwrap_or(line)).collect();
        let origins = align(old, &new);
        let mut is_kept = vec![false; old.len()];
        origins.iter().flatten().for_each(|&origin| is_kept[origin] = true);
        let mut removed: Vec<_> =
            old.iter().zip(&is_kept).filter(|(_, kept)| !**kept).map(|it| it.0).collect();
        let secrets: Vec<_> = removed.iter().flat_map(|line| line.secrets.iter().copied()).collect();
        let new_lines = new.iter().zip(&origins).filter(|(_, origin)| origin.is_none());
        let markers = new_lines.map(|(line, _)| line.matches(MARKER).count()).sum();

        let (mut text, mut added, mut next, mut end) = (String::new(), Vec::new(), 0, self.line_end_near(at));
        for (number, (&line, &origin)) in new.iter().zip(&origins).enumerate() {
            let replaced = origin.or(Some(next).filter(|&next| is_kept.get(next) == Some(&false)));
            if let Some(replaced) = replaced {
                (next, end) =
                    (replaced + 1, Some(old[replaced].end).filter(|it| !it.is_empty()).unwrap_or(end));
            }
            if let Some(origin) = origin {
                // Of lines that look the same, only its neighbours tell which one is meant.
                let follows_as_before = match number.checked_sub(1) {
                    Some(previous) => origins[previous].map(|it| it + 1) == Some(origin),
                    None => origin == 0,
                };
                let is_twin = |it: &MaskedLine| it.shows_as(line) && it.stored != old[origin].stored;
                if old[origin].stored != line
                    && (removed.iter().copied().any(is_twin) || !follows_as_before && old.iter().any(is_twin))
                {
                    return Err(ambiguity(line));
                }
                text += old[origin].stored;
            } else if let Some(moved) = find_moved(old, line)? {
                text.extend([&line[..line.len() - line.trim_start().len()], moved.stored.trim()]);
                text += &line[line.trim_end().len()..];
                removed.retain(|it| it.stored != moved.stored);
            } else {
                text += &self.unmask(line, &secrets, markers)?;
                added.push(line.to_owned());
            }
            text += if whole[number].ends_with('\n') { end } else { "" };
        }
        Ok(Replacement { text, removed, added })
    }

    /// Returns the end of the line that holds this place, or else of the line before.
    fn line_end_near(&self, at: usize) -> &str {
        let feed = self.masked[at..].find('\n').map(|it| at + it).or_else(|| self.masked.rfind('\n'));
        feed.and_then(|at| self.stored_place(at..at + 1)).map_or("\n", |place| &self.stored[place])
    }

    /// Puts the secrets of the removed lines back into a new line. `markers` counts those of all new lines.
    fn unmask(&self, line: &str, secrets: &[(&str, &str)], markers: usize) -> Result<String, String> {
        if self.substitutions.iter().all(|(masked, _)| masked.len() != MARKER.len()) {
            return Ok(line.to_owned());
        }
        let (mut unmasked, mut done) = (String::new(), 0);
        for (at, _) in line.match_indices(MARKER) {
            let is_the_only_one = secrets.len() == 1 && markers == 1;
            let fitting =
                secrets.iter().filter(|(lead, _)| is_the_only_one || *lead == last_word(&line[..at]));
            let mut fitting = fitting.map(|(_, secret)| *secret);
            let secret = fitting.next().filter(|first| fitting.all(|other| other == *first));
            unmasked.extend([&line[done..at], secret.ok_or(AMBIGUOUS)?]);
            done = at + MARKER.len();
        }
        Ok(unmasked + &line[done..])
    }
}

impl MaskedLine<'_> {
    fn shows_as(&self, text: &str) -> bool {
        self.masked == text || self.printed.as_deref() == Some(text)
    }
}

fn ambiguity(line: &str) -> String {
    match line.contains(MARKER) {
        true => AMBIGUOUS.into(),
        false => "Lines of this file differ only in bytes that your text lacks. Use edit_file, with text \
                  from read_file."
            .into(),
    }
}

/// Finds the line with hidden parts of which a new line is a moved or indented copy.
fn find_moved<'l>(old: &'l [MaskedLine<'l>], line: &str) -> Result<Option<&'l MaskedLine<'l>>, String> {
    let words = line.trim();
    let has_them = |it: &&MaskedLine| {
        !words.is_empty()
            && (it.masked.trim() == words || it.printed.as_deref().map(str::trim) == Some(words))
    };
    let mut copies = old.iter().filter(has_them);
    let Some(first) = copies.next() else { return Ok(None) };
    match copies.all(|other| other.stored.trim() == first.stored.trim()) {
        true => Ok(Some(first).filter(|first| first.stored.trim() != words)),
        false => Err(ambiguity(line)),
    }
}

fn last_word(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').rfind(|word| !word.is_empty()).unwrap_or_default()
}

/// Returns, for each new line, the old line that it is in a longest common subsequence.
fn align(old: &[MaskedLine], new: &[&str]) -> Vec<Option<usize>> {
    let is_same = |(old, new): &(&MaskedLine, &&str)| old.shows_as(new);
    let head = old.iter().zip(new).take_while(is_same).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(is_same).count();
    let (old_middle, new_middle) = (&old[head..old.len() - tail], &new[head..new.len() - tail]);
    let mut middle = vec![None; new_middle.len()];
    if old_middle.len() * new_middle.len() <= MAX_LINE_PAIRS {
        // Each cell holds the length of the longest common subsequence from its two lines on.
        let mut lengths = vec![vec![0_u16; new_middle.len() + 1]; old_middle.len() + 1];
        for (i, old_line) in old_middle.iter().enumerate().rev() {
            for (j, new_line) in new_middle.iter().enumerate().rev() {
                lengths[i][j] = match old_line.shows_as(new_line) {
                    true => lengths[i + 1][j + 1] + 1,
                    false => lengths[i + 1][j].max(lengths[i][j + 1]),
                };
            }
        }
        let (mut i, mut j) = (0, 0);
        while i < old_middle.len() && j < new_middle.len() {
            if old_middle[i].shows_as(new_middle[j]) {
                middle[j] = Some(head + i);
                (i, j) = (i + 1, j + 1);
            } else if lengths[i + 1][j] >= lengths[i][j + 1] {
                i += 1;
            } else {
                j += 1;
            }
        }
    }
    (0..head).map(Some).chain(middle).chain((old.len() - tail..old.len()).map(Some)).collect()
}
