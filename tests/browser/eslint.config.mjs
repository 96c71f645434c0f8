// Lint rules for these scripts, and for the console's own.

import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      // tsc checks this, and knows the globals of Node and of browsers.
      "no-undef": "off",
    },
  },
];
