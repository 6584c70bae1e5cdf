/** A stored run as the Runs page shows it: a card while it waits, and a row among the recent. */
import { unpackResult } from '../../../sdk/src/core/result.ts';
import { approvalList, type Decide } from '../shared/approvals.ts';
import { element, fill } from '../shared/dom.ts';
import {
  callsPane,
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
  server,
  type RunRecord,
  type RunSummary,
  type StoredRun,
} from '../shared/server.ts';
import { codeBlock } from '../shared/syntax.ts';
import { messageOf, revealed } from '../shared/text.ts';

function facts({ runId, tenant, createdAt }: RunSummary | StoredRun): HTMLElement {
  const created = new Date(createdAt);
  const isToday = created.toDateString() === new Date().toDateString();
  const time = isToday ? created.toLocaleTimeString() : created.toLocaleString();
  return element(
    'span.run-facts',
    tenant && revealed(`${tenant} · `),
    element('code', runId),
    ` · ${time}`,
  );
}

function codePane(code: string, title = 'Code'): HTMLElement {
  const made = pane(title, codeBlock(code, 'program'));
  made.classList.add('source-code');
  return made;
}

export function waitingCard(run: StoredRun, decide: Decide): HTMLElement {
  const calls = awaitingApproval(run);
  const card = element(
    'article.card',
    element('div.card-head', statusBadge(run.status), element('h3', headline(run)), facts(run)),
    element(
      'div.split',
      codePane(run.code),
      pane('Exact arguments', approvalList(calls, true, decide)),
    ),
  );
  card.ariaLabel = `Run ${run.runId}`;
  return card;
}

function report(run: RunRecord): HTMLElement[] {
  if ('truncated' in run) {
    const why = run.status === 'running' ? 'It has not ended yet.' : 'It was too large to keep.';
    return [codePane(run.preview, 'Start of the code'), pane('Outcome', element('p.none', why))];
  }
  const trace = element(
    'div',
    outcomePane(unpackResult(run, {})) ?? pane('Outcome', element('p.none', headline(run))),
    callsPane(run.calls, run.stats.ms),
    consolePane(run.logs.map(guestLine), run.stats.logsDropped),
    pane('Used', figures(run)),
  );
  return [codePane(run.code), trace];
}

/** Reads the whole run once it is opened. */
export class RecentRow {
  readonly element = element('details') as HTMLDetailsElement;
  readonly #summary = element('summary');
  readonly #body = element('div.split');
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
    const preview = element('code.preview', revealed(run.preview.replace(/[\r\n\t ]+/g, ' ')));
    fill(this.#summary, statusBadge(run.status), preview, facts(run));
    void this.#read();
  }

  async #read(): Promise<void> {
    if (!this.element.open) return;
    try {
      fill(this.#body, ...report(await server.readRun(this.#runId)));
    } catch (thrown) {
      fill(this.#body, pane('Error', element('p.failure', messageOf(thrown))));
    }
  }
}

export const versionOf = ({ status, updatedAt }: RunSummary): string => `${status} ${updatedAt}`;
