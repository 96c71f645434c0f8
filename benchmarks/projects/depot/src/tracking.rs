//! Where a parcel is, from scans that may be uploaded late or twice.

const MOST_ATTEMPTS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scan {
    Received,
    Loaded,
    Missed,
    Delivered,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Announced,
    AtDepot,
    OnTheWay,
    Delivered,
    Returning,
}

#[derive(Default)]
pub struct History {
    scans: Vec<(u32, Scan)>,
}

impl History {
    /// Keeps scans in the order of their minutes. The same scan at the same minute counts once.
    pub fn record(&mut self, minute: u32, scan: Scan) {
        if !self.scans.contains(&(minute, scan)) {
            let place = self.scans.partition_point(|(other, _)| *other <= minute);
            self.scans.insert(place, (minute, scan));
        }
    }

    pub fn count(&self, scan: Scan) -> usize {
        self.scans.iter().filter(|(_, other)| *other == scan).count()
    }

    /// Delivery is final. Otherwise three missed attempts send it back, or the latest scan decides.
    pub fn state(&self) -> State {
        if self.count(Scan::Delivered) > 0 {
            return State::Delivered;
        }
        if self.count(Scan::Missed) >= MOST_ATTEMPTS {
            return State::Returning;
        }
        match self.scans.last() {
            None => State::Announced,
            Some((_, Scan::Loaded)) => State::OnTheWay,
            Some(_) => State::AtDepot,
        }
    }
}
