// What is used of packages that come without types.

declare module 'path-browserify' {
  const path: {
    resolve(...paths: string[]): string;
    relative(from: string, to: string): string;
    format(parts: { ext?: string }): string;
  };
  export default path;
}

declare module 'events/events.js' {
  type Listener = (...args: unknown[]) => void;
  export default class EventEmitter {
    on(name: string | symbol, listener: Listener): this;
    off(name: string | symbol, listener: Listener): this;
    listeners(name: string | symbol): Listener[];
    setMaxListeners(count: number): this;
    static init(this: EventEmitter): void;
  }
}
