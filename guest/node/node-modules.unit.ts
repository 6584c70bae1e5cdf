// Which of Node's modules there are. Each loads its unit when it is first imported.
import { PACKAGES_ROOT } from '../packages/archive.ts';

type Exports = Record<string, unknown>;

const defaultOf = (unit: string): Exports => loadUnit<{ default: Exports }>(unit).default;

const ofHost = (): Exports => loadUnit('node-host');

const MODULES: Record<string, () => unknown> = {
  assert: () => defaultOf('node-assert'),
  'assert/strict': () => defaultOf('node-assert').strict,
  buffer: () => defaultOf('node-buffer'),
  constants: () => ofHost().constants,
  crypto: () => defaultOf('node-crypto'),
  events: () => defaultOf('node-events'),
  module: () => ofHost().module,
  os: () => ofHost().os,
  path: () => defaultOf('node-path'),
  'path/posix': () => defaultOf('node-path'),
  perf_hooks: () => ({ performance: loadUnit<Exports>('performance').performance }),
  // A long-lived worker has a `process` of its own.
  process: () => Reflect.get(globalThis, 'process'),
  querystring: () => defaultOf('node-querystring'),
  readline: () => defaultOf('node-readline'),
  'readline/promises': () => defaultOf('node-readline').promises,
  stream: () => defaultOf('node-stream'),
  'stream/consumers': () => defaultOf('node-stream-consumers'),
  'stream/promises': () => defaultOf('node-stream').promises,
  'stream/web': () => defaultOf('node-stream-web'),
  string_decoder: () => defaultOf('node-string-decoder'),
  timers: () => defaultOf('node-timers'),
  'timers/promises': () => defaultOf('node-timers').promises,
  tty: () => ofHost().tty,
  url: () => defaultOf('node-url'),
  util: () => defaultOf('node-util'),
  'util/types': () => defaultOf('node-util').types,
  zlib: () => defaultOf('node-zlib'),
};

const PREFIX = 'node:';

/** A package loads `os` in passing, but a program would take its made-up answers for the host's. */
const isOffered = (name: string, referrer: string): boolean =>
  Object.hasOwn(MODULES, name) && (name !== 'os' || referrer.startsWith(PACKAGES_ROOT));

export function resolve(specifier: string, referrer = ''): string | undefined {
  const name = specifier.startsWith(PREFIX) ? specifier.slice(PREFIX.length) : specifier;
  return isOffered(name, referrer) ? PREFIX + name : undefined;
}

export function load(name: string): object {
  const exports = MODULES[name.slice(PREFIX.length)]() as Exports;
  return { ...exports, default: exports };
}

export const list = (): string[] => Object.keys(MODULES).flatMap((name) => resolve(name) ?? []);
