// A Worker's default locale is the browser's. Another one has to be passed to each call.
type Callable = (...args: unknown[]) => unknown;

/** Appends `locale` to the argument at `position`, which lists the locales that the caller asks for. */
function addFallback(owner: object, name: string, position: number, locale: string): void {
  const withLocale = (args: unknown[]): unknown[] => {
    const result = [...args];
    result[position] = [...Intl.getCanonicalLocales(args[position] as string[]), locale];
    return result;
  };
  const wrapped = new Proxy(Reflect.get(owner, name) as Callable, {
    apply: (target, self, args) => Reflect.apply(target, self, withLocale(args)),
    construct: (target, args, newTarget) => Reflect.construct(target, withLocale(args), newTarget),
  });
  Reflect.set(owner, name, wrapped);
}

export function setDefaultLocale(locale: string): void {
  for (const name of Object.getOwnPropertyNames(Intl)) {
    if ('supportedLocalesOf' in Reflect.get(Intl, name)) addFallback(Intl, name, 0, locale);
  }
  for (const { prototype } of [Number, BigInt, Date, String]) {
    for (const name of Object.getOwnPropertyNames(prototype)) {
      if (name.startsWith('toLocale')) addFallback(prototype, name, 0, locale);
    }
  }
  addFallback(String.prototype, 'localeCompare', 1, locale);
}
