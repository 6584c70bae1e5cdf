// The console's formatter, which is large, so it loads when it is first called.

type Inspector = typeof import('../console/inspect.unit.ts');

const inspector = (): Inspector => loadUnit('inspect');

const forward =
  (name: keyof Inspector) =>
  (...args: unknown[]): string =>
    Reflect.apply(inspector()[name], undefined, args);

export const format = forward('format');
export const formatWithOptions = forward('formatWithOptions');
export const stripVTControlCharacters = forward('stripVTControlCharacters');
export const inspect = Object.assign(forward('inspect'), {
  custom: Symbol.for('nodejs.util.inspect.custom'),
});

for (const key of ['colors', 'defaultOptions', 'styles']) {
  Object.defineProperty(inspect, key, {
    get: () => Reflect.get(inspector().inspect, key),
    set: (value) => Reflect.set(inspector().inspect, key, value),
  });
}
