// The run's time zone and locale. A run that has either loads this before its code, so it is small.
import { exitRun } from '../core/core.unit.ts';

interface Natives {
  /** Sets the zone of `Date`. `getName` is called once, on first use, and must not throw. */
  useZone(getName: () => string): void;
}

export const regional = { timeZone: 'UTC', locale: 'en-US' };

/** ICU's name for the run's zone. Ends the run if there is no such zone. */
function findZone(): string {
  try {
    const { icuZone, resolveZone } = loadUnit<typeof import('./time-zones.unit.ts')>('time-zones');
    return icuZone(resolveZone(regional.timeZone));
  } catch (error) {
    return exitRun(error as Error);
  }
}

export function configureRegional({ timeZone, locale }: Partial<typeof regional>): void {
  if (locale) regional.locale = locale;
  if (!timeZone || timeZone === regional.timeZone) return;
  regional.timeZone = timeZone;
  loadNatives<Natives>('intl-date').useZone(findZone);
}
