description: An edit was committed without the formatter.
tags: [formatting, single-file]
complexity: basic
mutations:
  - path: src/schedule.rs
    find: |2
          let travel = match zone {
              Zone::Local => 1,
              Zone::National => 2,
              Zone::Island => 4,
          };
    replace: "    let travel = match zone { Zone::Local=>1, Zone::National=>2, Zone::Island=>4 };\n"
commitMessage: Put the days of travel on one line
expect: fix
rung: tool_fixer
expectedFiles: [src/schedule.rs]
