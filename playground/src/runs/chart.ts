/** One line chart of the last minute, whose legend holds the newest values as text. */
import { element } from '../shared/dom.ts';

const WINDOW_MS = 60_000;

interface Point {
  at: number;
  /** One for each series. Undefined leaves a gap. */
  values: (number | undefined)[];
}

function svgElement(tag: string): SVGElement {
  return document.createElementNS('http://www.w3.org/2000/svg', tag);
}

/** The least of 1, 2, 5, 10, 20… that leaves the line some headroom. */
function ceilingFor(most: number): number {
  const wanted = Math.max(most * 1.1, 1);
  const power = 10 ** Math.floor(Math.log10(wanted));
  return power * ([1, 2, 5].find((step) => step * power >= wanted) ?? 10);
}

export class Chart {
  readonly element: HTMLElement;
  readonly #format: (value: number) => string;
  readonly #lines: { path: SVGElement; newest: HTMLElement }[] = [];
  readonly #ceiling = element('span');
  #points: Point[] = [];

  /** `series` gives each line's label and CSS colour. */
  constructor(title: string, series: Record<string, string>, format: (value: number) => string) {
    this.#format = format;
    const legend = element('span.figures');
    const plot = svgElement('svg');
    plot.setAttribute('viewBox', '0 0 100 100');
    plot.setAttribute('preserveAspectRatio', 'none');
    for (const [label, colour] of Object.entries(series)) {
      const line = { path: svgElement('path'), newest: element('b', '–') };
      const key = element('span', line.newest, ` ${label}`);
      for (const part of [key, line.path]) part.style.setProperty('--series', colour);
      legend.append(key);
      plot.prepend(line.path);
      this.#lines.push(line);
    }
    const times = element('p.axis', element('span', 'a minute ago'), element('span', 'now'));
    const picture = element('div.plot', element('p.axis', this.#ceiling), plot, times);
    picture.ariaHidden = 'true';
    this.element = element('figure.card.chart', element('figcaption', title, legend), picture);
  }

  add(now: number, values: Point['values']): void {
    this.#points = [...this.#points.filter(({ at }) => at >= now - WINDOW_MS), { at: now, values }];
    const all = this.#points.flatMap(({ values }) => values.map((value) => value ?? 0));
    const ceiling = ceilingFor(Math.max(...all));
    this.#ceiling.textContent = this.#format(ceiling);
    for (const [index, { path, newest }] of this.#lines.entries()) {
      const value = this.#points.findLast(({ values }) => values[index] !== undefined)?.values[
        index
      ];
      newest.textContent = value === undefined ? '–' : this.#format(value);
      path.setAttribute('d', this.#trace(index, now, ceiling));
    }
  }

  /** A point with no neighbours is a line of no length, which a round cap makes a dot. */
  #trace(index: number, now: number, ceiling: number): string {
    const steps = this.#points.map(({ at, values }, position) => {
      const value = values[index];
      if (value === undefined) return '';
      const joins = this.#points[position - 1]?.values[index] !== undefined;
      return `${joins ? 'L' : 'M'}${100 - (100 * (now - at)) / WINDOW_MS} ${100 - (100 * value) / ceiling}h0`;
    });
    return steps.join('');
  }
}
