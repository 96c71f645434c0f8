//! Times and durations, as a model writes them.

use chrono::{DateTime, TimeDelta, Utc};

const UNITS: [(char, i64); 5] = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];

/// RFC 3339, Unix seconds, `now`, `-1h` or `now-1h`.
pub(crate) fn moment(text: &str, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
    if text == "now" {
        Some(now)
    } else if let Some(ago) = text.strip_prefix("now-").or(text.strip_prefix('-')) {
        now.checked_sub_signed(TimeDelta::try_seconds(seconds(ago)?)?)
    } else if let Ok(unix) = text.parse() {
        DateTime::from_timestamp(unix, 0)
    } else {
        DateTime::parse_from_rfc3339(text).ok().map(|time| time.to_utc())
    }
}

/// Reads a duration such as `90`, `90s` or `1m30s` as seconds.
pub(crate) fn seconds(text: &str) -> Option<i64> {
    if let Ok(bare) = text.parse::<u32>() {
        return Some(bare.into());
    }
    let mut parts = text.split_inclusive(|c: char| !c.is_ascii_digit()).peekable();
    parts.peek()?;
    parts.try_fold(0i64, |total, part| {
        let (count, unit) = UNITS.iter().find_map(|(name, unit)| Some((part.strip_suffix(*name)?, unit)))?;
        total.checked_add(i64::from(count.parse::<u32>().ok()?) * unit)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_spelling_of_a_time_agrees(hours in 0..9000i64, minutes in 0..60i64, noise in "-?[0-9smhwé-]{0,24}") {
            let now = DateTime::from_timestamp(1_800_000_000, 0).unwrap();
            let then = now - TimeDelta::minutes(hours * 60 + minutes);
            let ago = format!("-{hours}h{minutes}m");
            for text in [format!("now{ago}"), ago, then.to_rfc3339(), then.timestamp().to_string()] {
                prop_assert_eq!(moment(&text, now), Some(then));
            }
            prop_assert!(!noise.starts_with('-') || moment(&noise, now).is_none_or(|time| time <= now));
        }
    }
}
