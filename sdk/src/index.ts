import { Sandbox } from './core/sandbox.ts';
import { ChildEngine } from './node/engine.ts';
import { toLaunch, type SandboxOptions } from './node/options.ts';

export * from './core/index.ts';
export type { SandboxOptions };

/** Starts the hutch program as a child process. An idle sandbox does not keep Node alive. */
export async function createSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  return new Sandbox(await ChildEngine.start(toLaunch(options)));
}
