// The objects through which code reaches another worker. Each is a Proxy over a Remote.
import { cannotClone } from './errors.ts';
import { fetchFrom } from './http.ts';
import { ignore, isObject } from './platform.ts';
import { LocalRemote, PendingRemote, type BrokeredRemote } from './remotes.ts';
import {
  disposeOf,
  Role,
  STATE,
  stateOf,
  type Holder,
  type Remote,
  type State,
} from './stub-state.ts';

export class RpcStub {
  constructor(target: object) {
    if (!isObject(target)) throw new TypeError('An RpcStub is made from a function or an object.');
    return makeStub(new LocalRemote(target));
  }
}
export class RpcPromise {}
export class RpcProperty {}
export class ServiceStub {}

/** What is behind a stub that is about to be sent. */
export function remoteOf(value: object): Remote | undefined {
  const state = stateOf(value);
  if (state?.role === Role.Path)
    throw cannotClone('An RPC promise cannot be sent: await it first.');
  return state?.remote;
}

function ownMember(state: State, key: string | symbol): unknown {
  const { role, remote } = state;
  if (role === Role.Path) {
    if (key === Symbol.dispose) return () => void state.value?.then(disposeOf, ignore);
    if (key !== 'then' && key !== 'catch' && key !== 'finally') return undefined;
    const value = (state.value ??= remote.call(state.path));
    return (value[key] as () => unknown).bind(value);
  }
  if (role === Role.Service)
    return key === 'fetch' ? fetchFrom.bind(undefined, remote as BrokeredRemote) : undefined;
  if (key === 'dup') return () => makeStub(remote.dup!());
  return key === Symbol.dispose ? () => remote.dispose!() : undefined;
}

function classOf({ role, path }: State): { prototype: object } {
  if (role === Role.Path) return path.length > 0 ? RpcProperty : RpcPromise;
  return role === Role.Stub ? RpcStub : ServiceStub;
}

function tagOf({ role, path }: State): string {
  if (role === Role.Path) return path.length > 0 ? 'JsRpcProperty' : 'JsRpcPromise';
  return role === Role.Stub ? 'JsRpcStub' : 'Fetcher';
}

const HANDLER: ProxyHandler<Holder> = {
  get(holder, key) {
    const state = holder[STATE];
    if (key === STATE) return state;
    if (key === Symbol.toStringTag) return tagOf(state);
    const own = ownMember(state, key);
    if (own || typeof key === 'symbol' || key === 'then' || key === 'toJSON') return own;
    if (key === 'constructor') return classOf(state);
    if (key in Object.prototype) return (Object.prototype as Record<string, unknown>)[key];
    return callable({ role: Role.Path, remote: state.remote, path: [...state.path, key] });
  },

  apply(holder, _self, args) {
    const { remote, path, bind } = holder[STATE];
    if (bind) return bind(args[0]);
    const value = remote.call(path, args);
    // A caller that only goes further into the result hears of a failure there.
    value.catch(ignore);
    const result: State = { role: Role.Path, remote: new PendingRemote(value), path: [], value };
    return resultsArePromises ? asPromise(value, result) : callable(result);
  },

  getPrototypeOf: (holder) => classOf(holder[STATE]).prototype,
};

/** The console looks at a Proxy's target, and would print the state that it finds there. */
const INSPECT = Symbol.for('nodejs.util.inspect.custom');

function describe(this: object): string {
  return `${tagOf(stateOf(this)!)} {}`;
}

function callable(state: State): object {
  const holder = (() => {}) as unknown as Holder & { [INSPECT]: unknown };
  holder[STATE] = state;
  holder[INSPECT] = describe;
  return new Proxy(holder, HANDLER);
}

let resultsArePromises = false;

/** Node's libraries expect a real promise. It can still be gone into, but not itself called. */
export function makeResultsPromises(): void {
  resultsArePromises = true;
}

function asPromise(value: Promise<unknown>, state: State): Promise<unknown> {
  const members = new Proxy<Holder>(
    { [STATE]: state },
    {
      get: (holder, key): unknown =>
        key in Promise.prototype
          ? Reflect.get(Promise.prototype, key)
          : HANDLER.get!(holder, key, holder),
      getPrototypeOf: () => Promise.prototype,
    },
  );
  return Object.setPrototypeOf(value, members) as Promise<unknown>;
}

export const makeStub = (remote: Remote): Disposable =>
  callable({ role: Role.Stub, remote, path: [] }) as Disposable;

export function makeService(remote: BrokeredRemote, bind?: State['bind']): object {
  const state: State = { role: Role.Service, remote, path: [], bind };
  return bind
    ? callable(state)
    : new Proxy({ [STATE]: state, [INSPECT]: describe } as Holder, HANDLER);
}
