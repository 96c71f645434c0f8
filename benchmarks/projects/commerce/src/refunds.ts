// Money back for returned goods.

import { normalizeSku } from "./catalog.js";
import { allocate, type Cents, sum } from "./money.js";
import type { Order } from "./orders.js";

/**
 * Records a return and gives what was paid for those units, with tax and without shipping.
 * However a line comes back, its refunds add up to exactly what it cost.
 */
export function refund(order: Order, sku: string, quantity: number): Cents {
  if (order.status !== "shipped") throw new Error("only a shipped order can be returned");
  const key = normalizeSku(sku);
  const line = order.quote.lines.find((candidate) => candidate.product.sku === key);
  if (!line) throw new Error(`${key} is not in order ${order.id}`);
  const before = order.returned.get(key) ?? 0;
  if (before + quantity > line.quantity) throw new Error("more returned than bought");
  order.returned.set(key, before + quantity);
  const units = allocate(line.net + line.tax, new Array<number>(line.quantity).fill(1));
  return sum(units.slice(before, before + quantity));
}
