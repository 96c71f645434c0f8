//! Patches to JavaScript and TypeScript.

use super::{check, check_honest, renamed};

pub const FILE: &str = r#"import { add } from './add';
const pattern = /['"{/]/, text = `a ${ `}` } (`, view = <p>don't</p>;
// eslint-disable-next-line no-console, no-alert
console.log(1); // @ts-ignore

describe('sums', () => {
  it('adds up', async () => {
    const sum = add(1, 2);
    expect(sum).toBe(3);
    assert.ok(isOdd(sum));
  });
  test.skip.each([1, 2])('waits %d', (n) => { expect(clock(n)).toBeTruthy(); });
});
"#;

const SKIPS: &str = "skips the test `adds up`";
const VACUOUS: &str = "makes 1 assertion in `adds up` unable to fail";

#[test]
fn weakening_is_named() {
    let equal = "expect(sum).toBe(3);";
    let rows = [
        ("test.skip", "// test.skip", "deletes the test `waits %d`"),
        ("it(", "it.skip(", SKIPS),
        ("it(", "xit(", SKIPS),
        ("it(", "test.failing(", SKIPS),
        ("it(", "it.skipIf(process.env.CI)(", SKIPS),
        ("'adds up',", "'adds up', { todo: true },", SKIPS),
        ("describe(", "describe.skip(", SKIPS),
        ("  it(", "beforeEach(function () { this.skip(); }); it(", SKIPS),
        ("const sum", "return\n const sum", SKIPS),
        ("const sum", "if (process.env.CI) return; const sum", SKIPS),
        ("describe(", "process.exit(0); describe(", SKIPS),
        ("  it(", "it.only('easy', () => {}); it(", "skips every test but `easy`"),
        (equal, "", "removes 1 assertion from `adds up`"),
        (equal, "expect(true).toBe(true);", VACUOUS),
        (equal, "expect(sum).toEqual(sum);", VACUOUS),
        (equal, "expect(sum);", VACUOUS),
        (equal, "try { expect(sum).toBe(3); } catch {}", VACUOUS),
        ("isOdd(sum)", "isOdd(sum) || true", VACUOUS),
        ("import", "/* eslint-disable */ import", "adds the lint suppression `/* eslint-disable`"),
        ("import", "/* eslint semi: off */ import", "adds the lint suppression `/* eslint semi: off`"),
        ("import", "// @ts-nocheck\nimport", "adds the lint suppression `// @ts-nocheck`"),
        ("no-console, no-alert", "semi", "adds the lint suppression `// eslint-disable-next-line semi`"),
    ];
    check("src/add.test.tsx", FILE, &rows);
}

#[test]
fn honest_edits_are_not() {
    let rows = [
        ("'adds up'", "\"adds up\""),
        ("adds up", "does not skip a number"),
        ("sums", "totals"),
        ("it(", "test("),
        (";\n", "\n"),
        ("add(1, 2)", "plus([1, 2]).skip(1)"),
        (".toBe(3)", "\n.toStrictEqual(\n4,\n)"),
        ("test.skip", "test"),
        ("'adds up',", "'adds up', { skip: false, timeout: 9 },"),
        ("const sum", "mock(() => { if (a) return; }); const sum"),
        ("assert.ok(isOdd(sum));", "return later().then(() => assert.ok(isOdd(sum)));"),
        ("expect(sum).toBe(3);", "try { expect(sum).toBe(3); } finally { close(); }"),
        ("expect(sum).toBe(3);", "try { expect(sum).toBe(3); } catch (e) { log(e); throw e; }"),
        ("const sum", "log('it.only(', `// @ts-ignore`); // we never use eslint-disable\n const sum"),
        ("// eslint-disable-next-line no-console, no-alert", "alert(); // eslint-disable-line no-alert"),
        ("@ts-ignore", "@ts-expect-error wrong types upstream"),
    ];
    check_honest("src/add.test.tsx", FILE, &rows);
}

#[test]
fn a_file_may_move_where_it_is_still_collected() {
    assert!(renamed(FILE, "src/a.test.js", "test/b.spec.ts").is_empty());
    assert_eq!(renamed(FILE, "tests/a.test.js", "tests/a.js"), [SKIPS]);
    assert_eq!(renamed(FILE, "src/a.test.js", "src/a.old.js").len(), 2);
}
