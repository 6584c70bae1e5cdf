/** The Runs page. It asks the server every second while it is shown, and now and then otherwise. */
import { arrange, byId, setNotice } from '../shared/dom.ts';
import { APPROVER_ADVICE, TOKEN_ADVICE, needsToken, server } from '../shared/server.ts';
import { messageOf } from '../shared/text.ts';
import { Charts } from './charts.ts';
import { RecentRow } from './views.ts';
import { WaitingRuns } from './waiting.ts';

const SHOWN_POLL_MS = 1000;
const HIDDEN_POLL_MS = 5000;
const MOST_RECENT = 30;

export class RunsPage {
  readonly #page = byId('runs-page');
  readonly #charts = new Charts(byId('charts'));
  readonly #waiting = new WaitingRuns(() => this.refresh());
  #rows = new Map<string, RecentRow>();
  #timer: ReturnType<typeof setTimeout> | undefined;
  /** Polls take turns, so that an older reply never replaces a newer. */
  #turn = Promise.resolve();

  constructor() {
    document.addEventListener('visibilitychange', () => this.refresh());
    server.addEventListener('token', () => {
      this.#turn = this.#turn.then(() => this.#clear());
      this.refresh();
    });
  }

  refresh(): void {
    this.#turn = this.#turn.then(() => this.#poll());
  }

  async #poll(): Promise<void> {
    clearTimeout(this.#timer);
    if (document.hidden) return;
    const isShown = !this.#page.hidden;
    const parts = [this.#waiting.refresh(), isShown && this.#listRecent(), this.#readStatus()];
    const failure = (await Promise.allSettled(parts)).find((part) => part.status === 'rejected');
    // Only another token can help, and that refreshes the page.
    const isLocked = needsToken(failure?.reason);
    this.#page.toggleAttribute('data-locked', isLocked);
    setNotice(byId('runs-notice'), isLocked ? TOKEN_ADVICE : failure && messageOf(failure.reason));
    if (isLocked) return;
    this.#timer = setTimeout(() => this.refresh(), isShown ? SHOWN_POLL_MS : HIDDEN_POLL_MS);
  }

  async #readStatus(): Promise<void> {
    const status = await server.readStatus();
    this.#charts.add(status);
    setNotice(byId('approver-hint'), status.approve ? '' : APPROVER_ADVICE);
  }

  async #listRecent(): Promise<void> {
    const { runs } = await server.listRuns(`limit=${MOST_RECENT}`);
    const rows = new Map<string, RecentRow>();
    for (const run of runs) {
      const row = this.#rows.get(run.runId) ?? new RecentRow(run.runId);
      row.update(run);
      rows.set(run.runId, row);
    }
    // One that is being read stays, however old it has become.
    for (const [runId, row] of this.#rows) if (row.element.open) rows.set(runId, row);
    this.#show(rows);
  }

  #show(rows: Map<string, RecentRow>): void {
    this.#rows = rows;
    arrange(
      byId('recent'),
      Array.from(rows.values(), (row) => row.element),
    );
    byId('none-recent').hidden = rows.size > 0;
  }

  #clear(): void {
    this.#waiting.clear();
    this.#show(new Map());
  }
}
