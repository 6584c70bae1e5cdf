// A worker that waits to be loaded serves a made-up request, so that the pages which a real one
// writes to have already been copied from the zygote.
import { frame_kind, rpc_operation } from '../../src/wire/numbers.ts';
import { host, language, type Frame } from '../core/core.unit.ts';
import { adoptExports } from './exports.ts';
import { forgetModules } from './modules.ts';
import { session } from './platform.ts';
import { type RequestPayload, type Start } from './rpc/protocol.ts';
import { loadWorker } from './start.ts';
import { worker } from './worker.ts';

const NAME = 'hutch:warm-up';

const START: Start = {
  date: '2026-06-01',
  flags: [],
  main: NAME,
  modules: [
    [
      NAME,
      'js',
      `let n = 0;
      export default {
        async fetch(request, env) {
          const { pathname } = new URL(request.url);
          return pathname ? new Response(\`\${++n}\`) : Response.json({ env });
        },
      };`,
    ],
  ],
  env: [{ a: 1 }],
};
const REQUEST: RequestPayload = { url: 'https://a.test/b', method: 'GET', headers: ['a', 'b'] };

function frameOf(kind: frame_kind, payload: object): Frame {
  const value = host.throughJson([[], 1, rpc_operation.OPERATION_FETCH, payload]);
  return { kind, flags: 0, id: 1, target: 0, value, bytes: undefined };
}

export function warmUpRequest(): void {
  const { platform } = session;
  const { send } = platform;
  platform.send = (_kind, _flags, _id, _target, value) => void host.throughJson(value);
  const main = loadWorker(frameOf(frame_kind.FRAME_START, START));
  void language.runModule(main);
  host.runJobs();
  adoptExports(language.exportsOf(main));
  session.receive(frameOf(frame_kind.FRAME_REQUEST, REQUEST));
  host.runJobs();
  platform.send = send;
  forgetModules();
  worker.stubs = {};
}
