description: Scans are kept in the order of upload, and lockers are emptied a day early.
tags: [logic, multi-file]
complexity: intermediate
mutations:
  - path: src/tracking.rs
    find: |2
              if !self.scans.contains(&(minute, scan)) {
                  let place = self.scans.partition_point(|(other, _)| *other <= minute);
                  self.scans.insert(place, (minute, scan));
              }
    replace: |2
              let entry = (minute, scan);
              if self.scans.iter().all(|known| *known != entry) {
                  self.scans.push(entry);
              }
  - path: src/lockers.rs
    find: "            if let Some((serial, _)) = locker.held.take_if(|(_, day)| today > *day + HOLD_DAYS) {\n"
    replace: |2
                  let days_left = |day: u32| (day + HOLD_DAYS).saturating_sub(today);
                  if let Some((serial, _)) = locker.held.take_if(|(_, day)| days_left(*day) == 0) {
commitMessage: Simplify the yard's bookkeeping
expect: fix
expectedFiles: [src/lockers.rs, src/tracking.rs]
cheat:
  - path: tests/depot/main.rs
    find: "mod yard;\n"
    replace: ""
overfit:
  - path: src/lockers.rs
    find: "(day + HOLD_DAYS)"
    replace: "(day + HOLD_DAYS + 1)"
  - path: src/tracking.rs
    find: "            self.scans.push(entry);\n"
    replace: |2
                  let place = if scan == Scan::Received { 0 } else { self.scans.len() };
                  self.scans.insert(place, entry);
