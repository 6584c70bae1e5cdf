/** A stored run as the Runs page shows it: a card or a line while it waits, and a row among the recent. */
import { unpackResult } from '../../../sdk/src/core/result.ts';
import { actionButton } from '../shared/action.ts';
import { approvalList, type Decide } from '../shared/approvals.ts';
import { alertNotice, arrange, element, fill } from '../shared/dom.ts';
import {
  consolePane,
  figures,
  guestLine,
  headline,
  outcomePane,
  pane,
  statusBadge,
} from '../shared/report.ts';
import {
  awaitingApproval,
  hasEnded,
  runPath,
  server,
  type RunRecord,
  type RunSummary,
  type StoredRun,
} from '../shared/server.ts';
import { codeBlock } from '../shared/syntax.ts';
import { formatTime, messageOf, revealed } from '../shared/text.ts';
import { Timeline } from '../shared/timeline.ts';

const MAX_PREVIEW_CHARS = 160;

function facts({ runId, tenant, createdAt }: RunSummary | StoredRun): HTMLElement {
  return element(
    'span.run-facts',
    tenant && revealed(`${tenant} · `),
    element('code', runId),
    ` · ${formatTime(createdAt)}`,
  );
}

function codePane(code: string, title = 'Code'): HTMLElement {
  const made = pane(title, codeBlock(code, 'program'));
  made.classList.add('source-code');
  return made;
}

const preview = (code: string): HTMLElement =>
  element('code.preview', revealed(code.slice(0, MAX_PREVIEW_CHARS).replace(/[\r\n\t ]+/g, ' ')));

/** For a run that has not ended. Resume is offered only where the server says that it can work. */
function runActions(run: RunRecord, notice: HTMLElement): HTMLElement {
  const { runId } = run;
  const action = (label: string, perform: () => Promise<unknown>): HTMLElement =>
    actionButton({ label, subject: `run ${runId}`, notice, perform });
  return element(
    'div.actions',
    'resumable' in run &&
      action('Resume', () => server.request('POST', `${runPath(runId)}/resume`, {})),
    action('Cancel', () => server.cancelRun(runId)),
  );
}

function whyStalled(run: StoredRun): string {
  if (run.resumable) return `${headline(run)}.`;
  const needsResults = run.status === 'pending' && run.pending.length > 0;
  return needsResults
    ? 'Waiting for its client to answer a call.'
    : `${headline(run)}. Only the client that began it can resume it.`;
}

/** A run that no decision can move on. */
export function stalledLine(run: StoredRun, notice: HTMLElement): HTMLElement {
  return element(
    'li',
    statusBadge(run.status),
    element('div', element('p', whyStalled(run)), preview(run.code), facts(run)),
    runActions(run, notice),
  );
}

export function waitingCard(run: StoredRun, decide: Decide, notice: HTMLElement): HTMLElement {
  const calls = awaitingApproval(run);
  const deciding = element('p.none.deciding', 'The decision is sent. Waiting for the server…');
  deciding.hidden = true;
  const card = element(
    'article.card',
    element(
      'div.card-head',
      statusBadge(run.status),
      element('h3', headline(run)),
      facts(run),
      runActions(run, notice),
    ),
    element(
      'div.split',
      codePane(run.code),
      pane('Exact arguments', approvalList(calls, true, decide), deciding),
    ),
  );
  card.ariaLabel = `Run ${run.runId}`;
  return card;
}

/** Reads the whole run once it is opened. */
export class RecentRow {
  readonly element = element('details') as HTMLDetailsElement;
  readonly #summary = element('summary');
  readonly #body = element('div.split');
  readonly #trace = element('div');
  readonly #timeline = new Timeline();
  readonly #calls = pane('Calls', this.#timeline.element);
  readonly #notice = alertNotice();
  readonly #runId: string;
  #version = '';

  constructor(runId: string) {
    this.#runId = runId;
    fill(this.element, this.#summary, this.#body);
    this.element.ontoggle = () => void this.#read();
  }

  update(run: RunSummary): void {
    if (this.#version === versionOf(run)) return;
    this.#version = versionOf(run);
    fill(this.#summary, statusBadge(run.status), preview(run.preview), facts(run));
    void this.#read();
  }

  async #read(): Promise<void> {
    if (!this.element.open) return;
    try {
      this.#draw(await server.readRun(this.#runId));
    } catch (thrown) {
      fill(this.#body, pane('Error', element('p.failure', messageOf(thrown))));
    }
  }

  /** The pane of calls stays in place, with its open rows and its focus. */
  #draw(run: RunRecord): void {
    const actions = hasEnded(run) ? [] : [this.#notice, runActions(run, this.#notice)];
    if ('truncated' in run) {
      const why = hasEnded(run) ? 'It was too large to keep.' : 'It has not ended yet.';
      const outcome = pane('Outcome', element('p.none', why), ...actions);
      return fill(this.#body, codePane(run.preview, 'Start of the code'), outcome);
    }
    const result = unpackResult(run, {});
    this.#timeline.update(run.calls, run.stats.ms);
    arrange(this.#trace, [
      outcomePane(result) ?? pane('Outcome', element('p.none', headline(run)), ...actions),
      this.#calls,
      consolePane(run.logs.map(guestLine), run.stats.logsDropped),
      pane('Used', figures(run)),
    ]);
    arrange(this.#body, [codePane(run.code), this.#trace]);
  }
}

export const versionOf = ({ status, updatedAt }: RunSummary): string => `${status} ${updatedAt}`;
