// The stubs of `ctx.exports`, through which a worker calls its own entrypoints or shares them.
import { frame_kind } from '../../src/wire/numbers.ts';
import { isEntrypointClass, serveEntrypoint } from './entrypoints.ts';
import { session } from './platform.ts';
import { cannotClone } from './rpc/errors.ts';
import type { Request, Target } from './rpc/messages.ts';
import { isObject } from './rpc/platform.ts';
import { addressTo, copyProps, takeProps } from './rpc/props.ts';
import { BrokeredRemote } from './rpc/remotes.ts';
import { makeService } from './rpc/stubs.ts';
import { worker } from './worker.ts';

/** An entrypoint's props stay in this process: other workers get only a handle to call it by. */
class OwnEntrypoint extends BrokeredRemote {
  readonly session = session;
  readonly isService = true;

  constructor(
    readonly entry: string,
    readonly props: unknown,
    readonly isBound: boolean,
  ) {
    super();
  }

  ask<Result>(request: Request<Result>): Promise<Result> {
    addressTo(request, this.entry, this.props);
    return session.ask(frame_kind.FRAME_INVOKE, 0, request);
  }

  reference(): Target {
    const { entry, props } = this;
    if (!this.isBound) throw cannotClone(`Call it first, as in ctx.exports.${entry}({}).`);
    if (!worker.isParent)
      throw cannotClone("A loaded worker's entrypoint cannot be given to another worker.");
    return {
      isService: true,
      // Each invocation gets props of its own, so that none can change those of the next.
      serve: (operation, request, answer) =>
        serveEntrypoint(entry, copyProps(session, props), operation, request, answer),
    };
  }
}

export function adoptExports(exports: Record<string, unknown>): void {
  worker.exports = exports;
  const entries = Object.keys(exports);
  for (let i = 0; i < entries.length; i++) {
    const entry = entries[i];
    const exported = exports[entry];
    if (typeof exported === 'object' ? !exported : !isEntrypointClass(exported)) continue;
    worker.stubs[entry] = makeService(new OwnEntrypoint(entry, undefined, false), (options) => {
      if (!isObject(options))
        throw new TypeError(`ctx.exports.${entry} takes options: {} will do.`);
      const props = takeProps(session, options);
      return makeService(new OwnEntrypoint(entry, props, true));
    });
  }
}
