/** The calls of one run that wait for a person, with their exact arguments. */
import type { ApprovalScope, Decisions, PendingCall } from 'hutch/browser';
import { stringifyJson } from '../../../sdk/src/core/json.ts';
import { button, element } from './dom.ts';
import { codeBlock } from './syntax.ts';
import { revealed } from './text.ts';

export type Decide = (decisions: Decisions) => void;

/** Indentation could make a large, deep value hundreds of times its size. */
const MAX_INDENTED_CHARS = 10_000;
/** A reason may have 2,000 bytes, and a UTF-16 unit takes at most three. */
const MAX_REASON_CHARS = 666;

function exactText(input: unknown): string {
  const compact = stringifyJson(input);
  return compact.length > MAX_INDENTED_CHARS ? compact : stringifyJson(input, 2);
}

/** The fields that every button of one list reads: an approval's scope, a rejection's details. */
class DecisionForm {
  readonly #scope = document.createElement('select');
  readonly #reason = Object.assign(document.createElement('input'), {
    maxLength: MAX_REASON_CHARS,
    placeholder: 'Optional; the program gets it',
  });
  readonly #stop = Object.assign(document.createElement('input'), { type: 'checkbox' });

  constructor(offersAlways: boolean) {
    this.#scope.add(new Option('This call only', 'call'));
    this.#scope.add(new Option('This function, for this run', 'run'));
    if (offersAlways) this.#scope.add(new Option('This function, always', 'always'));
  }

  render(): HTMLElement {
    return element(
      'div.decision-form',
      element('label', 'An approval covers', this.#scope),
      element('label', 'Reason for a rejection', this.#reason),
      element('label.check', this.#stop, 'A rejection stops the run'),
    );
  }

  approval(approve: string[]): Decisions {
    return { approve, scope: this.#scope.value as ApprovalScope };
  }

  rejection(reject: string[]): Decisions {
    return { reject, reason: this.#reason.value.trim() || undefined, stop: this.#stop.checked };
  }
}

/** A decision names the calls that it was shown with, so only a scope covers one that came later. */
function choices(calls: PendingCall[], form: DecisionForm, decide: Decide): HTMLElement {
  const ids = calls.map((call) => call.callId);
  const together = ids.length > 1;
  const suffix = together ? ` all ${ids.length}` : '';
  const buttons = [
    button(`Reject${suffix}`, () => decide(form.rejection(ids))),
    button(`Approve${suffix}`, () => decide(form.approval(ids)), together ? 'primary' : 'strong'),
  ];
  if (!together)
    for (const one of buttons) one.ariaLabel = `${one.textContent} call ${calls[0].seq}`;
  return element('div.actions', ...buttons);
}

function title({ seq, fn, target }: PendingCall): HTMLElement {
  return element(
    'div.call-title',
    element('code', element('span.seq', String(seq)), revealed(fn)),
    target !== undefined && element('span.target', 'on ', revealed(target)),
  );
}

/**
 * Each `input` must be as it crosses the wire: JSON, with tags for anything else. `canGrant` says
 * that the run's sandbox has a store, in which an approval can outlast the run.
 */
export function approvalList(calls: PendingCall[], canGrant: boolean, decide: Decide): HTMLElement {
  const form = new DecisionForm(canGrant && !calls.every((call) => call.required));
  const items = calls.map((call) =>
    element(
      'li',
      title(call),
      codeBlock(exactText(call.input), 'value'),
      choices([call], form, decide),
    ),
  );
  return element(
    'div.approvals',
    element('ul', ...items),
    form.render(),
    calls.length > 1 && choices(calls, form, decide),
  );
}
