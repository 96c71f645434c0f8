//! Reducing a CI log of any size, in constant memory, to the lines that tell why it failed.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap, HashMap},
};

use crate::{
    Redacted, Redactor,
    line_kind::LineKind,
    lines::{Line, Lines},
    rank::rank,
    redact::Secrets,
};

/// The memory that new lines may take before they are ranked, and most of them forgotten.
const BATCH_BYTES: usize = 2 << 20;
/// What comes later changes the ranks, so several budgets' worth of lines is held.
const BUDGETS_HELD: usize = 4;
/// The second reading may raise lines that the first thought little of, so even a small budget holds this much.
const LEAST_HELD_BYTES: usize = 128 << 10;
/// A shorter line, such as a closing bracket, is structure rather than a repeat.
const REPEAT_BYTES: usize = 30;
const REPEAT_WORTH: f32 = 0.25;
/// A lone line between two that are chosen is worth more, since it takes the place of a mark.
const GAP_WORTH: f32 = 1.5;
const ONE_LINE_CUT: &str = "[... 1 line cut ...]\n";
pub(crate) const ELSEWHERE: &str = "[... before the failed step ...]\n";

/// Cuts a log of any length down to the lines that tell why it failed.
pub struct Reducer {
    budget: usize,
    log: Lines,
    thin_at: usize,
}

impl Reducer {
    pub fn new(budget: usize) -> Self {
        Self { budget, log: Lines::new(), thin_at: BATCH_BYTES }
    }

    /// Reduces a log that is in memory already.
    pub fn reduce(log: &[u8], budget: usize, redactor: &Redactor) -> Redacted {
        let mut reducer = Self::new(budget);
        reducer.push(log);
        reducer.finish(redactor)
    }

    pub fn push(&mut self, mut chunk: &[u8]) {
        while self.log.read_block(&mut chunk) {
            if self.log.memory() >= self.thin_at {
                self.thin();
                self.thin_at = self.log.memory() + self.log.memory().max(BATCH_BYTES);
            }
        }
    }

    /// Keeps the best lines. Sorting them would take longer than reading them did, so ranks go into grades.
    fn thin(&mut self) {
        let ranks = rank(&self.log.lines);
        let grade = |n: usize| (ranks[n].to_bits() >> 18) as usize;
        let mut bytes = vec![0; 1 << 14];
        for (n, line) in self.log.lines.iter().enumerate() {
            bytes[grade(n)] += line.span.len() + 1;
        }
        let (mut room, mut lowest) =
            (self.budget.saturating_mul(BUDGETS_HELD).max(LEAST_HELD_BYTES), bytes.len() - 1);
        while lowest > 0 && bytes[lowest] <= room {
            (room, lowest) = (room - bytes[lowest], lowest - 1);
        }
        self.log.retain(|n, line| {
            let fits = grade(n) == lowest && line.span.len() < room;
            room -= if fits { line.span.len() + 1 } else { 0 };
            fits || grade(n) > lowest
        });
    }

    /// Returns the excerpt, which has at most the budget in bytes and a mark at each cut.
    pub fn finish(mut self, redactor: &Redactor) -> Redacted {
        self.log.finish();
        let failed = failed_step(&self.log.lines);
        let may_fit = self.log.lines.iter().map(|line| line.span.len()).sum::<usize>() <= self.budget;
        if !may_fit {
            self.log.reread();
        }
        let (lines, secrets) = (&self.log.lines, redactor.secrets_in(self.log.text()));
        let mut excerpt = Excerpt { log: &self.log, chosen: BTreeMap::new() };
        if may_fit {
            excerpt.chosen = lines.iter().map(|line| show(line, &secrets)).enumerate().collect();
        }
        let mut text = excerpt.render(None);
        if excerpt.chosen.len() < lines.len() || text.trim_end().len() > self.budget {
            excerpt.choose(self.budget.saturating_sub(failed.map_or(0, |_| ELSEWHERE.len())), &secrets);
            text = excerpt.render(failed);
        }
        // Once more, since lines that were apart now meet.
        redactor.redact(text.trim_end()).truncated(self.budget)
    }
}

/// Returns where the first step begins that the runner calls failed. An annotation alone may come from a step that
/// passed.
fn failed_step(lines: &[Line]) -> Option<usize> {
    let step_failure = lines.iter().find(|line| line.kind == LineKind::StepFailed);
    let step = step_failure.or_else(|| lines.iter().rfind(|line| line.fails_step))?.step;
    lines.iter().position(|line| line.step == step)
}

