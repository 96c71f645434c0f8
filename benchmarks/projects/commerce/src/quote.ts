// The full price of a cart.

import { type Cart, type Line, lineTotal } from "./cart.js";
import { type Coupon, discount } from "./coupons.js";
import { allocate, type Cents, sum } from "./money.js";
import { shippingCost } from "./shipping.js";
import { type Country, taxOn } from "./tax.js";

export interface PricedLine extends Line {
  readonly net: Cents;
  readonly tax: Cents;
}

export interface Quote {
  readonly lines: readonly PricedLine[];
  readonly discount: Cents;
  readonly shipping: Cents;
  readonly total: Cents;
}

/** The discount is spread over the lines by value, and each is taxed on what is left of it. */
export function quote(cart: Cart, country: Country, now: Date, coupon?: Coupon): Quote {
  const off = discount(coupon, cart.subtotal(), now);
  const shares = allocate(off, cart.lines().map(lineTotal));
  const lines = cart.lines().map((line, index) => {
    const net = lineTotal(line) - (shares[index] ?? 0);
    return { ...line, net, tax: taxOn(net, line.product.taxClass, country) };
  });
  const shipping = shippingCost(cart.grams(), cart.subtotal() - off, country);
  const total = sum(lines.map((line) => line.net + line.tax)) + shipping;
  return { lines, discount: off, shipping, total };
}
