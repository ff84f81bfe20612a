// Numbers and times as they are shown. Instants are seconds since 1970, shown in UTC.

export const seconds = (iso) => Date.parse(iso) / 1000;
export const iso = (time) => new Date(time * 1000).toISOString();
export const clock = (time) => iso(time).slice(11, 19);
export const day = (time) => iso(time).slice(0, 10);
export const stamp = (time) => `${day(time)} ${clock(time)}`;

export const whole = (value) => value.toLocaleString("en-US");
export const compact = new Intl.NumberFormat("en-US", { notation: "compact" }).format;
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share, digits = 0) => `${(share * 100).toFixed(digits)}%`;
export const signed = (value) => `${value <= -0.005 ? "−" : value >= 0.005 ? "+" : ""}${Math.abs(value).toFixed(2)}`;
export const direction = (value) => (value > 0 ? "up" : value < 0 ? "down" : "flat");

/** Enough decimals for five figures, and at least two. */
export const decimals = (value) => Math.min(12, Math.max(2, 4 - Math.floor(Math.log10(Math.abs(value) || 1))));

export function price(value) {
  const digits = decimals(value);
  return value.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

const UNITS = [[86400, "d"], [3600, "h"], [60, "m"], [1, "s"]];

/** Exact, as the API reads it: 90s, 5m. */
export function duration(span) {
  const [size, unit] = UNITS.find(([size]) => span % size === 0);
  return `${span / size}${unit}`;
}

/** Rounded down to its largest unit. */
export function roughly(span) {
  const [size, unit] = UNITS.find(([size]) => span >= size) ?? UNITS.at(-1);
  return `${Math.floor(Math.max(0, span) / size)}${unit}`;
}
