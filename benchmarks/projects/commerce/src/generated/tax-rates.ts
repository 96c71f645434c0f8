// Exported from Finance's ledger. Do not edit: the next export overwrites it.

export const TAX_RATES = {
  DE: { standard: 1900, reduced: 700 },
  FR: { standard: 2000, reduced: 550 },
  NL: { standard: 2100, reduced: 900 },
  CH: { standard: 810, reduced: 260 },
} as const;
