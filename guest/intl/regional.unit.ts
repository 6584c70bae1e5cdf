// The run's time zone and locale. It is small, since a run that has either loads it before its code.

export const regional = { timeZone: 'UTC', locale: 'en-US' };

type Zones = typeof import('./time-zones.unit.ts');

export function configureRegional({ timeZone, locale }: Partial<typeof regional>): void {
  if (locale) regional.locale = locale;
  if (timeZone && timeZone !== 'UTC')
    regional.timeZone = loadUnit<Zones>('time-zones').useZone(timeZone);
}
