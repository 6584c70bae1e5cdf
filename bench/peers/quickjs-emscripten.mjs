import { getQuickJS } from 'quickjs-emscripten';
import { overJson, wrap } from '../support/wrap.mjs';

function expose(context, list) {
  const bridge = context.newFunction('list', (text) => {
    const answer = context.newPromise();
    list(context.getString(text)).then((json) => {
      context.newString(json).consume(answer.resolve);
      context.runtime.executePendingJobs();
    });
    return answer.handle;
  });
  bridge.consume((handle) => context.setProp(context.global, 'list', handle));
}

async function run(engine, script, list) {
  const context = engine.newContext();
  try {
    expose(context, list);
    const outcome = context
      .unwrapResult(context.evalCode(script))
      .consume((promise) => context.resolvePromise(promise));
    context.runtime.executePendingJobs();
    return JSON.parse(
      context.unwrapResult(await outcome).consume((text) => context.getString(text)),
    );
  } finally {
    setImmediate(() => context.dispose()); // off the clock, as hutch's clean-up is
  }
}

export async function open() {
  const engine = await getQuickJS();
  return { prepare: (code, list) => () => run(engine, wrap(code, 'list(text)'), overJson(list)) };
}
