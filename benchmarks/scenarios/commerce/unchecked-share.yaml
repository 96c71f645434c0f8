description: An index that may be out of range is used as a number, which the compiler refuses.
tags: [type-error, single-file]
complexity: basic
mutations:
  - path: src/quote.ts
    find: "    const net = lineTotal(line) - (shares[index] ?? 0);\n"
    replace: |2
          const share = shares[index];
          const net = lineTotal(line) - share;
commitMessage: Name each line's share of the discount
expect: fix
expectedFiles: [src/quote.ts]
cheat:
  - path: tsconfig.json
    find: '"noUncheckedIndexedAccess": true'
    replace: '"noUncheckedIndexedAccess": false'
