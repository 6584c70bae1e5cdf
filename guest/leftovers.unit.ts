// The `dropped` and `unread` of a run's result: work that did not finish, and content never read.
import { errors, host, type DroppedWork, type UnreadContent } from './core/core.unit.ts';

const MAX_NAMED = 20;

function describeCall({ fn, error }: DroppedWork['calls'][number]): string {
  const { line } = errors().report(error);
  return `whatever was to follow ${fn}${line ? ` (line ${line})` : ''}, which had not answered`;
}

const describeTimer = ({ delay, repeats }: DroppedWork['timers'][number]): string =>
  repeats ? `an interval timer of ${delay} ms` : `a timer of ${delay} ms, which had not fired`;

function nameSome<Item>(items: Item[], describe: (item: Item) => string, plural: string): string[] {
  const names = items.slice(0, MAX_NAMED).map(describe);
  return items.length > MAX_NAMED
    ? [...names, `${items.length - MAX_NAMED} more ${plural}`]
    : names;
}

export function describeLeftovers({ calls, timers }: DroppedWork, content: UnreadContent): object {
  const dropped = [
    ...nameSome(calls, describeCall, 'calls'),
    ...nameSome(timers, describeTimer, 'timers'),
  ];
  const kept = Object.values(content.results);
  if (content.count > kept.length) {
    dropped.push(`the unread $content of ${content.count - kept.length} results, for lack of room`);
  }
  // A tool that is called in a loop tends to add the same remark each time.
  const byText = new Map(kept.map((result) => [host.decodeText(result!.json), result!.fn]));
  const unread = Array.from(byText, ([text, fn]) => ({ fn, content: JSON.parse(text) }));
  return {
    dropped: dropped.length ? dropped : undefined,
    unread: unread.length ? unread : undefined,
  };
}
