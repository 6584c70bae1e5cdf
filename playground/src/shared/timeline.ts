/** A run's calls: one row each, with its arguments, its decision and when it was in flight. */
import type { CallRecord } from 'hutch/browser';
import { arrange, element, fill, type Child } from './dom.ts';
import { codeBlock } from './syntax.ts';
import { formatBriefly, formatMs, formatValue, revealed } from './text.ts';

const DECISION_TONES = { approved: 'good', rejected: 'bad', deferred: 'wait', replayed: 'plain' };

function badge(call: CallRecord): HTMLElement | undefined {
  if (call.unfinished) return element('span.badge.wait', 'unfinished');
  if (call.error && call.decision !== 'rejected') return element('span.badge.bad', 'failed');
  return call.decision && element(`span.badge.${DECISION_TONES[call.decision]}`, call.decision);
}

function bar(call: CallRecord, spanMs: number): HTMLElement {
  const mark = element(call.ok ? 'i' : call.error ? 'i.bad' : 'i.wait');
  mark.style.setProperty('--start', `${(100 * call.at) / spanMs}%`);
  mark.style.setProperty('--length', `${(100 * call.ms) / spanMs}%`);
  return element('span.track', mark);
}

function details(call: CallRecord): Child[] {
  return [
    codeBlock(formatValue(call.input), 'value'),
    call.error && element('p.bad', revealed(call.error)),
    element('p', `Made at ${formatMs(call.at)}`, call.decision && `, ${call.decision}`),
  ];
}

class Row {
  readonly #summary = element('summary');
  readonly #body = element('div.call-details');
  readonly #details = element('details', this.#summary, this.#body) as HTMLDetailsElement;
  readonly element = element('li', this.#details);

  update(call: CallRecord, spanMs: number): void {
    fill(
      this.#summary,
      element('span.seq', String(call.seq)),
      element(
        'span.what',
        element('code', element('b', revealed(call.fn)), ' ', revealed(formatBriefly(call.input))),
        badge(call),
      ),
      bar(call, spanMs),
      element('span.time', call.ms ? formatMs(call.ms) : ''),
    );
    // Arguments can be long, so they are drawn only while the row is open.
    const drawDetails = (): void => fill(this.#body, ...(this.#details.open ? details(call) : []));
    this.#details.ontoggle = drawDetails;
    drawDetails();
  }
}

/** A call keeps its row, so an open row and the focus outlast an update. */
export class Timeline {
  readonly #list = element('ol.calls');
  readonly #none = element('p.none', 'None');
  readonly element = element('div', this.#list, this.#none);
  readonly #rows = new Map<number, Row>();

  update(calls: readonly CallRecord[], runMs = 0): void {
    const spanMs = calls.reduce((most, call) => Math.max(most, call.at + call.ms), runMs) || 1;
    const rows = calls
      .toSorted((a, b) => a.seq - b.seq)
      .map((call) => {
        const row = this.#rows.get(call.seq) ?? new Row();
        this.#rows.set(call.seq, row);
        row.update(call, spanMs);
        return row.element;
      });
    arrange(this.#list, rows);
    this.#none.hidden = rows.length > 0;
  }
}
