/** The `exec` tool for a model: one entry to a JavaScript backend, a shell backend, or both. */
import { HutchError, checkKeys, describeThrown } from '../core/errors.ts';
import type { Sandbox } from '../core/sandbox.ts';
import { backends as runners, type RunSettings } from './backends.ts';
import type { BackendKind, ExecResult } from './types.ts';

export interface ExecBackend extends RunSettings {
  kind: BackendKind;
  /** A shell needs one with ws:container. By default, the tool's. */
  sandbox?: Sandbox;
  /** Comes before the backend's own text. */
  description?: string;
}

export interface ExecToolOptions {
  sandbox?: Sandbox;
  /** By the id that the model uses. By default `javascript`, and `shell` if there is a container. */
  backends?: Record<string, ExecBackend>;
  /** Needed if `backends` has several. Without `backends` it is `javascript`. */
  defaultBackend?: string;
  /** Of each stream, whose end is kept. 65,536 and 2,000 by default. */
  maxBytes?: number;
  maxLines?: number;
}

export interface ExecToolInput {
  command: string;
  backend?: string;
  cwd?: string;
  env?: Record<string, string>;
  input?: unknown;
}

export type ExecToolOutput = { command: string; cwd: string | null; backend: string } & (
  { exitCode: number; stdout: string; stderr: string; result?: unknown } | { error: string }
);

export interface ExecTool {
  name: 'exec';
  description: string;
  /** A JSON Schema. */
  inputSchema: Record<string, unknown>;
  /** Never rejects: what goes wrong is the output's `error`. */
  execute(input: ExecToolInput, options?: { abortSignal?: AbortSignal }): Promise<ExecToolOutput>;
}

interface Backend {
  id: string;
  kind: BackendKind;
  sandbox: Sandbox;
  settings: RunSettings;
  text: string;
}

interface Limits {
  maxBytes: number;
  maxLines: number;
}

const OPTION_KEYS = new Set(['sandbox', 'backends', 'defaultBackend', 'maxBytes', 'maxLines']);
const BACKEND_KEYS = new Set([
  'kind',
  'sandbox',
  'description',
  'functions',
  'caps',
  'approval',
  'onLog',
  'onCall',
]);

const NEWLINE = 0x0a;

const JAVASCRIPT_TEXT =
  '`command` is JavaScript or TypeScript: a module whose default export does the work, or the ' +
  'body of an async function. It is given `input`, and what it returns is `result`. It has no ' +
  'files or network but those declared here:';

const refuse = (message: string): HutchError => new HutchError('InvalidConfig', `exec: ${message}`);

/** What the container says of itself, so that the text follows its settings. */
function containerText(declarations: string): string | undefined {
  return /^\/\*\* (.*) \*\/\ndeclare module "ws:container"/m.exec(declarations)?.[1];
}

function openBackend(id: string, given: ExecBackend, shared?: Sandbox): Backend {
  checkKeys(given, BACKEND_KEYS, 'InvalidConfig', `the backend "${id}"`);
  const { kind, sandbox = shared, description, ...settings } = given;
  if (!Object.hasOwn(runners, kind)) throw refuse(`"${id}" needs the kind javascript or shell`);
  if (!sandbox) throw refuse(`"${id}" needs a sandbox`);
  const declarations = sandbox.describe(settings.functions);
  const own =
    kind === 'shell' ? containerText(declarations) : `${JAVASCRIPT_TEXT}\n${declarations}`;
  if (!own) throw refuse(`"${id}" needs a sandbox with the module ws:container`);
  return { id, kind, sandbox, settings, text: description ? `${description} ${own}` : own };
}

function usualBackends(sandbox?: Sandbox): Record<string, ExecBackend> {
  const hasShell = sandbox && containerText(sandbox.describe());
  return { javascript: { kind: 'javascript' }, ...(hasShell && { shell: { kind: 'shell' } }) };
}

function describe(all: Backend[], usual: Backend, { maxBytes, maxLines }: Limits): string {
  const limit = `stdout and stderr each keep their last ${maxBytes} bytes or ${maxLines} lines.`;
  if (all.length === 1) {
    const what = usual.kind === 'shell' ? 'a shell command' : 'code';
    return `Runs ${what} in a sandbox. ${limit}\n\n${usual.text}`;
  }
  const bullets = all.map(
    ({ id, kind, text }) => `- ${id}${kind === 'javascript' ? ' (takes input)' : ''}: ${text}`,
  );
  const advice = `Choose the cheapest that can do the job, and try another if it cannot. The default is ${usual.id}.`;
  return `Runs a command on one of several backends. ${advice} ${limit}\n\n${bullets.join('\n')}`;
}

