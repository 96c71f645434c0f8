//! How likely each line is to tell why a job failed.

use crate::{line_kind::LineKind, lines::Line};

/// The distances, in bytes, at which interest is halved: after a line of trouble, before one, and before the
/// end of the failed step. An explanation mostly follows its headline.
const REACH_AFTER: f32 = 700.0;
const REACH_BEFORE: f32 = 250.0;
const REACH_STEP_END: f32 = 2000.0;
const STEP_END_WEIGHT: f32 = 0.56;
const LAST_LINE_WEIGHT: f32 = 0.8;
/// What a step's first line gains for telling which command ran.
const HEADING_WEIGHT: f32 = 0.6;
/// How much of its length a line of a stack trace or a diff adds to the distance from its headline.
const TRACE_LENGTH: f32 = 0.5;
/// What is left of the rank of a line that is routine, or that lies outside the failed step.
const ASIDE: f32 = 0.2;

fn weight(kind: LineKind) -> f32 {
    match kind {
        LineKind::Failure | LineKind::FatalWarnings => 1.0,
        LineKind::Error => 0.8,
        LineKind::Mention => 0.5,
        LineKind::Detail => 0.2,
        LineKind::Warning => 0.15,
        _ => 0.0,
    }
}

fn is_routine(line: &Line) -> bool {
    matches!(line.kind, LineKind::Pass | LineKind::Routine | LineKind::Progress | LineKind::Boilerplate)
}

fn bytes(line: &Line) -> f32 {
    f32::from(line.span.len() as u16)
}

/// The interest that a line lends to its neighbours, which fades with the bytes between them.
#[derive(Default)]
struct Influence {
    weight: f32,
    distance: f32,
}

impl Influence {
    /// The interest at the next line, which has this `weight` of its own and is `length` reaches long.
    fn pass(&mut self, weight: f32, length: f32) -> f32 {
        if weight * (1.0 + self.distance) > self.weight {
            *self = Self { weight, distance: 0.0 };
            return weight;
        }
        let here = self.weight / (1.0 + self.distance);
        self.distance += length;
        here
    }
}

/// Scores each line by how much it is worth keeping. No score is negative.
pub fn rank(lines: &[Line]) -> Vec<f32> {
    let mut failed: Vec<_> = lines.iter().filter(|line| line.fails_step).map(|line| line.step).collect();
    failed.dedup();
    let mut ranks = Vec::with_capacity(lines.len());
    for step in lines.chunk_by(|a, b| a.step == b.step) {
        let scope =
            if failed.is_empty() || failed.binary_search(&step[0].step).is_ok() { 1.0 } else { ASIDE };
        let mut seen = [0.0; LineKind::Plain as usize + 1];
        for passage in step.chunk_by(|a, b| b.follows(a)) {
            // With no word from the runner, the failed step ends where the log does.
            let ends_step = failed.is_empty() && ranks.len() + passage.len() == lines.len();
            let weights = weights_in(passage, &mut seen);
            ranks.extend(spread(passage, &weights, ends_step).into_iter().map(|rank| rank * scope));
        }
    }
    // A runner's last word may be all there is on a timeout or a lost machine.
    if let Some(last) = ranks.last_mut() {
        *last += LAST_LINE_WEIGHT;
    }
    ranks
}

/// Weighs each line. A kind counts for less the more often it came before in its step, since the first error causes
/// the others.
fn weights_in(passage: &[Line], seen: &mut [f32]) -> Vec<f32> {
    let passes = |n: usize| passage.get(n).is_some_and(|line| line.kind == LineKind::Pass);
    let line_weight = |(n, line): (usize, &Line)| {
        let (weight, earlier) = (weight(line.kind), &mut seen[line.kind as usize]);
        if weight == 0.0 {
            return 0.0;
        }
        let novelty = 1.0 / (1.0 + 0.3 * f32::from(line.lookalikes));
        *earlier += novelty;
        // What a passing test logged is no cause.
        let logged = line.kind != LineKind::Failure && passes(n.wrapping_sub(1)) && passes(n + 1);
        let weight = if logged { weight * ASIDE } else { weight };
        weight * novelty * (0.4 + 6.0 / (9.0 + *earlier))
    };
    passage.iter().enumerate().map(line_weight).collect()
}

fn spread(passage: &[Line], weights: &[f32], ends_step: bool) -> Vec<f32> {
    let mut after = Influence::default();
    let length = |line: &Line| match line.kind {
        LineKind::Trace | LineKind::Detail => (bytes(line) + 10.0) * (TRACE_LENGTH / REACH_AFTER),
        // Routine output means that the explanation is over.
        _ => (bytes(line) + if is_routine(line) { 400.0 } else { 10.0 }) * (1.0 / REACH_AFTER),
    };
    let mut ranks: Vec<_> =
        passage.iter().zip(weights).map(|(line, weight)| after.pass(*weight, length(line))).collect();

    let mut before = Influence::default();
    let mut ending = Influence { weight: if ends_step { STEP_END_WEIGHT } else { 0.0 }, distance: 0.0 };
    for ((line, &weight), rank) in passage.iter().zip(weights).zip(&mut ranks).rev() {
        let share = if is_routine(line) { ASIDE } else { 1.0 };
        let leads = 0.8 * before.pass(weight, (bytes(line) + 40.0) * (1.0 / REACH_BEFORE));
        let closes = ending.pass(
            if line.fails_step { STEP_END_WEIGHT } else { 0.0 },
            share * bytes(line) * (1.0 / REACH_STEP_END),
        );
        // Long lines, their later pieces and lookalikes say less for their room.
        let wordy = (1.0 + 0.001 * bytes(line)) * if line.begins || weight > 0.0 { 1.0 } else { 1.6 };
        let stale = 1.0 + 0.05 * f32::from(line.lookalikes.min(30));
        *rank = (rank.max(leads) + closes) * share / (wordy * stale);
        if line.kind == LineKind::Step {
            *rank += HEADING_WEIGHT;
        }
        if line.fails_step && line.kind != LineKind::Error {
            // If this line were forgotten, so would be which step failed.
            *rank += 1.0;
        }
    }
    ranks
}
