// Event, CustomEvent and EventTarget. There is no tree, so an event has only its target phase.
import { host, reportUncaught } from '../core/core.unit.ts';
import { defineInterface, domException, isObject, showing } from './idl.ts';

interface EventInit {
  bubbles?: boolean;
  cancelable?: boolean;
  composed?: boolean;
}

/** What an event shares with the target that dispatches it. */
interface Dispatch {
  target: EventTarget | null;
  active: boolean;
  passive: boolean;
  stopped: boolean;
}

let dispatchOf: (event: Event) => Dispatch;

export class Event {
  static readonly NONE = 0;
  static readonly CAPTURING_PHASE = 1;
  static readonly AT_TARGET = 2;
  static readonly BUBBLING_PHASE = 3;

  readonly #type: string;
  readonly #init: EventInit;
  readonly #timeStamp = host.now();
  readonly #dispatch: Dispatch = { target: null, active: false, passive: false, stopped: false };
  #canceled = false;
  cancelBubble = false;

  static {
    dispatchOf = (event) => event.#dispatch;
  }

  constructor(type: string, init?: EventInit | null) {
    if (arguments.length === 0) throw new TypeError('An event needs a type');
    this.#type = `${type}`;
    this.#init = { ...init };
    Object.defineProperty(this, 'cancelBubble', { enumerable: false });
  }

  get type(): string {
    return this.#type;
  }
  get bubbles(): boolean {
    return !!this.#init.bubbles;
  }
  get cancelable(): boolean {
    return !!this.#init.cancelable;
  }
  get composed(): boolean {
    return !!this.#init.composed;
  }
  get timeStamp(): number {
    return this.#timeStamp;
  }
  get isTrusted(): boolean {
    return false;
  }
  get defaultPrevented(): boolean {
    return this.#canceled;
  }
  get target(): EventTarget | null {
    return this.#dispatch.target;
  }
  get currentTarget(): EventTarget | null {
    return this.#dispatch.active ? this.target : null;
  }
  get eventPhase(): number {
    return this.#dispatch.active ? Event.AT_TARGET : Event.NONE;
  }

  composedPath(): EventTarget[] {
    return this.currentTarget ? [this.currentTarget] : [];
  }

  preventDefault(): void {
    if (this.cancelable && !this.#dispatch.passive) this.#canceled = true;
  }

  stopPropagation(): void {
    this.cancelBubble = true;
  }

  stopImmediatePropagation(): void {
    this.cancelBubble = this.#dispatch.stopped = true;
  }
}
defineInterface(Event, 'Event', showing('type', 'defaultPrevented', 'cancelable', 'timeStamp'));

export class CustomEvent extends Event {
  readonly #detail: unknown;

  constructor(type: string, init?: (EventInit & { detail?: unknown }) | null) {
    super(type, init);
    this.#detail = init?.detail ?? null;
  }

  get detail(): unknown {
    return this.#detail;
  }
}
defineInterface(CustomEvent, 'CustomEvent', showing('type', 'detail'));

type Callback = ((event: Event) => unknown) | { handleEvent(event: Event): unknown };

interface ListenerOptions {
  capture?: boolean;
  once?: boolean;
  passive?: boolean;
  signal?: EventTarget & { aborted: boolean };
}

interface Listener extends ListenerOptions {
  callback: Callback;
  removed: boolean;
}

const optionsOf = (options?: ListenerOptions | boolean | null): ListenerOptions =>
  isObject(options) ? options : { capture: !!options };

/** The callbacks that are registered for one type of event, for `events.getEventListeners`. */
export let callbacksOf: (target: EventTarget, type: string) => Callback[];

export class EventTarget {
  readonly #listeners = new Map<string, Listener[]>();

  static {
    callbacksOf = (target, type) =>
      (target.#listeners.get(type) ?? []).map(({ callback }) => callback);
  }

  addEventListener(
    type: string,
    callback: Callback | null,
    options?: ListenerOptions | boolean,
  ): void {
    if (callback === null || callback === undefined) return;
    if (!isObject(callback)) throw new TypeError('The listener must be a function or an object');
    const { capture, once, passive, signal } = optionsOf(options);
    if (signal?.aborted || this.#find(`${type}`, callback, capture)) return;
    const listener = { callback, capture: !!capture, once, passive, removed: false };
    const listeners = this.#listeners.get(`${type}`);
    if (listeners) listeners.push(listener);
    else this.#listeners.set(`${type}`, [listener]);
    signal?.addEventListener('abort', () => this.#remove(`${type}`, listener), { once: true });
  }

  removeEventListener(type: string, callback: Callback, options?: ListenerOptions | boolean): void {
    const listener = this.#find(`${type}`, callback, optionsOf(options).capture);
    if (listener) this.#remove(`${type}`, listener);
  }

  dispatchEvent(event: Event): boolean {
    if (!(event instanceof Event)) throw new TypeError('The argument must be an Event');
    const dispatch = dispatchOf(event);
    if (dispatch.active)
      throw domException('The event is already being dispatched', 'InvalidStateError');
    dispatch.target = this;
    dispatch.active = true;
    for (const listener of [...(this.#listeners.get(event.type) ?? [])]) {
      if (dispatch.stopped) break;
      if (listener.removed) continue;
      if (listener.once) this.#remove(event.type, listener);
      dispatch.passive = !!listener.passive;
      this.#call(listener.callback, event);
    }
    dispatch.active = dispatch.passive = dispatch.stopped = false;
    return !event.defaultPrevented;
  }

  #call(callback: Callback, event: Event): void {
    try {
      if (typeof callback === 'function') callback.call(this, event);
      else callback.handleEvent(event);
    } catch (thrown) {
      reportUncaught(thrown);
    }
  }

  #find(type: string, callback: Callback, capture?: boolean): Listener | undefined {
    return this.#listeners
      .get(type)
      ?.find((one) => one.callback === callback && one.capture === !!capture);
  }

  #remove(type: string, listener: Listener): void {
    listener.removed = true;
    this.#listeners.set(
      type,
      this.#listeners.get(type)!.filter((one) => one !== listener),
    );
  }
}
defineInterface(EventTarget, 'EventTarget');
