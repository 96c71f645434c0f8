// A small shop for the tests.

import { Cart } from "../src/cart.js";
import { Catalog } from "../src/catalog.js";
import { Inventory } from "../src/inventory.js";
import { Orders } from "../src/orders.js";

export const NOW = new Date("2025-03-10T10:30:00Z");

export function openShop() {
  const catalog = new Catalog([
    { sku: "MUG", name: "Stone mug", price: 1250, grams: 400, taxClass: "standard" },
    { sku: "TEA-1-10", name: "Green tea", price: 499, grams: 100, taxClass: "reduced" },
    { sku: "TEA-11-0", name: "Black tea", price: 650, grams: 100, taxClass: "reduced" },
    { sku: "POT", name: "Iron tea pot", price: 5200, grams: 1800, taxClass: "standard" },
  ]);
  const inventory = new Inventory();
  for (const sku of ["MUG", "TEA-1-10", "POT"]) inventory.receive(sku, 10);
  return { catalog, inventory, cart: new Cart(catalog), orders: new Orders(inventory) };
}
