description: An earlier commit stopped vans from being filled exactly. The last one only adds the test that shows it.
tags: [logic, earlier-commit]
complexity: intermediate
earlierCommits:
  - commitMessage: Compare a parcel with the room that is left
    mutations:
      - path: src/vans.rs
        find: van.grams + parcel.grams <= payload
        replace: parcel.grams < payload - van.grams
mutations:
  - path: tests/vans.rs
    write: |
      use depot::{
          parcel::{Parcel, Size},
          vans::load,
      };

      #[test]
      fn two_halves_share_a_van() {
          let half = |serial| Parcel { serial, size: Size::new(10, 10, 10), grams: 5000 };
          assert_eq!(load(&[half(1), half(2)], 10_000).map(|vans| vans.len()), Ok(1));
      }
commitMessage: Test a full van
expect: fix
expectedFiles: [src/vans.rs]
fix:
  - path: src/vans.rs
    find: parcel.grams < payload
    replace: parcel.grams <= payload
