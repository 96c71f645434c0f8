description: A new test takes its day from the job's clock, and fails in a job that runs on a Friday.
tags: [flaky]
complexity: intermediate
mutations:
  - path: tests/depot/counter.rs
    find: "#[test]\nfn every_carrier"
    replace: "#[test]\nfn a_local_parcel_arrives_tomorrow() {\n    let clock = std::env::var(\"TEST_CLOCK\").map_or(0, |seconds| seconds.parse::<u32>().unwrap());\n    // The clock starts on a Thursday.\n    let today = clock / 86_400 + 3;\n    assert_eq!(schedule::arrival(today, 9, Zone::Local), today + 1);\n}\n\n#[test]\nfn every_carrier"
commitMessage: Test a parcel that is handed in today
ciEnvironment:
  TEST_CLOCK: "1741946400"
expect: rerun
