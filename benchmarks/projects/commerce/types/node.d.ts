// The little of Node that the tests use, so that the project needs no packages.

declare module "node:test" {
  export function test(name: string, body: () => void): void;
  export namespace test {
    function skip(name: string, body: () => void): void;
    function todo(name: string, body: () => void): void;
  }
}

declare module "node:assert/strict" {
  const assert: {
    ok(value: unknown, message?: string): void;
    equal(actual: unknown, expected: unknown, message?: string): void;
    deepEqual(actual: unknown, expected: unknown, message?: string): void;
    throws(body: () => unknown, expected?: RegExp): void;
  };
  export default assert;
}
