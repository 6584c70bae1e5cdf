/** The Runs page: the charts, the runs that wait, and the recent ones. */
import { arrange, byId, setNotice } from '../shared/dom.ts';
import { finishAll, type PolledPage } from '../shared/poller.ts';
import { server, type Status } from '../shared/server.ts';
import { Charts } from './charts.ts';
import { RecentRow } from './views.ts';
import { WaitingRuns } from './waiting.ts';

const MOST_RECENT = 30;
const APPROVER_HINT =
  'Deciding needs an approver’s token. Open the link that hutch serve printed, or choose Token.';

export class RunsPage implements PolledPage {
  readonly element = byId('runs-page');
  readonly #charts = new Charts(byId('charts'));
  readonly #waiting = new WaitingRuns();
  #rows = new Map<string, RecentRow>();

  /** The waiting runs are read while the page is hidden too, for the count beside its link. */
  async refresh(status: Status): Promise<void> {
    this.#charts.add(status);
    setNotice(byId('approver-hint'), status.approve ? '' : APPROVER_HINT);
    byId('link-welcome').toggleAttribute('data-approves', status.approve);
    await finishAll([
      this.#waiting.refresh(),
      ...(this.element.hidden ? [] : [this.#listRecent()]),
    ]);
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

  clear(): void {
    this.#waiting.clear();
    this.#show(new Map());
  }
}
