/** The pool, the latency and the rate of runs, from successive readings of /metrics. */
import { fill } from '../shared/dom.ts';
import { server } from '../shared/server.ts';
import { formatMs } from '../shared/text.ts';
import { Chart } from './chart.ts';
import { parseMetrics, quantile, total, type Sample } from './metrics.ts';

const DURATION = 'hutch_run_duration_seconds';
/** Readings that are closer than this make a rate jump about. */
const LEAST_GAP_MS = 500;
/** After a longer gap, as when the page was hidden, a line starts afresh. */
const MOST_GAP_MS = 5000;

const [TEAL, STRAW, RED] = ['var(--host)', 'var(--straw)', 'var(--bad)'];
const formatCount = (count: number): string =>
  Number(count.toFixed(count < 10 ? 1 : 0)).toLocaleString('en');

export class Charts {
  readonly #pool = new Chart('Pool', { warm: TEAL, busy: STRAW, queued: RED }, formatCount);
  readonly #latency = new Chart('Latency', { p50: TEAL, p99: STRAW }, formatMs);
  readonly #rate = new Chart('Runs a second', { all: TEAL, failed: RED }, formatCount);
  #last = { at: -Infinity, samples: [] as Sample[] };

  constructor(parent: HTMLElement) {
    fill(parent, this.#pool.element, this.#latency.element, this.#rate.element);
  }

  async sample(): Promise<void> {
    if (performance.now() - this.#last.at < LEAST_GAP_MS) return;
    const after = parseMetrics(await server.request('GET', 'metrics'));
    const at = performance.now();
    const { at: then, samples: before } = this.#last;
    this.#last = { at, samples: after };

    const rate = (labels?: Sample['labels']): number =>
      (total(after, 'hutch_runs_total', labels) - total(before, 'hutch_runs_total', labels)) /
      ((at - then) / 1000);
    // The counts fall when the server has been started again.
    if (at - then > MOST_GAP_MS || rate() < 0) {
      for (const chart of [this.#pool, this.#latency, this.#rate]) chart.add(at, []);
    } else {
      const seconds = [0.5, 0.99].map((share) => quantile(share, DURATION, before, after));
      this.#latency.add(
        at,
        seconds.map((value) => value && value * 1000),
      );
      this.#rate.add(at, [rate(), rate({ status: 'error' }) + rate({ status: 'limit' })]);
    }
    const workers = (state: string): number => total(after, 'hutch_pool_workers', { state });
    this.#pool.add(at, [workers('warm'), workers('busy'), total(after, 'hutch_queue_length')]);
  }
}
