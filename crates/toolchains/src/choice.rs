//! Ranks the releases that a channel has by how well they answer a request.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::release::{Numbers, Release};
use crate::tool::Tool;
use crate::wanted::Wanted;

/// Settles a request such as `oldstable`, which depends on what has been released.
pub(crate) fn settle(wanted: &Wanted, releases: &[Release]) -> Wanted {
    let mut settled = wanted.clone();
    let stable = releases.iter().filter(|release| release.prerelease.is_none());
    let minors: BTreeSet<_> = stable.map(|release| (release.numbers[0], release.numbers[1])).collect();
    if let Some(&(major, newest)) = minors.last().filter(|_| wanted.minors_back > 0) {
        let minor = newest.saturating_sub(wanted.minors_back as u64);
        settled.ranges.clear();
        settled.ranges.push([major, minor, 0, 0]..[major, minor + 1, 0, 0]);
    }
    settled
}

/// Gives a key that sorts the best answer first: the newest that is wanted, and then the nearest.
pub(crate) fn rank(tool: &Tool, wanted: &Wanted, release: &Release) -> impl Ord + use<> {
    let distances = wanted.ranges.iter().map(|range| {
        if range.contains(&release.numbers) {
            return Distance::default();
        }
        let open_below = range.start == Numbers::default();
        distance(tool, if open_below { range.end } else { range.start }, release.numbers)
    });
    let nearest = distances.min();
    let is_far_prerelease =
        release.prerelease.is_some() && (wanted.named.is_none() || nearest != Some(Distance::default()));
    (
        !wanted.accepts(release),
        wanted.free_threaded != release.free_threaded,
        is_far_prerelease,
        nearest,
        release.prerelease.is_some() && !wanted.accepts(release),
        Reverse(release.order()),
    )
}

/// How far a release is from a version. The fields are in the order of their weight.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    /// How many numbers there are from the first that differs.
    differing: usize,
    lacks_something: bool,
    gap: u64,
    is_older: bool,
}

fn distance(tool: &Tool, target: Numbers, release: Numbers) -> Distance {
    let Some(place) = (0..target.len()).find(|&place| target[place] != release[place]) else {
        return Distance { gap: 1, ..Distance::default() };
    };
    let is_older = release < target;
    Distance {
        differing: target.len() - place,
        // A later patch has all that an earlier one has.
        lacks_something: is_older && (tool.prefers_newer || place >= 2),
        gap: target[place].abs_diff(release[place]),
        is_older,
    }
}
