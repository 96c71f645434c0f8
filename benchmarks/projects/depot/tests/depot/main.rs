//! The depot's tests, in one binary so that they link once.

mod counter;
mod yard;

use depot::parcel::{Parcel, Size};

fn parcel(serial: u32, grams: u32) -> Parcel {
    Parcel { serial, size: Size::new(10, 20, 30), grams }
}
