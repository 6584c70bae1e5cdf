// A value as JSON text, by the rules of docs/values.md.
import { keys } from '../../../../guest/core/builtins.ts';
import { toPlain } from '../../../../guest/values/plain.ts';
import { cloneError, MAX_DEPTH } from '../../../../guest/values/tags.ts';

const { stringify } = JSON;
const { isArray } = Array;

/** The containers around a value, the innermost first. */
interface Trail {
  container: object;
  /** The member of it that is being written. */
  key: string | number;
  outer: Trail | undefined;
}

function pathOf(trail: Trail | undefined): string {
  if (!trail) return 'value';
  return pathOf(trail.outer) + (typeof trail.key === 'number' ? `[${trail.key}]` : `.${trail.key}`);
}

function writeContainer(original: object, plain: object, outer: Trail | undefined): string {
  let depth = 0;
  for (let step = outer; step; step = step.outer) {
    if (step.container === original) throw cloneError(`a cycle has no JSON (at ${pathOf(outer)})`);
    // Tags may have taken MAX_DEPTH already, and a table of shared values adds to that.
    if (++depth > MAX_DEPTH + 8) throw cloneError('a value is nested too deeply');
  }
  const trail: Trail = { container: original, key: 0, outer };
  let text = '';
  if (isArray(plain)) {
    for (let i = 0; i < plain.length; i++) {
      text += (i ? ',' : '') + (write(plain[(trail.key = i)], trail) ?? 'null');
    }
    return `[${text}]`;
  }
  const names = keys(plain);
  for (let i = 0; i < names.length; i++) {
    const member = write((plain as Record<string, unknown>)[(trail.key = names[i])], trail);
    if (member !== undefined) text += `${text && ','}${stringify(names[i])}:${member}`;
  }
  return `{${text}}`;
}

function write(value: unknown, trail: Trail | undefined): string | undefined {
  const plain = typeof value === 'object' && value !== null ? toPlain(value) : value;
  if (typeof plain === 'bigint') return `${plain}`;
  if (typeof plain === 'function') return undefined;
  if (typeof plain !== 'object' || plain === null) return stringify(plain);
  return writeContainer(value as object, plain, trail);
}

/** Undefined for what JSON drops. */
export const writeJson = (value: unknown): string | undefined => write(value, undefined);
