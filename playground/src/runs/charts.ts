/** The pool, the latency and the rate of runs, from successive readings of /v1/status. */
import { fill } from '../shared/dom.ts';
import type { Status } from '../shared/server.ts';
import { formatMs } from '../shared/text.ts';
import { Chart } from './chart.ts';

/** Readings that are closer than this make a rate jump about. */
const LEAST_GAP_MS = 500;
/** After a longer gap, as when the tab was hidden, a line starts afresh. */
const MOST_GAP_MS = 10_000;

const [TEAL, STRAW, RED] = ['var(--host)', 'var(--straw)', 'var(--bad)'];
const formatCount = (count: number): string => Math.round(count).toLocaleString('en');

export class Charts {
  readonly #pool = new Chart('Workers', { warm: TEAL, busy: STRAW, queued: RED }, formatCount);
  readonly #latency = new Chart('Latency', { p50: TEAL, p99: STRAW }, formatMs);
  readonly #starts = new Chart('Starts a second', { warm: TEAL, cold: STRAW }, formatCount);
  #last = { at: -Infinity, starts: [0, 0] };

  constructor(parent: HTMLElement) {
    fill(parent, this.#pool.element, this.#latency.element, this.#starts.element);
  }

  add({ pool, latencyMs }: Status): void {
    const now = { at: performance.now(), starts: [pool.warmStarts, pool.coldStarts] };
    const gapMs = now.at - this.#last.at;
    if (gapMs < LEAST_GAP_MS) return;
    const rates = now.starts.map(
      (count, index) => ((count - this.#last.starts[index]) * 1000) / gapMs,
    );
    this.#last = now;

    // The counts fall when the server has been started again.
    if (gapMs > MOST_GAP_MS || rates.some((rate) => rate < 0)) {
      for (const chart of [this.#pool, this.#latency, this.#starts]) chart.add(now.at, []);
    } else {
      this.#starts.add(now.at, rates);
    }
    this.#pool.add(now.at, [pool.idle, pool.busy, pool.queued]);
    this.#latency.add(now.at, [latencyMs.p50, latencyMs.p99]);
  }
}
