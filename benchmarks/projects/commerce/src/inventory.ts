// The stock that can still be sold.

import type { Line } from "./cart.js";
import { normalizeSku } from "./catalog.js";

export class Inventory {
  private readonly stock = new Map<string, number>();

  available(sku: string): number {
    return this.stock.get(normalizeSku(sku)) ?? 0;
  }

  receive(sku: string, quantity: number): void {
    this.stock.set(normalizeSku(sku), this.available(sku) + quantity);
  }

  /** Takes every line out of stock, or throws and takes none. */
  reserve(lines: readonly Line[]): void {
    const short = lines.find((line) => this.available(line.product.sku) < line.quantity);
    if (short) throw new Error(`out of stock: ${short.product.sku}`);
    for (const line of lines) this.receive(line.product.sku, -line.quantity);
  }

  release(lines: readonly Line[]): void {
    for (const line of lines) this.receive(line.product.sku, line.quantity);
  }
}
