/**
 * What the host side may do that guests may not: git, artifacts and the container for a factory,
 * and the network for a fetch handler. It all happens in a second sandbox that runs only our own
 * code, so it is confined alike, and no guest that waits for it can be holding its worker.
 */
import type { Sandbox } from '../core/sandbox.ts';
import type { RunResult } from '../core/types.ts';
import { backends, runModuleFunction } from './backends.ts';
import { toGuestPath } from './paths.ts';
import type { ArtifactsService, GitService, ModuleServices, RuntimeService } from './types.ts';

export interface Sandboxes {
  /** The one that the application made. */
  main(): Promise<Sandbox>;
  /** Started on first use. */
  trusted(): Promise<Sandbox>;
}

export function valueOf<T>(run: RunResult<T>): T {
  if (run.status === 'ok') return run.value;
  if (run.status === 'pending') throw new Error('the call waits for approval');
  const { name, message } = run.error;
  throw Object.assign(new Error(message), { name, code: /^(E[A-Z]+): /.exec(message)?.[1] });
}

function bindModule<Service>(
  sandboxes: Sandboxes,
  root: string | undefined,
  module: string,
  names: (keyof Service & string)[],
): Service {
  const withGuestPaths = (argument: unknown): unknown =>
    typeof argument === 'object' && argument !== null
      ? Object.fromEntries(
          Object.entries(argument).map(([key, value]) => [
            key,
            ['dir', 'cwd', 'url'].includes(key) ? toGuestPath(root, value) : value,
          ]),
        )
      : argument;
  const bind =
    (name: string) =>
    async (...given: unknown[]) => {
      if (root === undefined) throw new Error(`${module} needs the workspace option`);
      const args = given.map(withGuestPaths);
      return valueOf(await runModuleFunction(await sandboxes.trusted(), { module, name, args }));
    };
  return Object.fromEntries(names.map((name) => [name, bind(name)])) as Service;
}

function bindRuntime(sandboxes: Sandboxes, root: string | undefined): RuntimeService {
  return {
    exec(source, { backend = 'javascript', ...options } = {}) {
      if (!Object.hasOwn(backends, backend)) throw new TypeError(`there is no backend ${backend}`);
      const killer = new AbortController();
      const signal = AbortSignal.any([killer.signal, options.signal ?? killer.signal]);
      const cwd = toGuestPath(root, options.cwd);
      const result = (backend === 'shell' ? sandboxes.trusted() : sandboxes.main()).then(
        (sandbox) => backends[backend](sandbox, source, { ...options, cwd, signal }, {}),
      );
      // A failure reaches the caller through result(), and is no unhandled rejection without it.
      result.catch(() => {});
      return { result: () => result, kill: () => killer.abort() };
    },
  };
}

export function makeServices(sandboxes: Sandboxes, root: string | undefined): ModuleServices {
  return {
    git: bindModule<GitService>(sandboxes, root, 'ws:git', [
      'status',
      'diff',
      'log',
      'clone',
      'cli',
    ]),
    artifacts: bindModule<ArtifactsService>(sandboxes, root, 'ws:artifacts', [
      'create',
      'get',
      'list',
      'importArtifact',
      'deleteArtifact',
    ]),
    runtime: bindRuntime(sandboxes, root),
  };
}
