//! What it costs to send a parcel.

use crate::{parcel::Parcel, zones::Zone};

const TARIFF: &str = include_str!("../contracts/tariff.csv");

#[derive(Debug, PartialEq)]
pub enum Refusal {
    BadPostcode,
    TooHeavy,
    BadTariff(&'static str),
}

fn band(row: &str) -> Option<(&str, u32, u32)> {
    let (zone, rest) = row.split_once(',')?;
    let (limit, cents) = rest.split_once(',')?;
    Some((zone, limit.parse().ok()?, cents.parse().ok()?))
}

/// The price of the zone's first band that holds the billable weight. A band includes its limit.
pub fn price(parcel: &Parcel, postcode: &str) -> Result<u32, Refusal> {
    let zone = Zone::of(postcode).ok_or(Refusal::BadPostcode)?;
    for row in TARIFF.lines().filter(|row| !row.starts_with('#')) {
        let (name, limit, cents) = band(row).ok_or(Refusal::BadTariff(row))?;
        if name == zone.name() && parcel.billable_grams() <= limit {
            return Ok(cents);
        }
    }
    Err(Refusal::TooHeavy)
}
