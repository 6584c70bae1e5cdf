/** What a run did: its status, its value or error, and its console. */
import type { Limit, LogEntry, RunError, RunResult } from 'hutch/browser';
import { element, type Child } from './dom.ts';
import { codeBlock } from './syntax.ts';
import { formatMs, formatValue, plural, revealed } from './text.ts';

export interface ConsoleLine extends Pick<LogEntry, 'level' | 'text'> {
  from: 'guest' | 'host';
}

const TONES: Record<string, string> = {
  ok: 'good',
  error: 'bad',
  limit: 'bad',
  pending: 'wait',
  interrupted: 'wait',
  up: 'good',
  down: 'bad',
  starting: 'running',
  running: 'running',
};

const LIMITS: Record<Limit, string> = {
  timeout: 'Stopped at the time cap',
  busy: 'Stopped at the busy cap',
  memory: 'Stopped at the memory cap',
  ops: 'Stopped at the call cap',
  input: 'Stopped at the input cap',
  output: 'Stopped at the output cap',
  crash: 'The sandbox ended',
};

export function statusBadge(status: string): HTMLElement {
  return element(`span.badge.status.${TONES[status] ?? 'plain'}`, status);
}

export function headline(result: RunResult): string {
  switch (result.status) {
    case 'ok':
      return 'Finished';
    case 'error':
      return 'The program threw';
    case 'limit':
      return LIMITS[result.limit];
    case 'aborted':
      return 'Stopped';
    case 'pending': {
      const gated = result.pending.filter((call) => call.kind === 'approval').length;
      if (gated) return `${plural(gated, 'call')} to approve`;
      return result.pending.length ? 'Waiting for its client' : 'Waiting to be resumed';
    }
    default:
      // A stored run may also be running, or interrupted.
      return (result as { status: string }).status === 'interrupted'
        ? 'Its process ended before it did'
        : 'It has not ended';
  }
}

export function figures({ stats }: RunResult): HTMLElement {
  const figure = (value: string, label: string): HTMLElement =>
    element('span', element('b', value), ` ${label}`);
  return element(
    'p.figures',
    figure(formatMs(stats.ms), 'in all'),
    figure(formatMs(stats.cpuMs), 'busy'),
    figure(String(stats.opsUsed), stats.opsUsed === 1 ? 'call' : 'calls'),
  );
}

export function pane(title: string, ...content: Child[]): HTMLElement {
  const made = element('section.pane', element('h3', title), ...content);
  made.ariaLabel = title;
  return made;
}

export function errorPane({ name, message, line }: RunError): HTMLElement {
  const place = line !== undefined && element('span.place', ` line ${line}`);
  return pane(
    'Error',
    element('p.failure', element('b', revealed(name)), place, '\n', revealed(message)),
  );
}

export function outcomePane(result: RunResult): HTMLElement | undefined {
  if (result.status === 'ok') {
    const dropped = (result.dropped ?? []).map((work) =>
      element('p.none', 'Dropped: ', revealed(work)),
    );
    return pane('Result', codeBlock(formatValue(result.value), 'value'), ...dropped);
  }
  return 'error' in result ? errorPane(result.error) : undefined;
}

export function consolePane(lines: readonly ConsoleLine[], dropped = 0): HTMLElement {
  const items = lines.map(({ from, level, text }) => {
    const item = element(
      `li.${from}`,
      element('span.source', from === 'guest' ? 'agent' : 'host'),
      (level === 'warn' || level === 'error') && element('span.unseen', level),
      element('samp', revealed(text)),
    );
    item.dataset.level = level;
    return item;
  });
  return pane(
    'Console',
    items.length ? element('ol.console', ...items) : element('p.none', 'Nothing printed'),
    dropped > 0 && element('p.none', `${plural(dropped, 'more line')} dropped`),
  );
}

export function guestLine({ level, text }: LogEntry): ConsoleLine {
  return { from: 'guest', level, text };
}
