//! Adds up a basket, in cents.

pub struct Line {
    pub unit_cents: u64,
    pub quantity: u64,
}

/// Ten or more of one thing earn a tenth off that line.
pub fn line_total(line: &Line) -> u64 {
    let full = line.unit_cents * line.quantity;
    if line.quantity >= 10 {
        full - full / 10
    } else {
        full
    }
}

/// Shipping is free from fifty dollars.
pub fn basket_total(lines: &[Line]) -> u64 {
    let goods: u64 = lines.iter().map(line_total).sum();
    match goods {
        1..5000 => goods + 499,
        _ => goods,
    }
}
