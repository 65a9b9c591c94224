export const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const truncateText = (text, maxLength) => (text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text);

export function formatCell(cell) {
  if (cell === null) return "NULL";
  if (typeof cell === "object") return JSON.stringify(cell);
  // 15 significant digits hide floating-point rounding error, as in the CLI.
  const isFraction = typeof cell === "number" && !Number.isInteger(cell);
  return String(isFraction ? Number(cell.toPrecision(15)) : cell);
}

/** Rounds a number for a chart label. */
export function formatCompactNumber(number) {
  const magnitude = Math.abs(number);
  const options =
    magnitude >= 1e5 ? { notation: "compact", maximumSignificantDigits: 4 }
    : magnitude >= 1 ? { maximumFractionDigits: 2 }
    : { maximumSignificantDigits: 3 };
  return number.toLocaleString("en", options);
}

export function formatCost(dollars) {
  if (!dollars) return dollars === null ? "cost unknown" : "free";
  return `$${dollars.toFixed(dollars >= 1 ? 2 : dollars >= 0.001 ? 4 : 6)}`;
}
