import assert from "node:assert/strict";
import { test } from "node:test";
import { invoice } from "../src/invoice.js";
import { quote } from "../src/quote.js";
import { refund } from "../src/refunds.js";
import { NOW, openShop } from "./shop.js";

test("a repeated checkout reserves once", () => {
  const { cart, orders, inventory } = openShop();
  const priced = quote(cart.add("MUG", 2), "DE", NOW);
  assert.equal(orders.place("a", priced), orders.place("a", priced));
  assert.equal(inventory.available("MUG"), 8);
});

test("a checkout that fails leaves the stock alone", () => {
  const { cart, orders, inventory } = openShop();
  const priced = quote(cart.add("MUG").add("POT", 11), "DE", NOW);
  assert.throws(() => orders.place("a", priced), /out of stock: POT/);
  assert.equal(inventory.available("MUG"), 10);
});

test("a shipped order cannot be cancelled", () => {
  const { cart, orders, inventory } = openShop();
  const order = orders.place("a", quote(cart.add("POT"), "DE", NOW));
  orders.move(order, "paid");
  orders.move(order, "shipped");
  assert.throws(() => orders.move(order, "cancelled"), /cannot be cancelled/);
  assert.equal(inventory.available("POT"), 9);
});

test("returns one by one add up to what was paid", () => {
  const { cart, orders } = openShop();
  const order = orders.place("a", quote(cart.add("MUG", 3), "DE", NOW));
  orders.move(order, "paid");
  orders.move(order, "shipped");
  const refunded = refund(order, "MUG", 1) + refund(order, "MUG", 1) + refund(order, "MUG", 1);
  assert.equal(refunded, 4463);
});

test("an invoice lists goods, shipping and the total", () => {
  const { cart, orders } = openShop();
  const order = orders.place("a", quote(cart.add("TEA-1-10", 2), "NL", NOW));
  assert.deepEqual(invoice(order), [
    "Order 1",
    "2 x Green tea: 10.88",
    "Shipping: 9.90",
    "Total: 20.78",
  ]);
});
