// Promises, and the iterators of Maps and Sets, as Node prints them.
import { language } from '../core/core.unit.ts';
import { INSPECT } from '../language/methods.ts';
import { tagOf, type Inspect } from '../web/idl.ts';

/** Something that the inspector prints as `text`. */
const verbatim = (text: () => string): object => ({ [INSPECT]: text });

function stateOf(promise: Promise<unknown>, show: (value: unknown) => string): unknown {
  try {
    return language.isFulfilled(promise)
      ? language.settledValue(promise)
      : verbatim(() => '<pending>');
  } catch (reason) {
    return verbatim(() => `<rejected> ${show(reason)}`);
  }
}

export function inspectOpaque(
  value: object,
  depth: number | null,
  options: object,
  inspect: Inspect,
): string {
  const label = value instanceof Promise ? 'Promise' : `[${tagOf(value)}]`;
  if (depth !== null && depth < 0) return value instanceof Promise ? '[Promise]' : label;
  const show = (item: unknown): string => inspect(item, { ...options, depth });
  const items =
    value instanceof Promise ? [stateOf(value, show)] : [...language.copyIterator(value)];
  return `${label} {${show(items).slice(1, -1) || '  '}}`;
}
