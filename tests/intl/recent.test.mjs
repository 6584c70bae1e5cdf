// The parts of Intl that Node 20 lacks, against Node 24.
import { attempt, compareWithNode } from '../web/differential.mjs';

compareWithNode('Intl', {
  'numbers with more than 34 digits': () => {
    const format = new Intl.NumberFormat('en', { maximumFractionDigits: 50 });
    return [
      (2n ** 128n).toLocaleString(),
      (-(7n ** 900n)).toLocaleString('de'),
      format.format(`1.${'1'.repeat(50)}`),
      format.formatRange(2n ** 128n, 2n ** 129n),
    ];
  },
  DurationFormat: () => {
    const durations = [
      { hours: 1, minutes: 46, seconds: 40 },
      { years: 1, months: 2, weeks: 3, days: 1234 },
      { seconds: 0 },
      { hours: -2, seconds: -5 },
      { minutes: 5 },
      { seconds: 1, milliseconds: 1500, microseconds: 250 },
      { days: -1, milliseconds: -20 },
      { microseconds: 3 },
    ];
    const settings = [
      {},
      { style: 'long' },
      { style: 'narrow' },
      { style: 'digital' },
      { style: 'digital', fractionalDigits: 2 },
      { minutes: 'numeric' },
      { hours: '2-digit', days: 'long' },
      { milliseconds: 'numeric' },
      { microseconds: 'numeric', yearsDisplay: 'always' },
    ];
    return ['en', 'fr', 'ja', 'fi'].flatMap((locale) =>
      settings.slice(locale === 'fi' ? 3 : 0, locale === 'fi' ? 4 : undefined).map((options) => {
        const format = new Intl.DurationFormat(locale, options);
        return [
          JSON.stringify([locale, options]),
          durations.map((duration) => format.format(duration)),
          format.formatToParts(durations[3]),
          format.resolvedOptions(),
        ];
      }),
    );
  },
  'durations and options that are refused': () => [
    [
      {},
      'PT1H',
      5,
      { hours: 1.5 },
      { hours: 1, minutes: -1 },
      { years: 2 ** 32 },
      { seconds: Infinity },
    ].map((duration) => attempt(() => new Intl.DurationFormat('en').format(duration))),
    [
      { style: 'x' },
      { days: 'numeric' },
      { hours: 'numeric', minutes: 'long' },
      { fractionalDigits: 10 },
    ].map((options) => attempt(() => new Intl.DurationFormat('en', options))),
  ],
  'what a Locale tells of its customs': () =>
    [
      'en-US',
      'en-GB',
      'de',
      'ar-EG',
      'he',
      'fa-IR',
      'hi-IN',
      'th-TH',
      'ja-u-ca-japanese-hc-h11-fw-tue-nu-thai-co-unihan',
    ].map((tag) => {
      const locale = new Intl.Locale(tag);
      return [
        [
          tag,
          locale.getWeekInfo(),
          locale.weekInfo,
          locale.getTextInfo(),
          locale.getCalendars(),
          locale.getCollations(),
        ],
        [
          locale.getHourCycles(),
          locale.getNumberingSystems(),
          locale.getTimeZones(),
          locale.firstDayOfWeek,
          `${new Intl.Locale(tag, { firstDayOfWeek: 3 })}`,
        ],
      ];
    }),
});
