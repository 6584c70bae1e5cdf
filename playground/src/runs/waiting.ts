/** The runs that wait for a person, that person's decisions, and the runs that have stalled. */
import type { Decisions } from 'hutch/browser';
import { announce, arrange, byId, setNotice } from '../shared/dom.ts';
import {
  approvalsKey,
  hasEnded,
  hasStatus,
  runPath,
  server,
  type RunSummary,
} from '../shared/server.ts';
import { messageOf, plural } from '../shared/text.ts';
import { stalledLine, versionOf, waitingCard } from './views.ts';

interface Entry {
  version: string;
  /** When this version was first seen. */
  seenAt: number;
  /** Of the calls on its card. */
  key: string;
  card?: HTMLElement;
  /** In place of a card, if no call waits for a decision. */
  line?: HTMLElement;
}

const MOST_SHOWN = 100;
/** A client that is still there mostly moves its run on within this time. */
const STALLED_AFTER_MS = 1500;

export class WaitingRuns {
  /** In the order in which they were first seen, so that no newcomer moves a card under a finger. */
  readonly #entries = new Map<string, Entry>();
  /** The server may yet refuse a decision on one of these runs, so its card stays as it is. */
  readonly #deciding = new Set<string>();
  readonly #notice = byId('decision-notice');

  async refresh(): Promise<void> {
    const [pending, interrupted] = await Promise.all(
      ['pending', 'interrupted'].map((status) =>
        server.listRuns(`status=${status}&limit=${MOST_SHOWN}`),
      ),
    );
    const runs = [...pending.runs, ...interrupted.runs];
    const kept = new Set([...runs.map(({ runId }) => runId), ...this.#deciding]);
    for (const runId of this.#entries.keys()) if (!kept.has(runId)) this.#entries.delete(runId);
    for (const run of runs.toReversed()) await this.#update(run);
    setNotice(
      byId('more-waiting'),
      pending.next ? 'Older runs wait too. They appear as these are decided.' : '',
    );
    this.#draw();
  }

  clear(): void {
    this.#entries.clear();
    setNotice(this.#notice);
    this.#draw();
  }

  async #update(summary: RunSummary): Promise<void> {
    const { runId } = summary;
    const version = versionOf(summary);
    const known = this.#entries.get(runId);
    if (known?.version === version) return;
    const run = await server.readRun(runId);
    if (this.#deciding.has(runId)) return;
    if ('truncated' in run || hasEnded(run)) return void this.#entries.delete(runId);
    const entry: Entry = { version, seenAt: performance.now(), key: approvalsKey(run) };
    const decide = (decisions: Decisions): void => void this.#decide(runId, decisions, entry.card!);
    if (!entry.key) entry.line = stalledLine(run, byId('stalled-notice'));
    else if (entry.key === known?.key) entry.card = known.card;
    else entry.card = waitingCard(run, decide, this.#notice);
    this.#entries.set(runId, entry);
  }

  #draw(): void {
    const entries = [...this.#entries.values()];
    const cards = entries.flatMap(({ card }) => card ?? []);
    arrange(byId('waiting'), cards);
    byId('none-waiting').hidden = cards.length > 0;
    setNotice(byId('waiting-count'), cards.length ? String(cards.length) : '');

    const lines = entries
      .filter(({ seenAt }) => performance.now() - seenAt > STALLED_AFTER_MS)
      .flatMap(({ line }) => line ?? []);
    arrange(byId('stalled'), lines);
    byId('stalled-section').hidden = lines.length === 0;
  }

  /** The reply comes once the run has ended or waits again. Until then it can still be cancelled. */
  async #decide(runId: string, decisions: Decisions, card: HTMLElement): Promise<void> {
    const setDeciding = (isDeciding: boolean): void => {
      this.#deciding[isDeciding ? 'add' : 'delete'](runId);
      card.querySelector<HTMLElement>('.deciding')!.hidden = !isDeciding;
      for (const button of card.querySelectorAll<HTMLButtonElement>('.approvals button'))
        button.disabled = isDeciding;
    };
    byId('waiting-title').focus({ preventScroll: true });
    setDeciding(true);
    setNotice(this.#notice);
    try {
      await server.request('POST', `${runPath(runId)}/resume`, decisions);
      const { approve, reject = [] } = decisions;
      announce(
        `${approve ? 'Approved' : 'Rejected'} ${plural((approve ?? reject).length, 'call')}`,
      );
      // The buttons stay disabled until the next poll has taken the card away.
      this.#deciding.delete(runId);
    } catch (thrown) {
      const doubt = hasStatus(thrown, 0) ? ' It may or may not have had the decision.' : '';
      setNotice(this.#notice, messageOf(thrown) + doubt);
      this.#notice.scrollIntoView({ block: 'nearest' });
      setDeciding(false);
    }
    dispatchEvent(new Event('stale'));
  }
}
