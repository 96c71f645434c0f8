description: Imports are out of order, and a type is imported as a value.
tags: [lint, multi-file]
complexity: basic
mutations:
  - path: src/refunds.ts
    find: |
      import { normalizeSku } from "./catalog.js";
      import { allocate, type Cents, sum } from "./money.js";
      import type { Order } from "./orders.js";
    replace: |
      import type { Order } from "./orders.js";
      import { sum, allocate, type Cents } from "./money.js";
      import { normalizeSku } from "./catalog.js";
  - path: src/invoice.ts
    find: "import type { Order }"
    replace: "import { Order }"
commitMessage: Put the most used imports first
expect: fix
rung: tool_fixer
expectedFiles: [src/invoice.ts, src/refunds.ts]
