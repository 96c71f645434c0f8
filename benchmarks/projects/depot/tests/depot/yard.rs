use depot::{
    lockers::Wall,
    parcel::Size,
    tracking::{History, Scan, State},
    vans,
};

use crate::parcel;

#[test]
fn a_parcel_takes_the_smallest_locker() {
    let mut wall = Wall::new(&[Size::new(50, 50, 50), Size::new(15, 25, 35)]);
    assert_eq!(wall.store(&parcel(1, 500), 0), Some(1));
}

#[test]
fn a_parcel_is_turned_to_fit() {
    let mut wall = Wall::new(&[Size::new(30, 20, 10)]);
    assert_eq!(wall.store(&parcel(1, 500), 0), Some(0));
}

#[test]
fn a_label_opens_its_locker() {
    let mut wall = Wall::new(&[Size::new(50, 50, 50)]);
    let stored = parcel(15, 500);
    wall.store(&stored, 0);
    assert_eq!(wall.collect(&stored.label()), Some(0));
}

#[test]
fn a_parcel_is_held_for_a_week() {
    let mut wall = Wall::new(&[Size::new(50, 50, 50)]);
    wall.store(&parcel(1, 500), 3);
    assert!(wall.expire(10).is_empty());
    assert_eq!(wall.expire(11), [1]);
}

#[test]
fn a_small_parcel_fills_an_earlier_van() {
    let loaded = vans::load(&[parcel(1, 6000), parcel(2, 9000), parcel(3, 3000)], 10_000);
    assert_eq!(loaded.map(|vans| vans.len()), Ok(2));
}

#[test]
fn a_late_upload_does_not_turn_time_back() {
    let mut history = History::default();
    history.record(60, Scan::Loaded);
    history.record(10, Scan::Received);
    assert_eq!(history.state(), State::OnTheWay);
}
