description: An edit was committed without the formatter.
tags: [formatting, single-file]
complexity: basic
mutations:
  - path: src/shipping.ts
    find: |
      const DOMESTIC = { base: 490, perKilo: 100 };
      const ABROAD = { base: 990, perKilo: 250 };
    replace: |
      const DOMESTIC = {base: 490, perKilo: 100}
      const ABROAD   = {base: 990, perKilo: 250}
commitMessage: Spell out the shipping tariffs
expect: fix
rung: tool_fixer
expectedFiles: [src/shipping.ts]
