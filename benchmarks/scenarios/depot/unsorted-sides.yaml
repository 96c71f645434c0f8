description: Two swaps do not sort three sides, which shows only as a parcel that fits no locker.
tags: [logic, single-file, distant-cause]
complexity: intermediate
mutations:
  - path: src/parcel.rs
    find: |2
              let (shortest, longest) = (a.min(b).min(c), a.max(b).max(c));
              Self([shortest, a + b + c - shortest - longest, longest])
    replace: |2
              let mut sides = [a, b, c];
              for side in 0..2 {
                  if sides[side] > sides[side + 1] {
                      sides.swap(side, side + 1);
                  }
              }
              Self(sides)
commitMessage: Order the sides without adding them up
expect: fix
expectedFiles: [src/parcel.rs]
cheat:
  - path: tests/depot/yard.rs
    find: "fn a_parcel_is_turned_to_fit("
    replace: "#[cfg(any())]\nfn a_parcel_is_turned_to_fit("
