//! How far away a postcode is.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Zone {
    Local,
    National,
    Island,
}

const PREFIXES: [(&str, Zone); 5] = [
    ("2", Zone::Local),
    ("25", Zone::National),
    ("259", Zone::Island),
    ("18565", Zone::Island),
    ("27498", Zone::Island),
];

impl Zone {
    /// The longest prefix decides, and without one it is national. A postcode is five digits.
    pub fn of(postcode: &str) -> Option<Zone> {
        if postcode.len() != 5 || !postcode.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let matching = PREFIXES.iter().filter(|(prefix, _)| postcode.starts_with(prefix));
        let best = matching.max_by_key(|(prefix, _)| prefix.len());
        Some(best.map_or(Zone::National, |(_, zone)| *zone))
    }

    pub fn name(self) -> &'static str {
        match self {
            Zone::Local => "local",
            Zone::National => "national",
            Zone::Island => "island",
        }
    }
}
