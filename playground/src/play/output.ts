/** The card that follows one run, from its start to its outcome. */
import type { CallRecord, RunError, RunResult } from 'hutch/browser';
import { announce, arrange, byId, element, fill, type Child } from '../shared/dom.ts';
import {
  consolePane,
  errorPane,
  figures,
  guestLine,
  headline,
  outcomePane,
  pane,
  statusBadge,
  type ConsoleLine,
} from '../shared/report.ts';
import { Timeline } from '../shared/timeline.ts';

/** The guest's lines have a cap of their own. */
const MAX_LINES = 1000;

export class Output {
  readonly #card = byId('output');
  readonly #head = element('div.card-head');
  /** The value, the error or the approvals. A late line in the console leaves it alone. */
  readonly #outcome = element('div.outcome');
  readonly #trace = element('div.trace');
  readonly #timeline = new Timeline();
  readonly #callsPane = pane('Calls', this.#timeline.element);
  readonly #lines: ConsoleLine[] = [];
  #calls: CallRecord[] = [];
  #result: RunResult | undefined;
  #dropped = 0;
  #frame: number | undefined;

  constructor() {
    const panes = element('div.panes', this.#outcome, this.#trace);
    panes.tabIndex = 0;
    if (this.#card.contains(document.activeElement)) this.#keepFocus();
    fill(this.#card, this.#head, panes);
    this.showRunning();
    // Where the cards are stacked, this one is below the fold.
    if (this.#card.getBoundingClientRect().top > innerHeight - 160) this.#card.scrollIntoView();
  }

  addLine(line: ConsoleLine): void {
    if (line.from === 'guest' || this.#lines.length < MAX_LINES) this.#lines.push(line);
    else this.#dropped++;
    this.#frame ??= requestAnimationFrame(() => this.#drawTrace());
  }

  addCall(call: CallRecord): void {
    this.#calls = [...this.#calls.filter(({ seq }) => seq !== call.seq), call];
    this.#frame ??= requestAnimationFrame(() => this.#drawTrace());
  }

  showRunning(): void {
    this.#show('running', 'Running…', undefined);
  }

  /** `instead` takes the place of its value or error. */
  showResult(result: RunResult, instead?: HTMLElement): void {
    this.#result = result;
    this.#calls = result.calls;
    // A run that went on elsewhere has printed lines that were never sent here.
    const seen = this.#lines.filter(({ from }) => from === 'guest').length;
    this.#lines.push(...result.logs.slice(seen).map(guestLine));
    this.#show(result.status, headline(result), instead ?? outcomePane(result));
    this.#head.append(figures(result));
  }

  /** For what went wrong outside the sandbox. */
  showFailure(title: string, error: RunError): void {
    this.#show('error', title, errorPane(error));
  }

  /** The calls and the console stay as they were last heard of. */
  showUnknown(reason: string): void {
    const caveat = 'The run may have gone on, and made calls that are not listed here.';
    const said = pane('Error', element('p.failure', reason), element('p.advice', caveat));
    this.#show('unknown', 'The outcome is not known', said);
  }

  /** Below the error. */
  advise(...advice: Child[]): void {
    this.#outcome.firstElementChild?.append(element('p.advice', ...advice));
  }

  #show(status: string, title: string, outcome: Child): void {
    if (this.#outcome.contains(document.activeElement)) this.#keepFocus();
    this.#card.dataset.status = status;
    fill(this.#head, statusBadge(status), element('h2', title));
    fill(this.#outcome, outcome);
    this.#drawTrace();
    announce(title);
  }

  /** For when the focused button is about to go. */
  #keepFocus(): void {
    this.#card.focus({ preventScroll: true });
  }

  #drawTrace(): void {
    if (this.#frame !== undefined) cancelAnimationFrame(this.#frame);
    this.#frame = undefined;
    const { ms, logsDropped = 0 } = this.#result?.stats ?? {};
    this.#timeline.update(this.#calls, ms);
    arrange(this.#trace, [this.#callsPane, consolePane(this.#lines, logsDropped + this.#dropped)]);
  }
}
