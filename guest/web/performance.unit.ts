// The clock, with marks and measures.
import { host } from '../core/core.unit.ts';
import { defineInterface, domException } from './idl.ts';

interface Entry {
  name: string;
  entryType: 'mark' | 'measure';
  startTime: number;
  duration: number;
  detail: unknown;
}

/** A reading of the clock, or the name of a mark. */
type Moment = number | string;

interface MeasureOptions {
  start?: Moment;
  end?: Moment;
  duration?: number;
  detail?: unknown;
}

let entries: Entry[] = [];

function record(entry: Entry): Entry {
  entries.push(entry);
  return entry;
}

function forget(type: Entry['entryType'], name?: string): void {
  entries = entries.filter(
    (entry) => entry.entryType !== type || entry.name !== (name ?? entry.name),
  );
}

function timeOf(moment: Moment): number {
  if (typeof moment === 'number') return moment;
  const mark = entries.findLast(({ name, entryType }) => name === moment && entryType === 'mark');
  if (mark) return mark.startTime;
  throw domException(`The "${moment}" performance mark has not been set`, 'SyntaxError');
}

class Performance {
  get timeOrigin(): number {
    return host.timeOrigin();
  }

  now(): number {
    return host.now();
  }

  mark(name: string, options?: { startTime?: number; detail?: unknown }): Entry {
    const { startTime = host.now(), detail = null } = options ?? {};
    return record({ name: `${name}`, entryType: 'mark', startTime, duration: 0, detail });
  }

  measure(name: string, from?: string | MeasureOptions, to?: string): Entry {
    const options: MeasureOptions = typeof from === 'object' ? from : { start: from, end: to };
    const { start, end, duration, detail = null } = options;
    const endTime = end !== undefined ? timeOf(end) : host.now();
    const startTime = start !== undefined ? timeOf(start) : endTime - (duration ?? endTime);
    return record({
      name: `${name}`,
      entryType: 'measure',
      startTime,
      duration: duration ?? endTime - startTime,
      detail,
    });
  }

  getEntries(): Entry[] {
    return entries.toSorted((a, b) => a.startTime - b.startTime);
  }

  getEntriesByType(type: string): Entry[] {
    return this.getEntries().filter((entry) => entry.entryType === type);
  }

  getEntriesByName(name: string, type?: string): Entry[] {
    return (type ? this.getEntriesByType(type) : this.getEntries()).filter(
      (entry) => entry.name === name,
    );
  }

  clearMarks(name?: string): void {
    forget('mark', name);
  }
  clearMeasures(name?: string): void {
    forget('measure', name);
  }
  toJSON(): object {
    return { timeOrigin: this.timeOrigin };
  }
}
defineInterface(Performance, 'Performance');

export const performance = new Performance();
