//! The crate's interface, on logs in the shapes that real tools print.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod fingerprint;
mod infrastructure;
mod ranking;
mod reduce;
mod search;
mod signature;
mod source_file;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Lines that differ by more than their digits.
fn noise(count: u32, line: impl Fn(String) -> String) -> String {
    let word = |n: u32| n.wrapping_mul(2_654_435_761).to_le_bytes().map(|byte| char::from(b'g' + byte % 20));
    (0..count).map(|n| line(String::from_iter(word(n))) + "\n").collect()
}

const CARGO_TEST: &str = "\
test adds_prices ... FAILED
failures:
---- adds_prices stdout ----
thread 'adds_prices' (2618) panicked at src/lib.rs:402:53:
assertion `left == right` failed: wrong total
  left: 4
 right: 3
test result: FAILED. 400 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.24s
";

const RUSTC: &str = "\
error[E0308]: mismatched types
   --> src/lib.rs:402:53
    |
402 |     let total: u32 = adds_prices();
    |                      ^^^^^^^^^^^^^ expected `u32`, found `[u8; 4]`
error: could not compile `shop` (lib) due to 1 previous error
";

const PYTEST: &str = "\
=================================== FAILURES ===================================
_______________________________ test_adds_prices _______________________________
tmp_path = PosixPath('/tmp/pytest-of-root/pytest-2618/test_adds_prices0')
>       assert total(basket) == 3
E       assert 4 == 3
E        +  where 4 = total(<shop.Basket object at 0x7fb4726c6d10>)
test_shop.py:402: AssertionError
FAILED test_shop.py::test_adds_prices - assert 4 == 3
================= 1 failed, 400 passed, 400 warnings in 0.24s ==================
";

const NODE_TEST: &str = "\
not ok 400 - adds_prices
  ---
  duration_ms: 0.24
  location: '/home/runner/work/shop/test/a.test.js:402:53'
  error: |-
    Expected values to be strictly equal:
    4 !== 3
  stack: |-
    TestContext.<anonymous> (/home/runner/work/shop/test/a.test.js:402:53)
# pass 400
";

const JEST: &str = "\
FAIL test/total.test.js (0.24s)
  ● basket › adds_prices
    expect(received).toBe(expected) // Object.is equality
    Expected: 3
    Received: 4
    > 402 |   expect(total(basket)).toBe(3);
      at Object.toBe (/home/runner/work/shop/test/total.test.js:402:53)
Tests:       1 failed, 400 passed, 401 total
";

const GO_TEST: &str = "\
=== RUN   Test_adds_prices
    total_test.go:402: Total() = 4, want 3
--- FAIL: Test_adds_prices (0.24s)
FAIL\texample.com/shop\t0.24s
";

type Passing = fn(String) -> String;

/// A failure, and how the same tool reports what went well.
const TOOLS: [(&str, Passing); 6] = [
    (CARGO_TEST, |name| format!("test {name}::reports_an_error ... ok")),
    (RUSTC, |name| format!("warning: unused variable: `{name}`\n --> src/{name}.rs:1:5")),
    (PYTEST, |name| format!("test_{name}.py::test_error PASSED   [ 50%]")),
    (NODE_TEST, |name| format!("ok 7 - {name} throws TypeError: bad\n  ---\n  duration_ms: 0.1\n  ...")),
    (JEST, |name| format!("PASS test/{name}.test.js\n  ✓ fails on error (3 ms)")),
    (GO_TEST, |name| {
        format!("=== RUN   Test{name}\n    a_test.go:9: error: no {name}\n--- PASS: Test{name} (0.00s)")
    }),
];
