/** Starts Workers ahead of demand, and bounds how many are in use. Each serves one run. */
import { HutchError } from '../core/errors.ts';
import { FramedWorker } from './frame.ts';
import type { Settings } from './options.ts';

/** A run's claim on a Worker. */
export interface Lease {
  /** Called once, unless the lease is released first. The Worker may still be starting. */
  grant(worker: FramedWorker): void;
}

export class Pool {
  readonly #settings: Settings;
  readonly #waiting = new Set<Lease>();
  readonly #granted = new Map<Lease, FramedWorker>();
  #warm: FramedWorker[] = [];
  #isClosed = false;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  /** Proves, with a first Worker, that this browser confines a guest. */
  async open(): Promise<void> {
    const first = new FramedWorker(this.#settings);
    await first.ready;
    await first.check(this.#settings.bootTimeoutMs);
    this.#warm.push(first);
  }

  request(lease: Lease): void {
    const { max, queue } = this.#settings.pool;
    if (this.#granted.size + this.#waiting.size >= max + queue) {
      throw new HutchError('SandboxBusy', `${max} runs have a Worker, and ${queue} wait for one`);
    }
    this.#waiting.add(lease);
    this.#serve();
  }

  /** With `isSuspect`, the Worker has hung. The warm ones may share its process, so they go too. */
  release(lease: Lease, isSuspect: boolean): void {
    const worker = this.#granted.get(lease);
    if (!this.#granted.delete(lease) && !this.#waiting.delete(lease)) return;
    worker?.destroy();
    if (isSuspect) this.#dropWarm();
    this.#serve();
  }

  close(): void {
    this.#isClosed = true;
    this.#dropWarm();
  }

  #serve(): void {
    if (this.#isClosed) return;
    for (const lease of this.#waiting) {
      if (this.#granted.size >= this.#settings.pool.max) break;
      const worker = this.#take();
      this.#waiting.delete(lease);
      this.#granted.set(lease, worker);
      lease.grant(worker);
    }
    // In a later task, so that a run which has just begun does not wait for this.
    setTimeout(() => this.#refill());
  }

  #take(): FramedWorker {
    for (let worker; (worker = this.#warm.shift()); worker.destroy()) {
      if (worker.isPresent) return worker;
    }
    return new FramedWorker(this.#settings);
  }

  #refill(): void {
    while (!this.#isClosed && this.#warm.length < this.#settings.pool.size) {
      const worker = new FramedWorker(this.#settings);
      // The run that is given this Worker reports its failure.
      worker.ready.catch(() => {});
      this.#warm.push(worker);
    }
  }

  #dropWarm(): void {
    for (const worker of this.#warm) worker.destroy();
    this.#warm = [];
  }
}
