//! Which severities are investigated.

use crate::text::among;

/// The severities that say in so many words that nobody need be woken.
pub const LOW: &str = "none ok normal trace debug info information informational notice low lowest minor trivial warn \
                   warning medium moderate ticket p3 p4 p5 s3 s4 s5 sev3 sev4 sev5";

/// Says whether an alert of this severity, in lower case, is investigated. `listed` is the operator's list.
pub fn is_investigated(level: &str, listed: Option<&[String]>) -> bool {
    match listed {
        Some(listed) => listed.iter().any(|it| it == "*" || it == level),
        None => !among(&level.replace([' ', '-', '_'], ""), LOW),
    }
}
