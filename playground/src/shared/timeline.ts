/** A run's calls: one row each, with its arguments, its decision and when it was in flight. */
import type { CallRecord } from 'hutch/browser';
import { element } from './dom.ts';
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

function details(call: CallRecord): HTMLElement {
  return element(
    'div.call-details',
    codeBlock(formatValue(call.input), 'value'),
    call.error && element('p.bad', revealed(call.error)),
    element('p', `Made at ${formatMs(call.at)}`, call.decision && `, ${call.decision}`),
  );
}

function row(call: CallRecord, spanMs: number): HTMLElement {
  const summary = element(
    'summary',
    element('span.seq', String(call.seq)),
    element(
      'span.what',
      element('code', element('b', revealed(call.fn)), ' ', revealed(formatBriefly(call.input))),
      badge(call),
    ),
    bar(call, spanMs),
    element('span.time', call.ms ? formatMs(call.ms) : ''),
  );
  const made = element('details', summary);
  made.addEventListener('toggle', () => made.append(details(call)), { once: true });
  return element('li', made);
}

export function timeline(calls: readonly CallRecord[], runMs: number): HTMLElement {
  const spanMs = calls.reduce((most, call) => Math.max(most, call.at + call.ms), runMs) || 1;
  const rows = calls.toSorted((a, b) => a.seq - b.seq).map((call) => row(call, spanMs));
  return element('ol.calls', ...rows);
}
