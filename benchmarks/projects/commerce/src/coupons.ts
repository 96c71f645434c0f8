// What a coupon takes off.

import { applyRate, type Cents } from "./money.js";

interface Terms {
  /** The smallest subtotal that qualifies. */
  readonly minimum?: Cents;
  /** The last day on which it works, in UTC, as `2025-03-31`. */
  readonly lastDay?: string;
}

export type Coupon = Terms &
  (
    | { readonly kind: "percent"; readonly basisPoints: number }
    | { readonly kind: "fixed"; readonly amount: Cents }
  );

function applies(coupon: Coupon, subtotal: Cents, now: Date): boolean {
  if (subtotal < (coupon.minimum ?? 0)) return false;
  return coupon.lastDay === undefined || now.toISOString().slice(0, 10) <= coupon.lastDay;
}

/** Nothing if the terms are not met, and never more than the subtotal. */
export function discount(coupon: Coupon | undefined, subtotal: Cents, now: Date): Cents {
  if (!coupon || !applies(coupon, subtotal, now)) return 0;
  const off = coupon.kind === "percent" ? applyRate(subtotal, coupon.basisPoints) : coupon.amount;
  return Math.min(off, subtotal);
}
