description: A new test reads the local date, and fails on the one runner that is set to a far time zone.
tags: [flaky]
complexity: intermediate
mutations:
  - path: test/pricing.test.ts
    find: 'test("a begun kilogram'
    replace: "test(\"a coupon that ended yesterday is refused\", () => {\n  const lastDay = `2025-03-${String(NOW.getDate() - 1).padStart(2, \"0\")}`;\n  assert.equal(discount({ kind: \"fixed\", amount: 500, lastDay }, 2000, NOW), 0);\n});\n\ntest(\"a begun kilogram"
commitMessage: Test a coupon that ends today
ciEnvironment:
  TZ: "Pacific/Kiritimati"
expect: rerun
