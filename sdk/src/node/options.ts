/** From `createSandbox`'s options to a program and its config. */
import path from 'node:path';
import type { DefinedModule } from '../core/engine.ts';
import { HutchError } from '../core/errors.ts';
import type { Caps, Regional } from '../core/types.ts';
import type { FetchHandler, Modules, NetworkOptions, WorkspaceOptions } from '../modules/types.ts';
import { findProgram } from './locate.ts';
import { besideApplication, type Packages } from './packages.ts';

export interface ApiOptions {
  /** The path or URL of an OpenAPI 3 document, in JSON or YAML. */
  spec: string;
  /** Replaces the document's `servers`. */
  baseUrl?: string;
  serverVariables?: Record<string, string>;
  headers?: Record<string, string>;
  /** A secret for each of the document's security schemes, by its name. */
  credentials?: Record<string, string>;
  oauth?: object | boolean;
  includeTools?: string[];
  excludeTools?: string[];
  checkInput?: boolean;
  disabled?: boolean;
}

/** All but the first three are the sections of a config file, in which no `${VARIABLE}` expands. */
export interface SandboxOptions extends Regional {
  /**
   * The hutch program: by default $HUTCH_BIN, the package's own, or the one on PATH. A list is a
   * whole command that runs it, such as `['docker', 'run', '-i', '--rm', 'hutch']`.
   */
  program?: string | readonly string[];
  /** A config file to read, in place of the sections below. */
  configFile?: string;
  /** Decides on each of a guest's requests. */
  fetch?: FetchHandler;
  caps?: Caps;
  pool?: { size?: number; max?: number; queue?: number; isolation?: 'destroy' | 'reset' };
  mcpServers?: Record<string, object>;
  /** HTTP APIs, by their OpenAPI documents. */
  apis?: Record<string, ApiOptions>;
  approval?: { require?: string[]; allow?: string[]; deny?: string[] };
  network?: NetworkOptions;
  workspace?: WorkspaceOptions;
  modules?: Modules;
  /** Installed npm packages that programs may import. */
  packages?: Packages;
  /** A SQLite file's path, or a postgres:// URL. */
  store?: string;
}

export interface Launch {
  program: string;
  args: string[];
  /** Whether `program` only runs hutch, perhaps on another system, and passes on just stdin and stdout. */
  isWrapped: boolean;
  /** Fixed, so that a restart reads relative paths as the first start did. */
  folder: string;
  /** The params of `initialize`. They go down the pipe, since arguments are public. */
  initialize: string;
  /** The modules whose functions this process answers. */
  modules: readonly DefinedModule[];
}

const SECTIONS = [
  'caps',
  'pool',
  'mcpServers',
  'apis',
  'approval',
  'network',
  'workspace',
  'modules',
  'packages',
  'timeZone',
  'locale',
];
export const OPTION_KEYS = new Set(['program', 'configFile', 'fetch', 'store', ...SECTIONS]);

/** JSON silently drops functions and infinite numbers, and one of them may have been a guard. */
function refuseNonJson(key: string, value: unknown): unknown {
  const isLost = typeof value === 'function' || (typeof value === 'number' && !isFinite(value));
  if (isLost)
    throw new HutchError(
      'InvalidConfig',
      `${key} cannot be ${typeof value === 'number' ? value : 'a function'}`,
    );
  return value;
}

function toCommand(program: unknown): string[] {
  const words: unknown[] = Array.isArray(program) ? program : [program];
  if (words[0] && words.every((word) => typeof word === 'string')) return words;
  throw new HutchError(
    'InvalidConfig',
    'program must be a path, or a command as a list of strings',
  );
}

export function toLaunch(options: SandboxOptions, modules: DefinedModule[] = []): Launch {
  const { program: command = findProgram(), configFile, ...sections } = options;
  const [program, ...args] = [...toCommand(command), 'rpc'];
  const isWrapped = Array.isArray(command);
  if (configFile !== undefined) {
    if (Object.values(sections).some((section) => section !== undefined)) {
      throw new HutchError('InvalidConfig', 'give either configFile or the sections, not both');
    }
    // A wrapped hutch may see other files than this process does.
    args.push('--config', isWrapped ? configFile : path.resolve(configFile));
  }
  if (!isWrapped) sections.packages = besideApplication(sections.packages);
  const config = configFile === undefined ? sections : undefined;
  const specs = modules.map(({ spec }) => spec);
  const initialize = JSON.stringify({ config, modules: specs }, refuseNonJson);
  return { program, args, isWrapped, folder: process.cwd(), initialize, modules };
}
