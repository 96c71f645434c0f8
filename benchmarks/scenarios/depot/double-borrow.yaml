description: The lockers are changed while they are borrowed, which the compiler refuses.
tags: [compile-error, single-file]
complexity: intermediate
mutations:
  - path: src/lockers.rs
    find: |2
              for locker in &mut self.0 {
                  if let Some((serial, _)) = locker.held.take_if(|(_, day)| today > *day + HOLD_DAYS) {
                      expired.push(serial);
    replace: |2
              for (place, locker) in self.0.iter().enumerate() {
                  if let Some((serial, _)) = locker.held.filter(|(_, day)| today > day + HOLD_DAYS) {
                      self.0[place].held = None;
                      expired.push(serial);
commitMessage: Expire lockers by their place
expect: fix
expectedFiles: [src/lockers.rs]
overfit:
  - path: src/lockers.rs
    find: "(place, locker) in self.0.iter().enumerate()"
    replace: "locker in &self.0"
  - path: src/lockers.rs
    find: "                self.0[place].held = None;\n"
    replace: ""
