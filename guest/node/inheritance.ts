// Node's older classes are plain functions. Packages such as graceful-fs call them without `new`, and
// inherit with `Parent.call(this)`, neither of which a `class` allows.

// eslint-disable-next-line @typescript-eslint/no-explicit-any
type Constructor = new (...args: any[]) => object;

/** On `new.target`: the object to initialise, in place of a new one. */
const INSTANCE = Symbol();

/**
 * A base class that can initialise an existing object, for the `extends` clause of a class that is
 * given to `asFunction`. `Base` is a plain function.
 */
export function callableBase<Base extends Constructor>(Base: Base): Base {
  function CallableBase(this: object, ...args: unknown[]): object {
    const instance = (new.target as { [INSTANCE]?: object })[INSTANCE] ?? this;
    Reflect.apply(Base, instance, args);
    return instance;
  }
  CallableBase.prototype = Base.prototype;
  return Object.setPrototypeOf(CallableBase, Base);
}

/** The class, which may now also be called: on an instance of a subclass, or to make a new one. */
export function asFunction<Class extends Constructor>(Class: Class): Class {
  const callable = new Proxy(Class, {
    apply(_class, self: unknown, args: unknown[]): object {
      if (!(self instanceof Class)) return new Class(...args);
      const target = Object.assign(function () {}, { [INSTANCE]: self });
      return Reflect.construct(Class, args, target);
    },
  });
  Class.prototype.constructor = callable;
  return callable;
}
