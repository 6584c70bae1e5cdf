import { RpcStub, RpcTarget, WorkerEntrypoint } from 'cloudflare:workers';
import { child, code, probing, until } from './support.js';

export class Service extends WorkerEntrypoint {
  props() {
    return this.ctx.props;
  }
  nested() {
    return this.ctx.props.inner.props();
  }
  fetch() {
    throw new RangeError('refused');
  }
}

class Counter extends RpcTarget {
  #count = 0;
  disposals = 0;
  next() {
    return ++this.#count;
  }
  [Symbol.dispose]() {
    this.disposals++;
  }
}

const BEFORE = `
  let calls = 0;
  class Box extends RpcTarget { n = 0; add() { return ++this.n; } get inner() { return { a: { b: 2 } }; } }
  export class Own extends WorkerEntrypoint { props() { return this.ctx.props; } }`;
const MEMBERS = `
  count = 0;
  counts() { return [++this.count, ++calls]; }
  props() { return this.ctx.props; }
  box() { return new Box(); }
  boxes() { return { box: new Box() }; }
  use(stub, method) { return stub[method](); }
  async pass(stub, to) { await to(stub); return stub.next(); }
  own() { return Promise.all([this.ctx.exports.Own({ props: { a: 1 } }).props(), exports.Own.props()]); }
  give() { return this.ctx.exports.Own({ props: { from: 'child' } }); }
  bound() { return this.env.BOUND.nested(); }
  hasExports() { return typeof this.ctx.exports; }
  alarm() {} connect() {} dup() {} webSocketClose() {}
  out() { return fetch('https://a.test').catch((error) => [error.name, error.message]); }`;

export default probing((env, ctx) => {
  const make = (fields) => child(env, MEMBERS, fields, BEFORE);
  const worker = make();
  const plain = env.LOADER.load(
    code(`export default { method: (arg, env, ctx) => [arg, env.A, ctx.props], data: 1 };`, {
      env: { A: 'a' },
    }),
  );
  const inner = ctx.exports.Service({ props: { deep: true } });
  return {
    instances: async () => [await worker.counts(), await worker.counts()],
    noProps: () => worker.props(),
    plainObject: () => plain.getEntrypoint(null, { props: { p: 1 } }).method('arg'),
    plainObjectWithNone: () => plain.getEntrypoint().method(),
    plainObjectWithTwo: () => plain.getEntrypoint().method(1, 2),
    plainObjectData: () => plain.getEntrypoint().data,
    propsNotAnObject: () => plain.getEntrypoint(null, { props: 5 }).method(1),
    forwarded: async () => make().use(await worker.box(), 'add'),
    path: () => worker.box().inner.a.b,
    missingInResult: async () => typeof (await worker.boxes().absent),
    callOfData: () => worker.box().inner.a(),
    method: async () => typeof (await worker.counts),
    inherited: () => worker.box().toString === Object.prototype.toString,
    constructor: async () => typeof (await worker.use(new Counter(), 'constructor')),
    alarm: () => worker.alarm(),
    dup: () => worker.dup(),
    webSocketClose: () => worker.webSocketClose(),
    async kinds() {
      const box = await worker.box();
      return [
        typeof box,
        box instanceof RpcStub,
        typeof worker,
        typeof worker.then,
        typeof box.then,
      ];
    },
    async disposer() {
      const counter = new Counter();
      await worker.use(counter, 'next');
      await until(() => counter.disposals);
      return counter.disposals;
    },
    async disposedResult() {
      const result = await worker.boxes();
      result[Symbol.dispose]();
      return result.box.add();
    },
    async duplicate() {
      const box = await worker.box();
      const copy = box.dup();
      box[Symbol.dispose]();
      return copy.add();
    },
    async localStub() {
      const stub = new RpcStub(new Counter());
      return [await stub.next(), await worker.use(stub, 'next'), await stub.next()];
    },
    passedOn: () => worker.pass(new Counter(), () => {}),
    passedOnByOldWorker: () =>
      make({ compatibilityDate: '2025-06-01' }).pass(new Counter(), () => {}),
    oldExports: () => make({ compatibilityDate: '2025-06-01' }).hasExports(),
    ownExports: () => worker.own(),
    childsService: async () => (await worker.give()).props(),
    serviceAsArgument: () => worker.use(inner, 'props'),
    serviceInProps: () =>
      make({ env: { BOUND: ctx.exports.Service({ props: { inner } }) } }).bound(),
    uncalled: () => ctx.exports.Service.props(),
    uncalledInEnv: () => make({ env: { BOUND: ctx.exports.Service } }).props(),
    uncalledAsOutbound: () => make({ globalOutbound: ctx.exports.Service }).out(),
    noOptions: () => typeof ctx.exports.Service(),
    functionInProps: () => typeof ctx.exports.Service({ props: { fn() {} } }),
    functionInBoundProps: () =>
      make({ env: { A: ctx.exports.Service({ props: { fn() {} } }) } }).props(),
    entrypointInEnv: () => make({ env: { worker } }).props(),
    entrypointAsOutbound: () => make({ globalOutbound: worker }).props(),
    loaderInEnv: () => make({ env: { loader: env.LOADER } }).props(),
    instanceInEnv: () => make({ env: { a: new (class A {})() } }).props(),
    exportNames: () => Object.keys(ctx.exports).sort(),
  };
});
