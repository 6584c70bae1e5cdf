/** How functions' names become identifiers, by the rules of docs/catalog.md. */
import { HutchError } from '../errors.ts';
import type { Functions, FunctionSpec } from '../functions.ts';

export interface Member {
  /** Its position among all the functions. */
  index: number;
  spec: FunctionSpec;
  /** The dotted path below the namespace, as given and as identifiers. Both may be empty. */
  name: string;
  ident: string;
}

export interface Namespace {
  name: string;
  ident: string;
  members: Member[];
}

const wordSet = (words: string): ReadonlySet<string> => new Set(words.split(/\s+/));

export const RESERVED = wordSet(`abstract arguments await boolean break byte case catch char class
  const continue debugger default delete do double else enum eval export extends false final finally
  float for function goto if implements import in instanceof int interface let long native new null
  package private protected public return short static super switch synchronized this throw throws
  transient true try typeof undefined var void volatile while with yield`);

/** Globals of a guest, or of the DOM and Node types that a compiler may load beside these. */
export const TAKEN_GLOBALS =
  wordSet(`Array ArrayBuffer Atomics Audio BigInt Blob Boolean Buffer Cache
  Clipboard Comment Crypto CSS DataView Date Document Element Error Event File FileSystem FormData
  Function Geolocation Headers History Image Infinity Intl Iterator JSON Location Map Math NaN
  Navigator Node Notification Number Object Option Performance Promise Proxy Range Reflect RegExp
  Report Request Response Screen Selection Set Storage String Symbol Text TextDecoder TextEncoder URL
  URLSearchParams Uint8Array WeakMap WeakSet WebAssembly WebSocket Window Worker alert atob blur btoa
  caches clearInterval clearTimeout close closed confirm console crypto decodeURI document encodeURI
  escape event exports external fetch focus frames global globalThis history hutch indexedDB input
  isFinite isNaN length localStorage location module name navigator open opener origin parent
  parseFloat parseInt performance print process prompt queueMicrotask require scheduler screen scroll
  sdk self sessionStorage setInterval setTimeout status stop structuredClone toolbar top unescape
  window`);

export const isIdentifier = (name: string): boolean =>
  /^[\p{ID_Start}_$][\p{ID_Continue}$]*$/u.test(name);

export function toIdentifier(name: string): string {
  const kept = name.replace(/[-.\p{White_Space}]/gu, '_').replace(/[^\p{ID_Continue}$]/gu, '');
  return isIdentifier(kept) ? kept : `_${kept}`;
}

/** Sixteen bits of the name's FNV-1a hash, so that a suffix does not depend on the other names. */
function suffixOf(name: string, round: number): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(name)) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  }
  return ((hash >> BigInt(16 * (round % 4))) & 0xffffn).toString(16).padStart(4, '0');
}

export function groupBy<Item, Key>(items: Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** Adds a suffix to each identifier that several names share, unless it is the name itself. */
function resolveClashes(members: Member[]): void {
  for (let round = 0; ; round++) {
    const groups = [...groupBy(members, ({ ident }) => ident).values()];
    const clashing = groups.filter((group) => group.length > 1).flat();
    if (clashing.length === 0) return;
    // Names whose hashes are equal would clash for ever.
    if (round > 8) throw new HutchError('InvalidFunction', `rename ${clashing[0].spec.name}`);
    for (const member of clashing) {
      if (member.ident !== member.name) member.ident += `_${suffixOf(member.name, round)}`;
    }
  }
}

export function namespacesOf(functions: Functions): Namespace[] {
  const spaces = new Map<string, Namespace>();
  for (const [index, spec] of (JSON.parse(functions.signature) as FunctionSpec[]).entries()) {
    const [name, ...path] = spec.name.split('.');
    const ident = toIdentifier(name);
    const space = spaces.get(ident) ?? { name, ident, members: [] };
    if (space.name !== name) {
      const message = `the namespaces ${space.name} and ${name} would both be sdk.${ident}`;
      throw new HutchError('InvalidFunction', message);
    }
    spaces.set(ident, space);
    space.members.push({
      index,
      spec,
      name: path.join('.'),
      ident: path.map(toIdentifier).join('.'),
    });
  }
  for (const { members } of spaces.values()) resolveClashes(members);
  return [...spaces.values()];
}

export interface NamedFunction {
  spec: FunctionSpec;
  namespace: string;
  /** Its whole name as a guest spells it, which is the `fn` of its calls. */
  fn: string;
}

/** In the order in which the functions were defined. */
export function guestNamesOf(functions: Functions): NamedFunction[] {
  const named: NamedFunction[] = [];
  for (const space of namespacesOf(functions)) {
    for (const { index, spec, ident } of space.members) {
      const fn = ident ? `${space.ident}.${ident}` : space.ident;
      named[index] = { spec, namespace: space.name, fn };
    }
  }
  return named;
}
