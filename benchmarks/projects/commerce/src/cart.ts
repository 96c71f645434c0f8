// A customer's choice of products.

import type { Catalog, Product } from "./catalog.js";
import { type Cents, sum } from "./money.js";

export interface Line {
  readonly product: Product;
  readonly quantity: number;
}

export function lineTotal(line: Line): Cents {
  return line.product.price * line.quantity;
}

export class Cart {
  private readonly quantities = new Map<string, number>();

  constructor(private readonly catalog: Catalog) {}

  /** Adds to what is there: a product has one line, however its SKU is spelled. */
  add(sku: string, quantity = 1): this {
    if (!Number.isInteger(quantity) || quantity < 1) throw new Error(`bad quantity ${quantity}`);
    const key = this.catalog.get(sku).sku;
    this.quantities.set(key, (this.quantities.get(key) ?? 0) + quantity);
    return this;
  }

  remove(sku: string): this {
    this.quantities.delete(this.catalog.get(sku).sku);
    return this;
  }

  lines(): Line[] {
    return [...this.quantities].map(([sku, quantity]) => ({
      product: this.catalog.get(sku),
      quantity,
    }));
  }

  subtotal(): Cents {
    return sum(this.lines().map(lineTotal));
  }

  grams(): number {
    return sum(this.lines().map((line) => line.product.grams * line.quantity));
  }
}
