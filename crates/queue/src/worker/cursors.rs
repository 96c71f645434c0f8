//! The lines that a worker draws jobs from, its cursor in each, and the order of their turns.

/// The lane of jobs that were running when two workers in a row died. Lanes 1 to 3 are the priorities.
const SUSPECTS: i16 = 0;

struct Line {
    /// The index of its kind in the registry.
    entry: usize,
    kind: &'static str,
    lane: i16,
    keyed: bool,
    /// The last place that was claimed. A keyed line goes by keys instead.
    cursor: i64,
    /// The number of the claim in which this line last gave a job.
    served: u64,
}

/// Lines in the order of their turns, as columns for `pitcrew.claim`.
#[derive(Default)]
pub(super) struct Plan {
    pub numbers: Vec<i32>,
    pub kinds: Vec<&'static str>,
    pub lanes: Vec<i16>,
    pub keyed: Vec<bool>,
    pub cursors: Vec<i64>,
}

/// A worker's cursor in each line of waiting jobs.
pub(super) struct Cursors {
    cursors: Vec<Line>,
    claims: u64,
}

impl Cursors {
    pub fn new(kinds: &[&'static str]) -> Self {
        let mut cursors = Vec::new();
        for (entry, kind) in kinds.iter().enumerate() {
            for (lane, keyed) in (SUSPECTS..=3).flat_map(|lane| [(lane, true), (lane, false)]) {
                cursors.push(Line { entry, kind, lane, keyed, cursor: 0, served: 0 });
            }
        }
        Self { cursors, claims: 0 }
    }

    /// The most urgent lane first, and within a lane the line that has waited longest.
    pub fn plan_claim(&mut self, take_suspect: bool, full: &[usize]) -> Plan {
        self.claims += 1;
        self.plan(|line| (take_suspect || line.lane != SUSPECTS) && !full.contains(&line.entry))
    }

    /// The lines whose cursors may have passed a job.
    pub fn plan_rescan(&self) -> Plan {
        self.plan(|line| !line.keyed && line.cursor > 0)
    }

    fn plan(&self, include: impl Fn(&Line) -> bool) -> Plan {
        let mut order: Vec<_> = (0..).zip(&self.cursors).filter(|(_, line)| include(line)).collect();
        order.sort_by_key(|(_, line)| (line.lane, line.served));
        let mut plan = Plan::default();
        for (number, line) in order {
            plan.numbers.push(number);
            plan.kinds.push(line.kind);
            plan.lanes.push(line.lane);
            plan.keyed.push(line.keyed);
            plan.cursors.push(line.cursor);
        }
        plan
    }

    /// Moves a cursor past claimed jobs. Returns their kind's registry index, and whether they are suspects.
    pub fn advance(&mut self, number: i32, cursor: i64) -> (usize, bool) {
        let line = &mut self.cursors[number as usize];
        line.served = self.claims;
        line.cursor = line.cursor.max(cursor);
        (line.entry, line.lane == SUSPECTS)
    }

    /// Moves a cursor back to a waiting job, and says whether it had passed it.
    pub fn rewind(&mut self, number: i32, place: i64) -> bool {
        let line = &mut self.cursors[number as usize];
        let passed = line.cursor >= place;
        line.cursor = line.cursor.min(place - 1);
        passed
    }
}
