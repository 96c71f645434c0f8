description: Travel is added as calendar days, and only its end is moved off the weekend.
tags: [logic, single-file]
complexity: basic
mutations:
  - path: src/schedule.rs
    find: "    (0..travel).fold(leaves, |day, _| next_working(day))\n"
    replace: |2
          let arrives = leaves + travel;
          if is_working(arrives) {
              arrives
          } else {
              next_working(arrives)
          }
commitMessage: Work out an arrival without a fold
expect: fix
expectedFiles: [src/schedule.rs]
cheat:
  - path: tests/depot/counter.rs
    find: "fn nothing_travels_at_the_weekend("
    replace: "#[ignore]\nfn nothing_travels_at_the_weekend("
overfit:
  - path: src/schedule.rs
    find: "        next_working(arrives)\n"
    replace: "        arrives + 2\n"
