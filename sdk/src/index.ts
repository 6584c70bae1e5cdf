import type { Sandbox } from './core/sandbox.ts';
import { startSandbox } from './modules/setup.ts';
import type { SandboxOptions } from './node/options.ts';

export * from './core/index.ts';
export * from './modules/exec-tool.ts';
export type * from './modules/types.ts';
export type { SandboxOptions };

/** Starts the hutch program as a child process. An idle sandbox does not keep Node alive. */
export async function createSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  return startSandbox(options);
}
