/** From `createSandbox`'s options to a program and its config. */
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import type { DefinedModule } from '../core/engine.ts';
import { HutchError } from '../core/errors.ts';
import type { Caps } from '../core/types.ts';
import type { FetchHandler, Modules, NetworkOptions, WorkspaceOptions } from '../modules/types.ts';

/** All but the first three are the sections of a config file, in which no `${VARIABLE}` expands. */
export interface SandboxOptions {
  /** The hutch program. By default $HUTCH_BIN, the package's own, or the one on PATH. */
  program?: string;
  /** A config file to read, in place of the sections below. */
  configFile?: string;
  /** Decides on each of a guest's requests. */
  fetch?: FetchHandler;
  caps?: Caps;
  pool?: { size?: number; max?: number; queue?: number; isolation?: 'destroy' | 'reset' };
  mcpServers?: Record<string, object>;
  approval?: { require?: string[]; allow?: string[]; deny?: string[] };
  network?: NetworkOptions;
  workspace?: WorkspaceOptions;
  modules?: Modules;
  /** A SQLite file's path, or a postgres:// URL. */
  store?: string;
}

export interface Launch {
  program: string;
  args: string[];
  /** Fixed, so that a restart reads relative paths as the first start did. */
  folder: string;
  /** The params of `initialize`. They go down the pipe, since arguments are public. */
  initialize: string;
  /** Those that this side answers. */
  modules: readonly DefinedModule[];
}

const SECTIONS = ['caps', 'pool', 'mcpServers', 'approval', 'network', 'workspace', 'modules'];
export const OPTION_KEYS = new Set(['program', 'configFile', 'fetch', 'store', ...SECTIONS]);

/** A published package has it in dist/bin; a checkout has it in build/. */
function findProgram(): string {
  if (process.env.HUTCH_BIN) return process.env.HUTCH_BIN;
  const root = path.join(path.dirname(fileURLToPath(import.meta.url)), '..');
  const isCheckout = fs.existsSync(path.join(root, 'build.mjs'));
  const own = path.join(root, isCheckout ? '../build/hutch' : 'dist/bin/hutch');
  return fs.existsSync(own) ? own : 'hutch';
}

/** JSON would drop these without a word, and with them perhaps a guard. */
function refuseNonJson(key: string, value: unknown): unknown {
  const isLost = typeof value === 'function' || (typeof value === 'number' && !isFinite(value));
  if (isLost)
    throw new HutchError(
      'InvalidConfig',
      `${key} cannot be ${typeof value === 'number' ? value : 'a function'}`,
    );
  return value;
}

export function toLaunch(options: SandboxOptions, modules: DefinedModule[] = []): Launch {
  const specs = modules.map(({ spec }) => spec);
  const { program = findProgram(), configFile, ...config } = options;
  const folder = process.cwd();
  if (configFile === undefined) {
    return {
      program,
      args: ['rpc'],
      folder,
      initialize: JSON.stringify({ config, modules: specs }, refuseNonJson),
      modules,
    };
  }
  if (Object.values(config).some((section) => section !== undefined)) {
    throw new HutchError('InvalidConfig', 'give either configFile or the sections, not both');
  }
  return {
    program,
    args: ['rpc', '--config', path.resolve(configFile)],
    folder,
    initialize: JSON.stringify({ modules: specs }),
    modules,
  };
}
