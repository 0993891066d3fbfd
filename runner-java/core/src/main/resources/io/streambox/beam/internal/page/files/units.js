const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (number) => compact.format(number);
export const percent = (share) => `${Math.floor(100 * share)}%`;

export function bytes(number) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(number, 1)) / 10));
  const scaled = Number((number / 1024 ** power).toPrecision(3));
  return `${scaled} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function duration(millis) {
  const seconds = Math.floor(millis / 1000);
  if (seconds < 1) return `${Number(millis.toFixed(millis < 10 ? 1 : 0))} ms`;
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

// Beam's timestamps have a wider range than JavaScript's dates.
export function instant(millis) {
  const date = new Date(millis);
  return Number.isNaN(date.getTime()) ? `${millis} ms` : date.toISOString();
}
