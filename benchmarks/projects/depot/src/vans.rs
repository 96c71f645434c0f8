//! Sharing the day's parcels among vans.

use crate::parcel::Parcel;

#[derive(Debug, Default, PartialEq)]
pub struct Van {
    pub serials: Vec<u32>,
    pub grams: u32,
}

/// Puts each parcel, in order, into the first van that can still take its real weight.
/// A van may be filled exactly. A parcel that no van could carry is the error.
pub fn load(parcels: &[Parcel], payload: u32) -> Result<Vec<Van>, u32> {
    let mut vans: Vec<Van> = Vec::new();
    for parcel in parcels {
        if parcel.grams > payload {
            return Err(parcel.serial);
        }
        match vans.iter_mut().find(|van| van.grams + parcel.grams <= payload) {
            Some(van) => {
                van.serials.push(parcel.serial);
                van.grams += parcel.grams;
            }
            None => vans.push(Van { serials: vec![parcel.serial], grams: parcel.grams }),
        }
    }
    Ok(vans)
}
