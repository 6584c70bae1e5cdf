// The `timeZone` option: an IANA name in any letter case, or an offset such as +05:30.
import { icuDate, icuLocale } from './icu.ts';

function findName(given: string): string | undefined {
  const wanted = given.toLowerCase();
  const names = icuLocale.listValues('anyTimeZone', 'und');
  const name = names.find((candidate) => candidate.toLowerCase() === wanted);
  return name && icuDate.canonicalZone(name);
}

/** The zone as `resolvedOptions` gives it. */
export function resolveZone(given: string): string {
  if (given === 'UTC') return 'UTC';
  if (given.startsWith('+') || given.startsWith('-')) {
    const [, hours, minutes = '00'] = /^.([01]\d|2[0-3])(?::?([0-5]\d))?$/.exec(given) ?? [];
    if (hours) return `${hours + minutes === '0000' ? '+' : given[0]}${hours}:${minutes}`;
  }
  const name = icuDate.canonicalZone(given) ?? findName(given);
  if (!name || name === 'Etc/Unknown')
    throw new RangeError(`Invalid time zone specified: ${given}`);
  return name === 'Etc/UTC' || name === 'Etc/GMT' ? 'UTC' : name;
}

export const icuZone = (zone: string): string => ('+-'.includes(zone[0]) ? `GMT${zone}` : zone);
