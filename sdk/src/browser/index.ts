/** `hutch/browser`: the SDK, wholly in the page. docs/browser.md says what confines a guest there. */
import { Sandbox } from '../core/sandbox.ts';
import { ServerEngine, namesServer, type ServerOptions } from '../http/engine.ts';
import { PageEngine } from './engine.ts';
import { readOptions, type SandboxOptions } from './options.ts';

export * from '../core/index.ts';
export { FRAME_HTML } from './frame.ts';
export type { SandboxOptions, ServerOptions };

/**
 * Rejects unless this page can start a Worker that is cut off from it and from the network. With a
 * `url` it starts none, and uses that server.
 */
export async function createSandbox(
  options: SandboxOptions | ServerOptions = {},
): Promise<Sandbox> {
  if (namesServer(options)) return new Sandbox(await ServerEngine.start(options));
  return new Sandbox(await PageEngine.start(readOptions(options)));
}
