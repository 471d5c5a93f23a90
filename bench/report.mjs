// What the browser benchmarks share.

/** Percentiles are by the nearest rank. */
export function report(title, times) {
  const sorted = times.toSorted((a, b) => a - b);
  const percentile = (share) => sorted[Math.ceil(share * sorted.length) - 1].toFixed(1);
  console.log(`${title}: median ${percentile(0.5)} ms, 95th percentile ${percentile(0.95)} ms, of ${times.length}`);
}
