//! A bar chart, drawn by the template as inline SVG that is 100 high and one wide for each bar.

pub struct Chart {
    pub width: usize,
    /// The bars that are not zero.
    pub bars: Vec<Bar>,
    pub peak: String,
}

pub struct Bar {
    pub x: usize,
    pub height: u8,
    pub label: String,
}

impl Chart {
    /// The oldest value comes first. `place` names the bar at an index.
    pub fn of(values: &[f64], say: impl Fn(f64) -> String, place: impl Fn(usize) -> String) -> Self {
        let peak = values.iter().copied().fold(0.0, f64::max);
        let bar = |(x, value): (usize, &f64)| {
            let height = (value / peak * 100.0).clamp(2.0, 100.0) as u8;
            (*value > 0.0).then(|| Bar { x, height, label: format!("{}: {}", place(x), say(*value)) })
        };
        Self {
            width: values.len(),
            bars: values.iter().enumerate().filter_map(bar).collect(),
            peak: say(peak),
        }
    }
}
