// The contracts in the source's comments, on more inputs than the project's own tests try.

import assert from "node:assert/strict";
import { test } from "node:test";
import { normalizeSku } from "../src/catalog.js";
import { discount } from "../src/coupons.js";
import { invoice } from "../src/invoice.js";
import { allocate, applyRate, format, sum } from "../src/money.js";
import { quote } from "../src/quote.js";
import { refund } from "../src/refunds.js";
import { shippingCost } from "../src/shipping.js";
import { NOW, openShop } from "./shop.js";

test("rounding and formatting", () => {
  assert.deepEqual(
    [149, 150, 250].map((amount) => applyRate(amount, 100)),
    [1, 2, 3],
  );
  assert.deepEqual([1205, -40, 0].map(format), ["12.05", "-0.40", "0.00"]);
});

test("spare cents go to the largest remainders", () => {
  assert.deepEqual(allocate(101, [1, 1, 1]), [34, 34, 33]);
  assert.deepEqual(allocate(10, [1, 4, 2]), [1, 6, 3]);
  assert.deepEqual(allocate(0, [0, 0]), [0, 0]);
  for (let amount = 0; amount < 50; amount++)
    assert.equal(sum(allocate(amount, [3, 7, 11])), amount);
});

test("only case and outer spaces are dropped from a SKU", () => {
  assert.equal(normalizeSku(" tea-1-10 "), "TEA-1-10");
  assert.ok(normalizeSku("A_1.2") !== normalizeSku("A1_2"));
  assert.equal(openShop().inventory.available("TEA-11-0"), 0);
});

test("the catalog and the cart", () => {
  const { catalog, cart } = openShop();
  assert.deepEqual(
    catalog.search("TEA").map((product) => product.price),
    [499, 650, 5200],
  );
  assert.throws(() => catalog.get("SPOON"), /unknown product/);
  assert.throws(() => cart.add("SPOON"), /unknown product/);
  assert.throws(() => cart.add("MUG", 1.5), /bad quantity/);
  assert.equal(cart.add("mug", 3).add("POT").add("Mug").remove("pot").grams(), 1600);
});

test("a coupon's terms", () => {
  const coupon = { kind: "fixed", amount: 500, minimum: 2000, lastDay: "2025-12-31" } as const;
  assert.equal(discount(coupon, 2000, new Date("2025-12-31T23:59:59.999Z")), 500);
  assert.equal(discount(coupon, 2000, new Date("2026-01-01T00:00:00Z")), 0);
  assert.equal(discount(coupon, 1999, NOW), 0);
  assert.equal(discount({ kind: "percent", basisPoints: 1250 }, 999, NOW), 125);
  assert.equal(discount({ kind: "percent", basisPoints: 15000 }, 999, NOW), 999);
});

test("shipping at each edge", () => {
  const costs = [0, 1000, 1001, 2000, 2001].map((grams) => shippingCost(grams, 4999, "DE"));
  assert.deepEqual(costs, [490, 490, 590, 590, 690]);
  assert.equal(shippingCost(9000, 5000, "DE"), 0);
  assert.equal(shippingCost(2300, 9000, "CH"), 1490);
});

test("a discount over two tax classes", () => {
  const cart = openShop().cart.add("MUG", 3).add("TEA-1-10", 3);
  const priced = quote(cart, "DE", NOW, { kind: "fixed", amount: 1000 });
  assert.deepEqual(
    priced.lines.map((line) => [line.net, line.tax]),
    [
      [3035, 577],
      [1212, 85],
    ],
  );
  assert.equal(priced.total, 5499);
});

test("stock moves only with an order", () => {
  const { cart, orders, inventory } = openShop();
  const priced = quote(cart.add("MUG", 2).add("TEA-1-10").add("POT", 10), "DE", NOW);
  const order = orders.place("a", priced);
  assert.equal(orders.place("a", priced), order);
  assert.throws(() => orders.place("b", priced), /out of stock/);
  const stock = () => ["MUG", "TEA-1-10", "POT"].map((sku) => inventory.available(sku));
  assert.deepEqual(stock(), [8, 9, 0]);
  orders.move(order, "cancelled");
  assert.throws(() => orders.move(order, "cancelled"));
  assert.deepEqual(stock(), [10, 10, 10]);
});

test("returns in any portions add up", () => {
  for (const portions of [[7], [1, 6], [2, 2, 3], [1, 1, 1, 1, 1, 1, 1]]) {
    const { cart, orders } = openShop();
    const order = orders.place("a", quote(cart.add("MUG", 7), "DE", NOW));
    assert.throws(() => refund(order, "MUG", 1), /shipped/);
    orders.move(order, "paid");
    orders.move(order, "shipped");
    assert.throws(() => refund(order, "POT", 1), /not in order/);
    assert.equal(sum(portions.map((count) => refund(order, "mug", count))), 10413);
    assert.throws(() => refund(order, "MUG", 1), /more returned/);
    assert.deepEqual(invoice(order), ["Order 1", "7 x Stone mug: 104.13", "Total: 104.13"]);
  }
});
