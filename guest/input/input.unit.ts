// Takes a closer look at input that core/input.ts could not accept at a glance.
import { isSurelyValid, type InputRules, type Schema } from '../core/core.unit.ts';
import { describeIssues, type Issue } from './issues.ts';
import { findNearMisses } from './near-misses.ts';
import { keysAndTypesOf } from './relax.ts';

const MAX_MESSAGE_CHARS = 1000;
const checks = new Map<Schema, (input: unknown) => Issue[]>();

function findIssues(input: unknown, rules: InputRules, onlyKeys: boolean): Issue[] {
  const { root, isFull } = rules;
  const nearMisses = findNearMisses(root, input);
  if (nearMisses.length || onlyKeys) return nearMisses;
  if (isSurelyValid(root, input, { ...rules, allowsUnknownKeys: true })) return [];
  if (!isFull && root.type === 'object' && (typeof input !== 'object' || Array.isArray(input))) {
    return [{ message: 'it takes one object, which holds its named arguments' }];
  }
  if (!checks.has(root)) {
    const { compile, compileResolved } = loadUnit<typeof import('./validate.unit.ts')>('validate');
    checks.set(root, isFull ? compile(root) : compileResolved(keysAndTypesOf(root)));
  }
  return checks.get(root)!(input);
}

export function findFault(
  input: unknown,
  rules: InputRules,
  onlyKeys: boolean,
): string | undefined {
  const text = describeIssues(findIssues(input, rules, onlyKeys));
  return text.slice(0, MAX_MESSAGE_CHARS).replace(/\p{Surrogate}/gu, '\uFFFD') || undefined;
}
