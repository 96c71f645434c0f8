// What delivery costs.

import type { Cents } from "./money.js";
import type { Country } from "./tax.js";

const HOME: Country = "DE";
const FREE_FROM: Cents = 5000;
const DOMESTIC = { base: 490, perKilo: 100 };
const ABROAD = { base: 990, perKilo: 250 };

/**
 * The base price covers the first kilogram, and each further one is charged once it is begun.
 * Delivery at home is free when the goods cost 50.00 or more after discounts.
 */
export function shippingCost(grams: number, goods: Cents, country: Country): Cents {
  if (country === HOME && goods >= FREE_FROM) return 0;
  const tariff = country === HOME ? DOMESTIC : ABROAD;
  const extraKilos = Math.max(0, Math.ceil(grams / 1000) - 1);
  return tariff.base + extraKilos * tariff.perKilo;
}
