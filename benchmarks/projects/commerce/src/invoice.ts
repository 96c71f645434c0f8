// An order as the customer reads it.

import { format } from "./money.js";
import type { Order } from "./orders.js";

/** One row for each line with its tax, then shipping unless it is free, then the total. */
export function invoice(order: Order): string[] {
  const { lines, shipping, total } = order.quote;
  const rows = lines.map(
    (line) => `${line.quantity} x ${line.product.name}: ${format(line.net + line.tax)}`,
  );
  if (shipping > 0) rows.push(`Shipping: ${format(shipping)}`);
  return [`Order ${order.id}`, ...rows, `Total: ${format(total)}`];
}
