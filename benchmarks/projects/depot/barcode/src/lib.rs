//! The number on a parcel's label: eight digits and a check digit.

const WEIGHTS: [u32; 8] = [8, 6, 4, 2, 3, 5, 9, 7];

/// Eleven less the weighted sum modulo eleven, where 10 is written as 0 and 11 as 5.
fn check_digit(serial: u32) -> u32 {
    let (mut rest, mut sum) = (serial, 0);
    for weight in WEIGHTS.iter().rev() {
        sum += rest % 10 * weight;
        rest /= 10;
    }
    match 11 - sum % 11 {
        10 => 0,
        11 => 5,
        digit => digit,
    }
}

/// The nine digits for a serial number below 100,000,000.
pub fn print(serial: u32) -> String {
    format!("{serial:08}{}", check_digit(serial))
}

/// The serial number, if the label is nine digits and the last one is right.
pub fn read(label: &str) -> Option<u32> {
    if label.len() != 9 || !label.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let number: u32 = label.parse().ok()?;
    (check_digit(number / 10) == number % 10).then_some(number / 10)
}
