/** The calls of one run that wait for a person, with their exact arguments. */
import type { PendingCall } from 'hutch/browser';
import { stringifyJson } from '../../../sdk/src/core/json.ts';
import { button, element } from './dom.ts';
import { codeBlock } from './syntax.ts';
import { revealed } from './text.ts';

export interface Decisions {
  approve?: string[];
  reject?: string[];
}

export type Decide = (decisions: Decisions) => void;

/** Indentation could make a large, deep value hundreds of times its size. */
const MAX_INDENTED_CHARS = 10_000;

function exactText(input: unknown): string {
  const compact = stringifyJson(input);
  return compact.length > MAX_INDENTED_CHARS ? compact : stringifyJson(input, 2);
}

/** A decision names the calls that it was shown with, so it cannot cover one that came later. */
function choices(calls: PendingCall[], decide: Decide): HTMLElement {
  const ids = calls.map((call) => call.callId);
  const together = ids.length > 1;
  const suffix = together ? ` all ${ids.length}` : '';
  const buttons = [
    button(`Reject${suffix}`, () => decide({ reject: ids })),
    button(`Approve${suffix}`, () => decide({ approve: ids }), together ? 'primary' : 'strong'),
  ];
  if (!together)
    for (const one of buttons) one.ariaLabel = `${one.textContent} call ${calls[0].seq}`;
  return element('div.actions', ...buttons);
}

/** Each `input` must be as it crosses the wire: JSON, with tags for anything else. */
export function approvalList(calls: PendingCall[], decide: Decide): HTMLElement {
  const items = calls.map((call) =>
    element(
      'li',
      element('code', element('span.seq', String(call.seq)), revealed(call.fn)),
      codeBlock(exactText(call.input), 'value'),
      choices([call], decide),
    ),
  );
  return element(
    'div.approvals',
    element('ul', ...items),
    calls.length > 1 && choices(calls, decide),
  );
}
