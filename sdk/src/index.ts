import { Sandbox } from './core/sandbox.ts';
import { ServerEngine, namesServer, type ServerOptions } from './http/engine.ts';
import { startSandbox } from './modules/setup.ts';
import type { ApiOptions, SandboxOptions } from './node/options.ts';

export * from './core/index.ts';
export * from './modules/exec-tool.ts';
export type * from './modules/types.ts';
export type { Packages } from './node/packages.ts';
export { RpcTarget } from './node/workers.ts';
export type { ApiOptions, SandboxOptions, ServerOptions };

/**
 * Starts the hutch program as a child process, or with a `url` uses that server. An idle sandbox
 * does not keep Node alive.
 */
export async function createSandbox(
  options: SandboxOptions | ServerOptions = {},
): Promise<Sandbox> {
  return namesServer(options)
    ? new Sandbox(await ServerEngine.start(options))
    : startSandbox(options);
}
