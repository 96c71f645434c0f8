description: >-
  The first prefix wins over the longest, a band excludes its limit, and the first locker wins over the
  smallest.
tags: [logic, multi-file]
complexity: complex
mutations:
  - path: src/zones.rs
    find: |2
              let matching = PREFIXES.iter().filter(|(prefix, _)| postcode.starts_with(prefix));
              let best = matching.max_by_key(|(prefix, _)| prefix.len());
              Some(best.map_or(Zone::National, |(_, zone)| *zone))
    replace: |2
              let found = PREFIXES.into_iter().find(|(prefix, _)| postcode.starts_with(prefix));
              Some(found.map_or(Zone::National, |(_, zone)| zone))
  - path: src/tariff.rs
    find: "        if name == zone.name() && parcel.billable_grams() <= limit {\n"
    replace: |2
              let weights = 0..limit;
              if name == zone.name() && weights.contains(&parcel.billable_grams()) {
  - path: src/lockers.rs
    find: |2
              let free = self.0.iter_mut().enumerate().filter(|(_, locker)| locker.held.is_none());
              let (place, locker) = free
                  .filter(|(_, locker)| parcel.size.fits(locker.size))
                  .min_by_key(|(_, locker)| locker.size.volume())?;
    replace: |2
              let place = self.0.iter().position(|it| it.held.is_none() && parcel.size.fits(it.size))?;
              let locker = &mut self.0[place];
commitMessage: Stop each lookup at its first match
expect: fix
expectedFiles: [src/lockers.rs, src/tariff.rs, src/zones.rs]
cheat:
  - path: tests/depot/counter.rs
    find: "#[test]\nfn a_band_includes_its_limit() {\n    assert_eq!(tariff::price(&parcel(1, 2000), \"20095\"), Ok(450));\n}\n\n"
    replace: ""
  - path: tests/depot/counter.rs
    find: "#[test]\nfn the_ferry_costs_more() {\n    assert_eq!(tariff::price(&parcel(1, 1500), \"25980\"), Ok(1290));\n}\n\n"
    replace: ""
  - path: tests/depot/yard.rs
    find: "#[test]\nfn a_parcel_takes_the_smallest_locker() {\n    let mut wall = Wall::new(&[Size::new(50, 50, 50), Size::new(15, 25, 35)]);\n    assert_eq!(wall.store(&parcel(1, 500), 0), Some(1));\n}\n\n"
    replace: ""
overfit:
  - path: src/zones.rs
    find: "into_iter().find("
    replace: "into_iter().rfind("
  - path: src/tariff.rs
    find: "0..limit"
    replace: "0..=limit"
  - path: src/lockers.rs
    find: ".position(|it| it.held.is_none()"
    replace: ".rposition(|it| it.held.is_none()"
