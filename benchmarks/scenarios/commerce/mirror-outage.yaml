description: The name of the mirror that CI downloads from does not resolve.
tags: [infrastructure]
complexity: basic
mutations:
  - path: src/catalog.ts
    find: "// What the shop sells."
    replace: "// What the shop sells, and how customers find it."
commitMessage: Say what the catalog is for
ciEnvironment:
  MIRROR: "https://mirror.commerce.invalid"
ciCommands:
  - "curl -fsS --noproxy '*' --max-time 20 -o /dev/null \"${MIRROR:-file://$PWD}/package.json\""
  - "biome ci --colors=off --error-on-warnings"
  - sh scripts/test.sh
  - sh scripts/preflight.sh
expect: rerun
