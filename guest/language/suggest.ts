// The real names that an unknown one may have been meant as.
import { defineHidden, knownFunctions, language, namespaceNames } from '../core/core.unit.ts';
import { nodesAt, spell } from './sites.ts';
import { isInGuestCode, isInProgram, parseStack, sourceOffset } from './stack.ts';

const MAX_SUGGESTED = 3;
const MAX_LISTED = 12;

const wordsOf = (name: string): string[] =>
  name
    .split(/[^\p{L}\p{N}]+|(?<=\p{Ll})(?=\p{Lu})/u)
    .map((word) => word.toLowerCase().replace(/s$/, ''))
    .filter(Boolean);

/** Lower is nearer: a typo, then shared words. Infinity if they are not alike. */
function remoteness(wanted: string, name: string): number {
  const edits = language.distance(wanted, name);
  if (edits <= wanted.length / 4) return edits / 100;
  const [a, b] = [wordsOf(wanted), wordsOf(name)];
  const shared = a.filter((word) => b.includes(word)).length;
  return shared ? 2 - shared / Math.max(a.length, b.length) : Infinity;
}

/** Paths are compared by their last name. If some differ only by a typo, only those are given. */
function nearest(wanted: string, paths: string[], below = Infinity): string[] {
  const ranked = paths
    .map((path) => ({ path, rank: remoteness(wanted, path.slice(path.lastIndexOf('.') + 1)) }))
    .filter(({ rank }) => rank < below)
    .sort((a, b) => a.rank - b.rank);
  return ranked
    .filter(({ rank }) => rank < 1 || ranked[0].rank >= 1)
    .slice(0, MAX_SUGGESTED)
    .map(({ path }) => path);
}

const didYouMean = (paths: string[]): string => `Did you mean ${paths.join(' or ')}?`;

function listed(names: string[]): string {
  const rest = names.length - MAX_LISTED;
  return names.slice(0, MAX_LISTED).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

function adviseOnSdk(key: string): string {
  const names = namespaceNames();
  if (!names.length) return 'This run has no tools.';
  const near = nearest(key, [...names.map((name) => `sdk.${name}`), ...knownFunctions()]);
  return near.length ? didYouMean(near) : `The namespaces are: ${listed(names)}.`;
}

function adviseOnNamespace(owner: string, namespace: object, key: string): string {
  const names = Object.keys(namespace);
  const near = nearest(key, names).map((name) => `${owner}.${name}`);
  if (near.length) return didYouMean(near);
  return names.length ? `${owner} has: ${listed(names)}.` : `${owner} has no functions.`;
}

/**
 * The value of a name that `sdk` or a namespace lacks. It is undefined, so that a program can test
 * for it, unless the program is about to fail on it anyway.
 */
export function readUnknown(holder: object, key: string, isSdk: boolean): undefined {
  const frame = parseStack(language.framesOf(new Error())).find(isInGuestCode);
  if (!frame || !isInProgram(frame)) return;
  const nodes = nodesAt(sourceOffset(frame));
  const [member, user] = nodes[0]?.type === 'Identifier' ? nodes.slice(1) : nodes;
  if (member?.type !== 'MemberExpression' || !('optional' in user) || user.optional) return;
  if (member !== (user.type === 'CallExpression' ? user.callee : user.object)) return;

  const owner = spell(member.object);
  const advice = isSdk ? adviseOnSdk(key) : adviseOnNamespace(owner, holder, key);
  const error = new TypeError(`${owner}.${key} does not exist. ${advice}`);
  defineHidden(error, 'name', 'UnknownFunction');
  throw error;
}

/** Words a ReferenceError. `isCalled` if the name stands before parentheses. */
export function explainUndefined(error: Error, name: string, isCalled: boolean): string {
  const message = `${name} is not defined`;
  if (name === 'module' || name === 'exports') {
    return `${message}. A program gives its value by return, or by export default.`;
  }
  const namespaces = namespaceNames();
  const tools = isCalled ? nearest(name, knownFunctions(), 1) : [];
  if (tools.length) {
    defineHidden(error, 'name', 'UnknownFunction');
    return `${message}. ${didYouMean(tools)}`;
  }
  const near = nearest(name, namespaces, 1).map((namespace) => `sdk.${namespace}`);
  if (near.length) return `${message}. ${didYouMean(near)}`;
  const isGuess = ['tools', 'codemode', 'mcp', 'api', 'functions'].includes(name);
  if (!namespaces.length || !(isGuess || isCalled)) return message;
  return `${message}. Tools are sdk.<namespace>.<function>, in: ${listed(namespaces)}.`;
}
