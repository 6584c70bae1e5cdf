// Statistics and Markdown tables.

export function percentile(samples, fraction) {
  const sorted = samples.toSorted((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * fraction))];
}

export const median = (samples) => percentile(samples, 0.5);

/** To three significant digits. */
export const figure = (number) =>
  Number(number.toPrecision(3)).toLocaleString('en-US', { maximumFractionDigits: 4 });

export function printTable(title, header, rows) {
  const line = (cells) =>
    `| ${cells.map((cell) => (typeof cell === 'number' ? figure(cell) : cell)).join(' | ')} |`;
  console.log(
    [`\n### ${title}\n`, line(header), line(header.map(() => '---')), ...rows.map(line)].join('\n'),
  );
}
