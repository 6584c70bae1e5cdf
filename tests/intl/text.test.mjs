import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Scratch } from '../support/hutch.mjs';
import { assertSameAsNode, combine, LOCALES } from './differential.mjs';

const COLLATIONS = [
  {},
  { numeric: true },
  { caseFirst: 'upper' },
  { ignorePunctuation: true },
  { usage: 'search', sensitivity: 'base' },
  ...['base', 'accent', 'case'].map((sensitivity) => ({ sensitivity })),
];

test('sorting', (t) =>
  assertSameAsNode(
    t,
    combine([...LOCALES, 'da', 'zh-TW', 'de-u-co-phonebk', 'en-u-kn'], COLLATIONS),
    (locale, options) => {
      const words = 'b a C é e\u0301 E z ä ae Å ñ o ı I a10 a9 a-b ab _x Я 中 啊 😀 \ud800 '.split(
        ' ',
      );
      const collator = Intl.Collator(locale, options);
      return [
        words.toSorted(collator.compare),
        words.map((word) => word.localeCompare('e', locale, options)),
        collator.resolvedOptions(),
      ];
    },
  ));

test('options that change between calls are heeded', (t) =>
  assertSameAsNode(t, [[]], () => {
    const options = {};
    const compare = (given) => '10'.localeCompare('9', undefined, given);
    return [
      [true, false, 'false', undefined].map((numeric) =>
        compare(Object.assign(options, { numeric })),
      ),
      [{ numeric: true }, {}, { numeric: true }, { other: undefined }, undefined].map(compare),
      [{}, Object.create({ numeric: true })].map(compare),
    ];
  }));

test('letter case', (t) =>
  assertSameAsNode(t, combine(['en', 'tr', 'lt', 'el', ['az', 'en'], 'no good']), (locale) =>
    ['Iİiı', 'Straße ﬃ', 'ΟΔΟΣ άλφα', '', '😀\0a'].map((text) => [
      text.toLocaleUpperCase(locale),
      text.toLocaleLowerCase(locale),
      text.toLocaleUpperCase(),
    ]),
  ));

test('lists', (t) =>
  assertSameAsNode(
    t,
    combine(LOCALES, [{}, { type: 'disjunction' }, { style: 'short' }, { type: 'unit' }]),
    (locale, options) => {
      const format = new Intl.ListFormat(locale, options);
      return [
        [[], ['a'], ['a', '😀'], new Set('xyzw')].map((list) => format.format(list)),
        format.formatToParts(['a', 'b', 'c']),
        format.resolvedOptions(),
      ];
    },
  ));

test('segments', (t) =>
  assertSameAsNode(
    t,
    combine(
      ['grapheme', 'word', 'sentence'],
      ["It's 3.5 m. Really? Yes!", '👨‍👩‍👧 🇩🇪e\u0301', '今日は晴れです。', 'สวัสดีครับ', ''],
    ),
    (granularity, text) => {
      const segments = new Intl.Segmenter('en', { granularity }).segment(text);
      return [[...segments], [-1, 0, 4, 99].map((index) => segments.containing(index))];
    },
  ));

test('display names', (t) =>
  assertSameAsNode(
    t,
    combine(
      ['en', 'fr', 'ja'],
      [{}, { style: 'short', fallback: 'none' }],
      Object.entries({
        language: ['de', 'en-GB', 'zh-Hant', 'qqq', '!'],
        region: ['US', 'DE', '419', 'QQ', 'USA'],
        script: ['Latn'],
        currency: ['EUR', 'usd', 'QQQ'],
        calendar: ['gregory', 'hebrew'],
        dateTimeField: ['year', 'weekday', 'timeZoneName', 'eon'],
      }).flatMap(([type, codes]) => codes.map((code) => [type, code])),
    ),
    (locale, options, [type, code]) => new Intl.DisplayNames(locale, { ...options, type }).of(code),
  ));

test('language tags', (t) =>
  assertSameAsNode(
    t,
    combine([
      ...'EN-us zh-hant-tw zh-TW iw in-ID de-DD no tl sr-Latn de-AT-1996 xx en-ZZ'.split(' '),
      ...'en-u-nu-thai-ca-gregory de-u-kn-true-co-phonebk en-x-mine en_US e en-- en-u'.split(' '),
      '',
    ]),
    (tag) => {
      const locale = new Intl.Locale(tag, { hourCycle: 'h23' });
      const { language, script, region, baseName, calendar, numeric } = locale;
      return [
        Intl.getCanonicalLocales([tag, tag, locale]),
        [language, script, region, baseName, calendar, numeric],
        `${locale.maximize()}`,
        Intl.NumberFormat.supportedLocalesOf(tag),
        new Intl.NumberFormat([tag, 'en-US']).resolvedOptions().locale,
      ];
    },
  ));

test('the objects look and fail like standard ones', (t) =>
  assertSameAsNode(t, [[]], () => {
    class Money extends Intl.NumberFormat {}
    const misuses = [
      () => Intl.PluralRules(),
      () => Intl.NumberFormat.prototype.format,
      () => new Intl.ListFormat().format([1]),
      () => new Intl.RelativeTimeFormat().format(1, 'eon'),
      () => Date.prototype.toLocaleString.call(1),
      () => String.prototype.localeCompare.call(null, ''),
      () => Intl.supportedValuesOf('colour'),
    ];
    const nameOfError = (misuse) => {
      try {
        return misuse();
      } catch (error) {
        return error.name;
      }
    };
    return [
      [`${Intl}`, `${new Intl.Collator()}`, Intl.DateTimeFormat.name, Object.keys(Intl)],
      [new Money() instanceof Money, Intl.Collator() instanceof Intl.Collator],
      ['calendar', 'unit', 'timeZone'].map((key) => Intl.supportedValuesOf(key).slice(0, 20)),
      misuses.map(nameOfError),
    ];
  }));

test('the defaults are en-US and UTC, whatever the machine has', async (t) => {
  const code = `const { locale, timeZone } = Intl.DateTimeFormat().resolvedOptions();
    return [locale, timeZone, new Date(0).toLocaleString(), 1234.5.toLocaleString('xx')]`;
  const env = { TZ: 'Asia/Tokyo', LC_ALL: 'de_DE.UTF-8' };
  const wanted = ['en-US', 'UTC', '1/1/1970, 12:00:00 AM', '1,234.5'];
  assert.deepEqual(await new Scratch(t).value(code, { env }), wanted);
});

test('a value that the data lacks throws, where Node would ignore it', async (t) => {
  const code = `return [['DateTimeFormat', 'calendar'], ['NumberFormat', 'numberingSystem'],
    ['Collator', 'collation']].map(([type, key]) => {
      try { new Intl[type]('en', { [key]: 'unknown' }) } catch (error) { return error.name }
    })`;
  assert.deepEqual(await new Scratch(t).value(code), Array(3).fill('RangeError'));
});

test("ICU's memory counts toward the cap, and is given back", async (t) => {
  const make = `for (let i = 0; i < 30000; i++) keep(new Intl.Segmenter('en'))`;
  const run = (keep) => new Scratch(t).run(`${keep}; ${make}`, { flags: ['--memory-mb', '16'] });
  assert.equal((await run('const keep = () => {}')).status, 'ok');
  assert.equal((await run('const all = [], keep = (x) => all.push(x)')).limit, 'memory');
});
