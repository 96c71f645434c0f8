// Value-added tax, which comes on top of the catalog's prices.

import type { TaxClass } from "./catalog.js";
import { TAX_RATES } from "./generated/tax-rates.js";
import { applyRate, type Cents } from "./money.js";

export type Country = keyof typeof TAX_RATES;

export function taxOn(net: Cents, taxClass: TaxClass, country: Country): Cents {
  return applyRate(net, TAX_RATES[country][taxClass]);
}
