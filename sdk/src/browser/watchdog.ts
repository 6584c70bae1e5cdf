/**
 * A run's clocks. A page cannot read a Worker's CPU time, so it sends pings, which a Worker can read
 * only between tasks, and charges the time for which one goes unanswered.
 */
import { randomHex } from '../core/json.ts';
import type { FramedWorker } from './frame.ts';

/** While a person is awaited the pings are rare, or hours of chance delays would add up. */
const PERIOD_MS = { running: 20, paused: 250 };

export class Watchdog {
  #timer: ReturnType<typeof setTimeout> | undefined;
  #worker: FramedWorker | undefined;
  #nonce: string | undefined;
  #misses = 0;
  #lastTickAt = 0;
  #sampledMs = 0;
  #reportedMs = 0;
  #earlierMs = 0;
  /** Undefined while the wall clock is paused. */
  #runningSince: number | undefined;

  /** Wall time, without the waits for a person. */
  get elapsedMs(): number {
    const now = performance.now();
    return this.#earlierMs + now - (this.#runningSince ?? now);
  }

  get busyMs(): number {
    return Math.max(this.#sampledMs, this.#reportedMs);
  }

  /** Calls `onTick` until it is stopped. */
  start(worker: FramedWorker, onTick: () => void): void {
    const tick = (): void => {
      this.#timer = setTimeout(tick, this.#periodMs);
      this.#sample();
      onTick();
    };
    this.#worker = worker;
    this.setPaused(false);
    this.#timer = setTimeout(tick, this.#periodMs);
  }

  setPaused(isPaused: boolean): void {
    this.#earlierMs = this.elapsedMs;
    this.#runningSince = isPaused ? undefined : performance.now();
  }

  recordPong(nonce: string): void {
    if (nonce === this.#nonce) this.#nonce = undefined;
  }

  /** Takes the Worker's own count of busy time, which sees short bursts. It never lowers the total. */
  recordUsage(busyMs: number): void {
    this.#reportedMs = Math.max(this.#reportedMs, busyMs);
  }

  forgetWorker(): void {
    this.#worker = undefined;
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  get #periodMs(): number {
    return this.#runningSince === undefined ? PERIOD_MS.paused : PERIOD_MS.running;
  }

  #sample(): void {
    if (!this.#worker) return;
    const now = performance.now();
    const gapMs = now - this.#lastTickAt;
    this.#lastTickAt = now;
    if (this.#nonce === undefined) {
      this.#misses = 0;
      this.#worker.send({ kind: 'ping', nonce: (this.#nonce = randomHex(8)) });
    } else {
      // A first miss counts one period at most: the page itself may have delayed the pong.
      this.#sampledMs += this.#misses++ ? gapMs : Math.min(gapMs, this.#periodMs);
    }
  }
}