fn show(line: &Line, secrets: &Secrets) -> String {
    let text = line.show(secrets) + if line.ends { "\n" } else { "" };
    let (times, mark) =
        (line.copies as usize + 1, format!("[... repeated {} more times ...]\n", line.copies));
    match line.copies {
        0 => text,
        _ if text.len().saturating_mul(times) <= text.len() + mark.len() => text.repeat(times),
        1 => text + "[... repeated once more ...]\n",
        _ => text + &mark,
    }
}

/// The lines of a log that have been chosen so far.
struct Excerpt<'a> {
    log: &'a Lines,
    /// The text of each chosen line, by its index.
    chosen: BTreeMap<usize, String>,
}

impl Excerpt<'_> {
    fn choose(&mut self, budget: usize, secrets: &Secrets) {
        let (lines, ranks) = (&self.log.lines, rank(&self.log.lines));
        // Ranks are never negative, so their bits are in the same order.
        let mut queue: BinaryHeap<_> =
            ranks.iter().enumerate().map(|(n, rank)| (rank.to_bits(), Reverse(n), true)).collect();
        self.chosen.clear();
        let (mut spent, mut said, mut misses) = (self.mark(None, None).len(), HashMap::new(), 0);
        while let Some((_, Reverse(n), first_turn)) = queue.pop() {
            if self.chosen.contains_key(&n) {
                continue;
            }
            let words = &self.log.text()[lines[n].span.clone()];
            if first_turn && words.trim_ascii().len() >= REPEAT_BYTES && *said.entry(words).or_insert(n) != n
            {
                queue.push(((ranks[n] * REPEAT_WORTH).to_bits(), Reverse(n), false));
                continue;
            }
            let text = show(&lines[n], secrets);
            let before = self.chosen.range(..n).next_back().map(|(n, _)| *n);
            let after = self.chosen.range(n..).next().map(|(n, _)| *n);
            let marks = self.mark(before, Some(n)).len() + self.mark(Some(n), after).len();
            let total = spent + text.len() + marks - self.mark(before, after).len();
            if total <= budget {
                spent = total;
                self.chosen.insert(n, text);
                for other in [before, after].into_iter().flatten().filter(|other| other.abs_diff(n) == 2) {
                    let gap = other.midpoint(n);
                    let is_free = lines[gap].span.len() < ONE_LINE_CUT.len();
                    let rank = if is_free { f32::MAX } else { ranks[gap] * GAP_WORTH };
                    queue.push((rank.to_bits(), Reverse(gap), !is_free));
                }
            } else if misses == 20 {
                // Beyond here, a line would be chosen only for being short.
                break;
            } else {
                misses += 1;
            }
        }
    }

    /// What stands for all between two lines. `None` is the log's start or its end.
    fn mark(&self, before: Option<usize>, after: Option<usize>) -> String {
        let (before, after) = (before.map(|n| &self.log.lines[n]), after.map(|n| &self.log.lines[n]));
        if before.zip(after).is_some_and(|(before, after)| after.follows(before)) {
            return String::new();
        }
        let last = before.map_or(0, |line| line.number + u64::from(line.copies));
        let next = after.map_or(self.log.count + 1, |line| line.number);
        let head = if before.is_some_and(|line| !line.ends) { "[...]\n" } else { "" };
        let tail = if after.is_some_and(|line| !line.begins) { "[...]" } else { "" };
        match next - last {
            0 => "[...]".into(),
            1 => format!("{head}{tail}"),
            2 => format!("{head}{ONE_LINE_CUT}{tail}"),
            apart => format!("{head}[... {} lines cut ...]\n{tail}", apart - 1),
        }
    }

    /// Renders the lines from the one at `first` to the end, and then what came before it.
    fn render(&self, first: Option<usize>) -> String {
        let (mut text, mut earlier, mut before) = (String::new(), 0, None);
        for (&n, line) in &self.chosen {
            text += &self.mark(before, Some(n));
            if first.is_some_and(|first| n >= first && before.is_some_and(|before| before < first)) {
                earlier = text.rfind('\n').map_or(0, |at| at + 1);
            }
            text += line;
            before = Some(n);
        }
        text += &self.mark(before, None);
        if earlier == 0 { text } else { format!("{}{ELSEWHERE}{}", &text[earlier..], &text[..earlier]) }
    }
}
