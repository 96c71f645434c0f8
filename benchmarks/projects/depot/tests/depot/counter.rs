use depot::{carriers, schedule, tariff, zones::Zone};

use crate::parcel;

#[test]
fn a_band_includes_its_limit() {
    assert_eq!(tariff::price(&parcel(1, 2000), "20095"), Ok(450));
}

#[test]
fn a_heavy_parcel_goes_across_the_country() {
    assert_eq!(tariff::price(&parcel(1, 8000), "80331"), Ok(990));
}

#[test]
fn the_ferry_costs_more() {
    assert_eq!(tariff::price(&parcel(1, 1500), "25980"), Ok(1290));
}

#[test]
fn a_late_parcel_leaves_the_next_day() {
    assert_eq!(schedule::arrival(0, 16, Zone::Local), 2);
}

#[test]
fn nothing_travels_at_the_weekend() {
    assert_eq!(schedule::arrival(4, 10, Zone::National), 8);
}

#[test]
fn every_carrier_can_be_booked() {
    assert_eq!(carriers::connect().err(), None);
}
