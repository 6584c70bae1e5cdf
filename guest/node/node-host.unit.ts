// The modules that tell Node's programs of their host. Packages load them in passing, so they are
// here, with answers that are the same on every machine.
import { constants as fsConstants } from '../capabilities/arguments.ts';
import { requireFrom } from '../language/sources.unit.ts';
import { list, resolve } from './node-modules.unit.ts';

export const constants = { ...fsConstants };

export const os = {
  EOL: '\n',
  constants: { errno: {}, signals: {} },
  availableParallelism: (): number => 1,
  cpus: (): never[] => [],
  endianness: (): string => 'LE',
  homedir: (): string => '/workspace',
  hostname: (): string => 'hutch',
  platform: (): string => 'linux',
  release: (): string => '',
  tmpdir: (): string => '/workspace',
  type: (): string => 'Linux',
};

export const tty = { isatty: (): boolean => false };

export const module = {
  builtinModules: ['fs', 'fs/promises', ...list().map((name) => name.slice('node:'.length))],
  isBuiltin: (name: string): boolean =>
    resolve(name) !== undefined || /^(?:node:)?fs(?:\/promises)?$/.test(name),
  createRequire: (from: string | object): unknown =>
    requireFrom(decodeURI(String(from).replace(/^file:\/\//, ''))),
};
