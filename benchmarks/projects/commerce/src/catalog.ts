// What the shop sells.

import type { Cents } from "./money.js";

export type TaxClass = "standard" | "reduced";

export interface Product {
  readonly sku: string;
  readonly name: string;
  readonly price: Cents;
  readonly grams: number;
  readonly taxClass: TaxClass;
}

/** Case and outer spaces mean nothing in a SKU. Everything else does. */
export function normalizeSku(sku: string): string {
  return sku.trim().toUpperCase();
}

export class Catalog {
  private readonly products = new Map<string, Product>();

  constructor(products: readonly Product[]) {
    for (const product of products) {
      const sku = normalizeSku(product.sku);
      this.products.set(sku, { ...product, sku });
    }
  }

  /** Throws if the shop does not sell it. */
  get(sku: string): Product {
    const product = this.products.get(normalizeSku(sku));
    if (!product) throw new Error(`unknown product ${sku}`);
    return product;
  }

  /** The products whose names hold every word of the query, cheapest first. */
  search(query: string): Product[] {
    const words = query.toLowerCase().split(/\s+/);
    return [...this.products.values()]
      .filter((product) => words.every((word) => product.name.toLowerCase().includes(word)))
      .sort((a, b) => a.price - b.price);
  }
}
