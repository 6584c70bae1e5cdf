/** The public types of `modules`, of a factory's services and of the `fetch` handler. */
import type { CallContext } from '../core/functions.ts';

export interface ModuleContext extends CallContext {
  readonly access: 'read' | 'read-write';
  /**
   * Where a guest's path lies on this machine. Rejects if it leaves the workspace, goes through a
   * symbolic link, or is missing. The answer holds for that moment: a container may change it.
   */
  resolvePath(path: string, options?: { allowMissing?: boolean }): Promise<string>;
}

/** What a guest passes has no type until you have checked it. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
type Arguments = any;

export interface ModuleFunction {
  (args: Arguments, context: ModuleContext): unknown;
  /** These four are as in a function's definition. */
  description?: string;
  approval?: boolean;
  durable?: boolean;
  readOnly?: boolean;
}

/** Each own key is a named export. */
export type HostModule = Readonly<Record<string, ModuleFunction>>;

export interface ModuleFactory {
  (services: ModuleServices): HostModule | undefined | Promise<HostModule | undefined>;
  /** For the model to read. */
  description?: string;
}

export interface Library {
  path?: string;
  source?: string;
  description?: string;
}

/** The settings of ws:git, ws:container and ws:artifacts. docs/modules.md says which has which. */
export interface BuiltInSettings {
  allowNetwork?: boolean;
  rootfs?: string;
  readOnlyPaths?: string[];
  env?: Record<string, string>;
  memoryMb?: number;
  maxProcesses?: number;
  shell?: string;
  prelude?: string;
  maxOutputBytes?: number;
  maxOutputLines?: number;
  root?: string;
}

export type Modules = Record<
  string,
  string | Library | BuiltInSettings | HostModule | ModuleFactory
>;

export interface WorkspaceOptions {
  root: string;
  access?: 'read-write' | 'read-only' | 'read';
  maxWriteBytes?: number;
}

export interface NetworkOptions {
  allow?: (string | { host: string; headers?: Record<string, string> })[];
}

/**
 * Gets every request of a guest, each hop of a redirect included. A Response answers it. A Request
 * is sent in its place, under the `network` option or else to public addresses. Anything else, or
 * an exception, refuses it.
 */
export type FetchHandler = (
  request: Request,
  context: CallContext,
) => Response | Request | undefined | Promise<Response | Request | undefined>;

export interface Person {
  name: string;
  email: string;
  timestamp: number;
  timezoneOffset: number;
}

export interface Commit {
  oid: string;
  message: string;
  tree: string;
  parent: string[];
  author: Person;
  committer: Person;
}

export interface CommandResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

export interface GitService {
  status(options?: { dir?: string }): Promise<{ path: string; index: string; worktree: string }[]>;
  diff(options?: { dir?: string; ref?: string; to?: string; paths?: string[] }): Promise<string>;
  log(options?: { dir?: string; ref?: string; depth?: number }): Promise<Commit[]>;
  clone(options: {
    url: string;
    dir?: string;
    ref?: string;
    paths?: string[];
    depth?: number;
    singleBranch?: boolean;
    noTags?: boolean;
    headers?: Record<string, string>;
  }): Promise<null>;
  cli(options: {
    argv: string[];
    cwd?: string;
    env?: Record<string, string>;
    stdin?: string;
  }): Promise<CommandResult>;
}

export interface Artifact {
  id: string;
  name: string;
  description: string | null;
  defaultBranch: string;
  createdAt: string;
  updatedAt: string;
  lastPushAt: string | null;
  source: string | null;
  readOnly: boolean;
  remote: string;
}

interface ArtifactOptions {
  description?: string;
  readOnly?: boolean;
}

export interface ArtifactsService {
  create(
    name: string,
    options?: ArtifactOptions & { setDefaultBranch?: string },
  ): Promise<Artifact>;
  get(name: string): Promise<Artifact>;
  list(): Promise<Omit<Artifact, 'remote'>[]>;
  importArtifact(
    name: string,
    source: { url: string; branch?: string; depth?: number },
    options?: ArtifactOptions,
  ): Promise<Artifact>;
  deleteArtifact(name: string): Promise<boolean>;
}

export type BackendKind = 'javascript' | 'shell';

export interface ExecOptions {
  /** For a shell. */
  cwd?: string;
  env?: Record<string, string>;
  stdin?: string;
  /** For JavaScript. */
  input?: unknown;
  timeoutMs?: number;
  signal?: AbortSignal;
}

export interface ExecResult extends CommandResult {
  status: 'completed' | 'failed' | 'cancelled';
  /** What a JavaScript program returned. */
  value?: unknown;
  /** For each stream that has lost its start, how long it was. */
  truncated?: Partial<Record<'stdout' | 'stderr', { totalBytes: number; totalLines: number }>>;
}

export interface RuntimeService {
  /** Starts a program, or with `backend: 'shell'` a command in the container. */
  exec(
    source: string,
    options?: ExecOptions & { backend?: BackendKind },
  ): { result(): Promise<ExecResult>; kill(): void };
}

/** Confined as the modules of those names are, and there whether or not guests have them. */
export interface ModuleServices {
  git: GitService;
  artifacts: ArtifactsService;
  runtime: RuntimeService;
}
