// A made-up table, for someone who has none at hand.

import { t } from "../../lib/language.js";

const PRICES = [48, 86, 125];

export function sampleTable() {
  const [regions, products] = [t("sample.regions").split(","), t("sample.products").split(",")];
  const lines = [t("sample.header")];
  for (let month = 1; month <= 12; month += 1) {
    regions.forEach((region, place) => {
      const product = (month + place) % products.length;
      const units = 20 + month * 3 + ((place * 37 + month * 11) % 41) + place * 6;
      const date = `2025-${String(month).padStart(2, "0")}-${10 + place * 4}`;
      lines.push([date, region, products[product], units, units * PRICES[product]].join());
    });
  }
  return new File([`${lines.join("\n")}\n`], t("sample.name"));
}
