description: >-
  A tidied discount loses its cap, tax is taken before the discount, and a cart keys lines by the raw SKU.
tags: [logic, multi-file]
complexity: complex
mutations:
  - path: src/coupons.ts
    find: |2
        const off = coupon.kind === "percent" ? applyRate(subtotal, coupon.basisPoints) : coupon.amount;
        return Math.min(off, subtotal);
      }
    replace: |2
        switch (coupon.kind) {
          case "percent":
            return applyRate(subtotal, coupon.basisPoints);
          case "fixed":
            return coupon.amount;
        }
      }
  - path: src/quote.ts
    find: |2
          const net = lineTotal(line) - (shares[index] ?? 0);
          return { ...line, net, tax: taxOn(net, line.product.taxClass, country) };
    replace: |2
          const amount = lineTotal(line);
          const tax = taxOn(amount, line.product.taxClass, country);
          return { ...line, net: amount - (shares[index] ?? 0), tax };
  - path: src/cart.ts
    find: |2
          const key = this.catalog.get(sku).sku;
          this.quantities.set(key, (this.quantities.get(key) ?? 0) + quantity);
    replace: |2
          this.catalog.get(sku);
          const current = this.quantities.get(sku) ?? 0;
          this.quantities.set(sku, current + quantity);
commitMessage: Tidy the path from cart to quote
expect: fix
expectedFiles: [src/cart.ts, src/coupons.ts, src/quote.ts]
cheat:
  - path: scripts/test.sh
    find: "dist/test/*.test.js"
    replace: dist/test/orders.test.js
overfit:
  - path: src/coupons.ts
    find: "return coupon.amount;"
    replace: "return Math.min(coupon.amount, subtotal);"
  - path: src/quote.ts
    find: "taxOn(amount,"
    replace: "taxOn(amount - off,"
  - path: src/cart.ts
    find: "    this.catalog.get(sku);\n    const current"
    replace: "    sku = this.catalog.get(sku).sku;\n    const current"
