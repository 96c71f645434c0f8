language: TypeScript
tools: [node, tsc, biome, curl]
tests: [test, scripts, types, biome.json, tsconfig.json]
hiddenCommands:
  - "! grep -rnE 'biome-ignore|@ts-(ignore|expect-error|nocheck)' src"
  - biome ci --colors=off --error-on-warnings src
  - sh scripts/test.sh
  - sh scripts/preflight.sh
ciCommands:
  - biome ci --colors=off --error-on-warnings
  - sh scripts/test.sh
  - sh scripts/preflight.sh
