// Which of Node's modules there are. Each is the default export of a unit, or a part of that.

type Exports = Record<string, unknown>;

const MODULES: Record<string, [unit: string, part?: string]> = {
  assert: ['node-assert'],
  'assert/strict': ['node-assert', 'strict'],
  buffer: ['node-buffer'],
  crypto: ['node-crypto'],
  events: ['node-events'],
  path: ['node-path'],
  'path/posix': ['node-path'],
  querystring: ['node-querystring'],
  string_decoder: ['node-string-decoder'],
  timers: ['node-timers'],
  'timers/promises': ['node-timers', 'promises'],
  url: ['node-url'],
  util: ['node-util'],
  'util/types': ['node-util', 'types'],
};

const PREFIX = 'node:';

export function resolve(specifier: string): string | undefined {
  const name = specifier.startsWith(PREFIX) ? specifier.slice(PREFIX.length) : specifier;
  return Object.hasOwn(MODULES, name) ? PREFIX + name : undefined;
}

export function load(name: string): object {
  const [unit, part] = MODULES[name.slice(PREFIX.length)];
  const whole = loadUnit<{ default: Exports }>(unit).default;
  const exports = part ? (whole[part] as Exports) : whole;
  return { ...exports, default: exports };
}

export const list = (): string[] => Object.keys(MODULES).map((name) => PREFIX + name);
