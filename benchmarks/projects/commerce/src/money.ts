// Arithmetic on whole cents.

export type Cents = number;

export function sum(amounts: readonly number[]): number {
  return amounts.reduce((total, amount) => total + amount, 0);
}

/** A share of an amount, to the nearest cent. Half a cent goes up. */
export function applyRate(amount: Cents, basisPoints: number): Cents {
  return Math.floor((amount * basisPoints + 5000) / 10000);
}

/**
 * Splits an amount in proportion to weights. The parts add up to the amount: spare cents go to the
 * largest remainders, and to the earliest among equals.
 */
export function allocate(amount: Cents, weights: readonly number[]): Cents[] {
  const whole = sum(weights);
  if (whole === 0) return weights.map(() => 0);
  const parts = weights.map((weight) => Math.floor((amount * weight) / whole));
  const favoured = weights
    .map((weight, index) => ({ index, remainder: (amount * weight) % whole }))
    .sort((a, b) => b.remainder - a.remainder)
    .slice(0, amount - sum(parts))
    .map(({ index }) => index);
  return parts.map((part, index) => (favoured.includes(index) ? part + 1 : part));
}

/** As on an invoice: `12.05`, or `-0.40`. */
export function format(amount: Cents): string {
  const size = Math.abs(amount);
  const cents = String(size % 100).padStart(2, "0");
  return `${amount < 0 ? "-" : ""}${Math.floor(size / 100)}.${cents}`;
}
