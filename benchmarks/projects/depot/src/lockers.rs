//! The wall of lockers where customers collect parcels.

use crate::parcel::{Parcel, Size};

const HOLD_DAYS: u32 = 7;

struct Locker {
    size: Size,
    /// The parcel's serial number, and the day it came.
    held: Option<(u32, u32)>,
}

pub struct Wall(Vec<Locker>);

impl Wall {
    pub fn new(sizes: &[Size]) -> Self {
        Self(sizes.iter().map(|&size| Locker { size, held: None }).collect())
    }

    /// Uses the smallest free locker that the parcel fits, the first of equals, and gives its place.
    pub fn store(&mut self, parcel: &Parcel, today: u32) -> Option<usize> {
        let free = self.0.iter_mut().enumerate().filter(|(_, locker)| locker.held.is_none());
        let (place, locker) = free
            .filter(|(_, locker)| parcel.size.fits(locker.size))
            .min_by_key(|(_, locker)| locker.size.volume())?;
        locker.held = Some((parcel.serial, today));
        Some(place)
    }

    /// Frees the locker that holds the parcel with this label, and gives its place.
    pub fn collect(&mut self, label: &str) -> Option<usize> {
        let serial = barcode::read(label)?;
        let place = self.0.iter().position(|it| it.held.is_some_and(|(held, _)| held == serial))?;
        self.0[place].held = None;
        Some(place)
    }

    /// Takes out the parcels that came more than seven days ago, and gives their serial numbers.
    pub fn expire(&mut self, today: u32) -> Vec<u32> {
        let mut expired = Vec::new();
        for locker in &mut self.0 {
            if let Some((serial, _)) = locker.held.take_if(|(_, day)| today > *day + HOLD_DAYS) {
                expired.push(serial);
            }
        }
        expired
    }
}
