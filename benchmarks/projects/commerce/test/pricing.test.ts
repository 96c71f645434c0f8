import assert from "node:assert/strict";
import { test } from "node:test";
import { discount } from "../src/coupons.js";
import { quote } from "../src/quote.js";
import { shippingCost } from "../src/shipping.js";
import { taxOn } from "../src/tax.js";
import { NOW, openShop } from "./shop.js";

test("a cart keeps one line for each product", () => {
  const { cart } = openShop();
  cart.add("MUG").add(" mug ", 2);
  assert.equal(cart.lines().length, 1);
  assert.equal(cart.subtotal(), 3750);
});

test("search needs every word", () => {
  const found = openShop().catalog.search("pot tea");
  assert.deepEqual(
    found.map((product) => product.sku),
    ["POT"],
  );
});

test("a coupon works on its last day", () => {
  const coupon = { kind: "fixed", amount: 500, lastDay: "2025-03-10" } as const;
  assert.equal(discount(coupon, 2000, NOW), 500);
});

test("a coupon takes off no more than the subtotal", () => {
  assert.equal(discount({ kind: "fixed", amount: 500 }, 300, NOW), 300);
});

test("a begun kilogram is charged", () => {
  assert.equal(shippingCost(400, 1000, "DE"), 490);
  assert.equal(shippingCost(1200, 1000, "DE"), 590);
});

test("tax follows the country and the class", () => {
  assert.equal(taxOn(10000, "standard", "DE"), 1900);
  assert.equal(taxOn(10000, "reduced", "FR"), 550);
});

test("tax is due on the discounted price", () => {
  const priced = quote(openShop().cart.add("MUG"), "DE", NOW, { kind: "fixed", amount: 250 });
  assert.equal(priced.lines[0]?.tax, 190);
});

test("a discount can cost the free shipping", () => {
  const cart = openShop().cart.add("MUG", 4);
  assert.equal(quote(cart, "DE", NOW).shipping, 0);
  assert.equal(quote(cart, "DE", NOW, { kind: "percent", basisPoints: 1000 }).shipping, 590);
});
