// Lint rules for the Node drivers.

import js from "@eslint/js";

export default [
  { ignores: ["venv/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      // tsc checks this, and knows Node's globals.
      "no-undef": "off",
    },
  },
];
