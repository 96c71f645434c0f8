//! What is asked of each queue, and what it answers.

use serde::Deserialize;

/// What the peers' drivers take as arguments, and what our side does too.
#[derive(Clone, Copy)]
pub(super) enum Scenario {
    Drain(u32),
    EnqueueSingle(u32),
    EnqueueBatch(u32),
    Latency(u32),
    Steady { rate: u32, seconds: u32 },
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Measured {
    pub(super) rate: f64,
    pub(super) p50_ms: f64,
    pub(super) p99_ms: f64,
    pub(super) per_second: Vec<f64>,
}

impl Scenario {
    pub(super) fn arguments(self) -> Vec<String> {
        let (name, numbers) = match self {
            Self::Drain(jobs) => ("drain", vec![jobs]),
            Self::EnqueueSingle(jobs) => ("enqueue-single", vec![jobs]),
            Self::EnqueueBatch(jobs) => ("enqueue-batch", vec![jobs]),
            Self::Latency(samples) => ("latency", vec![samples]),
            Self::Steady { rate, seconds } => ("steady", vec![rate, seconds]),
        };
        [name.to_owned()].into_iter().chain(numbers.iter().map(u32::to_string)).collect()
    }
}
