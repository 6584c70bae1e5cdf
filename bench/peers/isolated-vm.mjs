import ivm from 'isolated-vm';
import { overJson, wrap } from '../support/wrap.mjs';

async function run(script, list) {
  const isolate = new ivm.Isolate({ memoryLimit: 256 });
  try {
    const context = isolate.createContextSync();
    context.global.setSync('list', new ivm.Reference(list));
    return JSON.parse(await context.eval(script, { promise: true }));
  } finally {
    setImmediate(() => isolate.dispose()); // off the clock, as hutch's clean-up is
  }
}

export const open = () => ({
  prepare(code, list) {
    const script = wrap(code, 'list.apply(undefined, [text], { result: { promise: true } })');
    return () => run(script, overJson(list));
  },
});
