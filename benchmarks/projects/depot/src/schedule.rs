//! When a parcel arrives. Days are numbered from a Monday, which is day 0.

use crate::zones::Zone;

const CUT_OFF_HOUR: u32 = 16;

fn is_working(day: u32) -> bool {
    day % 7 < 5
}

fn next_working(day: u32) -> u32 {
    let mut next = day + 1;
    while !is_working(next) {
        next += 1;
    }
    next
}

/// A parcel leaves on the day it is handed in if that is a working day and it is before 16:00,
/// or else on the next working day. It then travels one, two or four working days.
pub fn arrival(day: u32, hour: u32, zone: Zone) -> u32 {
    let leaves = if is_working(day) && hour < CUT_OFF_HOUR { day } else { next_working(day) };
    let travel = match zone {
        Zone::Local => 1,
        Zone::National => 2,
        Zone::Island => 4,
    };
    (0..travel).fold(leaves, |day, _| next_working(day))
}
