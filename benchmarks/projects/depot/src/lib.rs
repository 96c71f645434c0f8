//! A parcel depot.

pub mod carriers;
pub mod lockers;
pub mod parcel;
pub mod schedule;
pub mod tariff;
pub mod tracking;
pub mod vans;
pub mod zones;
