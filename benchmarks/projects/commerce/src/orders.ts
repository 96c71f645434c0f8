// An order's life, from checkout to delivery.

import type { Inventory } from "./inventory.js";
import type { Quote } from "./quote.js";

export type Status = "placed" | "paid" | "shipped" | "cancelled";

const NEXT: Record<Status, readonly Status[]> = {
  placed: ["paid", "cancelled"],
  paid: ["shipped", "cancelled"],
  shipped: [],
  cancelled: [],
};

export interface Order {
  readonly id: number;
  readonly quote: Quote;
  status: Status;
  /** How many of each SKU have come back. */
  readonly returned: Map<string, number>;
}

export class Orders {
  private readonly byKey = new Map<string, Order>();

  constructor(private readonly inventory: Inventory) {}

  /** Reserves the stock. A repeated key gives the first order again, and reserves nothing. */
  place(key: string, quote: Quote): Order {
    const known = this.byKey.get(key);
    if (known) return known;
    if (quote.lines.length === 0) throw new Error("the cart is empty");
    this.inventory.reserve(quote.lines);
    const order: Order = { id: this.byKey.size + 1, quote, status: "placed", returned: new Map() };
    this.byKey.set(key, order);
    return order;
  }

  /** Cancelling puts the stock back. A move that is not allowed throws and changes nothing. */
  move(order: Order, to: Status): void {
    if (!NEXT[order.status].includes(to))
      throw new Error(`a ${order.status} order cannot be ${to}`);
    if (to === "cancelled") this.inventory.release(order.quote.lines);
    order.status = to;
  }
}
