//! The contracts in the doc comments, on more inputs than the project's own tests try.

use depot::{
    lockers::Wall,
    parcel::{Parcel, Size},
    schedule::arrival,
    tariff::{price, Refusal},
    tracking::{History, Scan, State},
    vans::{load, Van},
    zones::Zone,
};

fn parcel(serial: u32, grams: u32) -> Parcel {
    Parcel { serial, size: Size::new(10, 20, 30), grams }
}

#[test]
fn labels() {
    for (serial, label) in
        [(0, "000000005"), (8, "000000080"), (15, "000000155"), (47312482, "473124829")]
    {
        assert_eq!(barcode::print(serial), label);
        assert_eq!(barcode::read(label), Some(serial));
    }
    for label in ["473124828", "000000150", "+00000005", "0000000011", ""] {
        assert_eq!(barcode::read(label), None);
    }
}

#[test]
fn sizes() {
    for (a, b, c) in [(1, 2, 3), (1, 3, 2), (2, 1, 3), (2, 3, 1), (3, 1, 2), (3, 2, 1)] {
        assert!(Size::new(a, b, c).fits(Size::new(1, 2, 3)));
        assert!(!Size::new(a, b, c).fits(Size::new(9, 1, 1)));
    }
    assert_eq!(Parcel { serial: 1, size: Size::new(1, 1, 11), grams: 1 }.billable_grams(), 3);
}

#[test]
fn zones_and_prices() {
    for (postcode, cents) in
        [("21000", 450), ("25100", 590), ("25999", 1290), ("27498", 1290), ("18565", 1290)]
    {
        assert_eq!(price(&parcel(1, 2000), postcode), Ok(cents));
    }
    assert_eq!(price(&parcel(1, 2001), "20095"), Ok(790));
    assert_eq!(price(&parcel(1, 30_000), "80331"), Ok(1890));
    assert_eq!(price(&parcel(1, 10_001), "25980"), Err(Refusal::TooHeavy));
    assert_eq!(price(&parcel(1, 1), "2009"), Err(Refusal::BadPostcode));
    assert_eq!(price(&Parcel { size: Size::new(30, 30, 30), ..parcel(1, 1) }, "20095"), Ok(790));
}

#[test]
fn arrivals() {
    let week: Vec<_> = (0..7).map(|day| arrival(day, 15, Zone::Island)).collect();
    assert_eq!(week, [4, 7, 8, 9, 10, 11, 11]);
    assert_eq!(arrival(4, 16, Zone::Local), 8);
    assert_eq!(arrival(10, 9, Zone::National), 14);
}

#[test]
fn lockers() {
    let (small, large) = (Size::new(10, 20, 30), Size::new(40, 40, 40));
    let mut wall = Wall::new(&[large, small, Size::new(5, 5, 5), small, large]);
    let places: Vec<_> = (0..5).map(|day| wall.store(&parcel(day, 1), day)).collect();
    assert_eq!(places, [Some(1), Some(3), Some(0), Some(4), None]);
    assert!(wall.expire(7).is_empty());
    assert_eq!(wall.expire(9), [0, 1]);
    assert!(wall.expire(9).is_empty());
    assert_eq!(wall.collect(&parcel(2, 1).label()), Some(0));
    assert_eq!(wall.collect(&parcel(2, 1).label()), None);
}

#[test]
fn vans() {
    let parcels = [parcel(1, 6), parcel(2, 9), parcel(3, 5), parcel(4, 1), parcel(5, 3)];
    let van = |serials: &[u32], grams| Van { serials: serials.to_vec(), grams };
    assert_eq!(load(&parcels, 10), Ok(vec![van(&[1, 4, 5], 10), van(&[2], 9), van(&[3], 5)]));
    assert_eq!(load(&parcels, 8), Err(2));
}

#[test]
fn tracking() {
    let mut history = History::default();
    assert_eq!(history.state(), State::Announced);
    for (minute, scan, state) in [
        (50, Scan::Missed, State::AtDepot),
        (40, Scan::Loaded, State::AtDepot),
        (70, Scan::Loaded, State::OnTheWay),
        (20, Scan::Missed, State::OnTheWay),
        (50, Scan::Missed, State::OnTheWay),
        (80, Scan::Missed, State::Returning),
        (75, Scan::Delivered, State::Delivered),
    ] {
        history.record(minute, scan);
        assert_eq!(history.state(), state);
    }
}
