/** The runs that wait for a person, and that person's decisions. */
import type { Decisions } from 'hutch/browser';
import { announce, arrange, byId, setNotice } from '../shared/dom.ts';
import { approvalsKey, runPath, server, type RunSummary } from '../shared/server.ts';
import { messageOf, plural } from '../shared/text.ts';
import { versionOf, waitingCard } from './views.ts';

interface Entry {
  version: string;
  /** Of the calls on its card. */
  key: string;
  card?: HTMLElement;
}

const MOST_SHOWN = 100;

export class WaitingRuns {
  /** In the order in which they were first seen, so that no newcomer moves a card under a finger. */
  readonly #entries = new Map<string, Entry>();
  readonly #onDecided: () => void;

  constructor(onDecided: () => void) {
    this.#onDecided = onDecided;
  }

  async refresh(): Promise<void> {
    const { runs, next } = await server.listRuns(`status=pending&limit=${MOST_SHOWN}`);
    const listed = new Set(runs.map(({ runId }) => runId));
    for (const runId of this.#entries.keys()) if (!listed.has(runId)) this.#entries.delete(runId);
    for (const run of runs.toReversed()) await this.#update(run);
    setNotice(
      byId('more-waiting'),
      next ? 'Older runs wait too. They appear as these are decided.' : '',
    );
    this.#draw();
  }

  clear(): void {
    this.#entries.clear();
    setNotice(byId('decision-notice'));
    this.#draw();
  }

  async #update(summary: RunSummary): Promise<void> {
    const { runId } = summary;
    const version = versionOf(summary);
    const known = this.#entries.get(runId);
    if (known?.version === version) return;
    const run = await server.readRun(runId);
    const entry: Entry = { version, key: approvalsKey(run) };
    if (entry.key === known?.key) {
      entry.card = known.card;
    } else if (entry.key && !('truncated' in run)) {
      entry.card = waitingCard(
        run,
        (decisions) => void this.#decide(runId, decisions, entry.card!),
      );
    }
    this.#entries.set(runId, entry);
  }

  #draw(): void {
    const cards = [...this.#entries.values()].flatMap(({ card }) => card ?? []);
    arrange(byId('waiting'), cards);
    byId('none-waiting').hidden = cards.length > 0;
    setNotice(byId('waiting-count'), cards.length ? String(cards.length) : '');
  }

  /** The reply comes once the run has ended or waits again. Meanwhile the list shows its progress. */
  async #decide(runId: string, decisions: Decisions, card: HTMLElement): Promise<void> {
    const buttons = card.querySelectorAll('button');
    byId('waiting-title').focus({ preventScroll: true });
    for (const button of buttons) button.disabled = true;
    setNotice(byId('decision-notice'));
    try {
      await server.request('POST', `${runPath(runId)}/resume`, decisions);
      const { approve, reject = [] } = decisions;
      announce(
        `${approve ? 'Approved' : 'Rejected'} ${plural((approve ?? reject).length, 'call')}`,
      );
    } catch (thrown) {
      setNotice(byId('decision-notice'), messageOf(thrown));
      byId('decision-notice').scrollIntoView({ block: 'nearest' });
      for (const button of buttons) button.disabled = false;
    }
    this.#onDecided();
  }
}