function schemaFor(all: Backend[]): Record<string, unknown> {
  const has = (wanted: BackendKind): boolean => all.some(({ kind }) => kind === wanted);
  const properties = {
    command: { type: 'string' },
    ...(all.length > 1 && { backend: { type: 'string', enum: all.map(({ id }) => id) } }),
    ...(has('shell') && {
      cwd: { type: 'string', description: 'Where a shell command starts.' },
      env: { type: 'object', additionalProperties: { type: 'string' } },
    }),
    ...(has('javascript') && { input: { type: 'object', description: 'For JavaScript.' } }),
  };
  return { type: 'object', properties, required: ['command'] };
}

function keepEnd(result: ExecResult, stream: 'stdout' | 'stderr', limits: Limits): string {
  const text = result[stream];
  const lines = text.split(/(?<=\n)/);
  const bytes = new TextEncoder().encode(lines.slice(-limits.maxLines).join(''));
  let start = Math.max(0, bytes.length - limits.maxBytes);
  while ((bytes[start] & 0xc0) === 0x80) start++;
  const earlier = result.truncated?.[stream];
  if (start === 0 && lines.length <= limits.maxLines && !earlier) return text;

  // From the start of a line, unless the last one alone is too long.
  const lineEnd = start ? bytes.indexOf(NEWLINE, start - 1) : -1;
  if (lineEnd >= 0 && lineEnd < bytes.length - 1) start = lineEnd + 1;
  const kept = new TextDecoder().decode(bytes.subarray(start));
  const total = earlier?.totalLines ?? lines.length;
  const first = total - kept.split(/(?<=\n)/).length + 1;
  return `${kept.replace(/\n?$/, '\n')}[Showing lines ${first}-${total} of ${total}. The rest was not kept.]`;
}

/** Models send an object as its JSON text, and fill what they do not use with null or ''. */
function readInput(input: unknown): unknown {
  if (typeof input !== 'string') return input ?? undefined;
  try {
    const parsed: unknown = JSON.parse(input);
    return typeof parsed === 'object' ? parsed : input;
  } catch {
    return input || undefined;
  }
}

export async function createExecTool(options: ExecToolOptions): Promise<ExecTool> {
  checkKeys(options, OPTION_KEYS, 'InvalidConfig', "the exec tool's options");
  const { sandbox, defaultBackend, maxBytes = 65_536, maxLines = 2000 } = options;
  const limits = { maxBytes, maxLines };
  if (![maxBytes, maxLines].every((limit) => Number.isInteger(limit) && limit > 0)) {
    throw refuse('maxBytes and maxLines must be whole numbers above 0');
  }
  const given = Object.entries(options.backends ?? usualBackends(sandbox));
  if (given.length === 0) throw refuse('there must be a backend');
  const all = given.map(([id, backend]) => openBackend(id, backend, sandbox));
  const ids = all.map(({ id }) => id).join(', ');
  const find = (wanted: unknown): Backend | undefined => all.find(({ id }) => id === wanted);
  const needsNoChoice = all.length === 1 || !options.backends;
  const usual = defaultBackend === undefined && needsNoChoice ? all[0] : find(defaultBackend);
  if (!usual) throw refuse(`defaultBackend must be one of ${ids}`);

  const execute: ExecTool['execute'] = async (request, { abortSignal: signal } = {}) => {
    const { command, cwd, env, input, backend: asked } = request ?? {};
    const id = all.length > 1 && asked ? asked : usual.id;
    const head = { command, cwd: cwd || null, backend: id };
    try {
      const backend = find(id);
      if (!backend) throw new TypeError(`backend must be one of ${ids}`);
      if (typeof command !== 'string') throw new TypeError('command must be a string');
      const how = { cwd: cwd || undefined, env: env ?? undefined, input: readInput(input), signal };
      const result = await runners[backend.kind](backend.sandbox, command, how, backend.settings);
      return {
        ...head,
        exitCode: result.exitCode,
        stdout: keepEnd(result, 'stdout', limits),
        stderr: keepEnd(result, 'stderr', limits),
        ...('value' in result && { result: result.value }),
      };
    } catch (thrown) {
      return { ...head, error: describeThrown(thrown).message };
    }
  };
  return {
    name: 'exec',
    description: describe(all, usual, limits),
    inputSchema: schemaFor(all),
    execute,
  };
}
