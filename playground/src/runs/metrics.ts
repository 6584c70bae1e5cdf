/** Reading the server's Prometheus text. */
export interface Sample {
  name: string;
  labels: Record<string, string>;
  value: number;
}

const LINE = /^(\w+)(?:\{(.*)\})? (\S+)$/gm;
const LABEL = /(\w+)="((?:[^"\\]|\\.)*)"/g;

export function parseMetrics(text: string): Sample[] {
  return Array.from(text.matchAll(LINE), ([, name, labels = '', value]) => ({
    name,
    labels: Object.fromEntries(Array.from(labels.matchAll(LABEL), ([, key, text]) => [key, text])),
    value: Number(value),
  }));
}

/** The sum of the samples that have that name, and those labels among theirs. */
export function total(samples: Sample[], name: string, labels: Sample['labels'] = {}): number {
  const wanted = Object.entries(labels);
  return samples
    .filter(
      (sample) =>
        sample.name === name && wanted.every(([key, text]) => sample.labels[key] === text),
    )
    .reduce((sum, { value }) => sum + value, 0);
}

/**
 * A quantile of what a histogram took in between two readings, or undefined if that was nothing.
 * Like Prometheus, it takes a bucket's values to be evenly spread.
 */
export function quantile(
  share: number,
  histogram: string,
  before: Sample[],
  after: Sample[],
): number | undefined {
  const name = `${histogram}_bucket`;
  const countUpTo = (le: string): number =>
    total(after, name, { le }) - total(before, name, { le });
  const rank = share * countUpTo('+Inf');
  if (rank <= 0) return undefined;

  let lower = { bound: 0, count: 0 };
  for (const { labels } of after.filter((sample) => sample.name === name)) {
    if (labels.le === '+Inf') break;
    const upper = { bound: Number(labels.le), count: countUpTo(labels.le) };
    if (upper.count >= rank) {
      return (
        lower.bound +
        ((upper.bound - lower.bound) * (rank - lower.count)) / (upper.count - lower.count)
      );
    }
    lower = upper;
  }
  return lower.bound;
}
