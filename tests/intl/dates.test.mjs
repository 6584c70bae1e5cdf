import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Scratch } from '../support/hutch.mjs';
import { assertSameAsNode, combine, LOCALES } from './differential.mjs';

const STYLES = ['full', 'long', 'medium', 'short'];
const FORMATS = [
  {},
  ...STYLES.map((dateStyle) => ({ dateStyle })),
  ...STYLES.map((timeStyle) => ({ timeStyle })),
  { dateStyle: 'medium', timeStyle: 'short' },
  { dateStyle: 'full', timeStyle: 'long' },
  { month: 'long', year: 'numeric' },
  { month: 'short', day: 'numeric' },
  { weekday: 'long' },
  { weekday: 'short', year: 'numeric', month: 'long', day: 'numeric' },
  { year: 'numeric', month: '2-digit', day: '2-digit' },
  { hour: '2-digit', minute: '2-digit' },
  { hour: 'numeric', minute: 'numeric', timeZoneName: 'short' },
  { month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit' },
];

const RARER_FORMATS = [
  { era: 'long', year: 'numeric' },
  { weekday: 'narrow', month: 'narrow', year: '2-digit' },
  { hour: 'numeric', dayPeriod: 'long' },
  { minute: '2-digit', second: '2-digit', fractionalSecondDigits: 2 },
  { timeZoneName: 'long' },
  ...['japanese', 'buddhist', 'hebrew', 'persian'].map((calendar) => ({ calendar })),
  { numberingSystem: 'thai' },
];

test('the toLocale methods, in many locales', (t) =>
  assertSameAsNode(
    t,
    combine([...LOCALES, 'en-CA', 'sv-SE', 'en-AU', 'en-IN', 'ar-EG', 'th']),
    (locale) => {
      const date = new Date('2024-03-05T17:08:09Z');
      const methods = ['toLocaleString', 'toLocaleDateString', 'toLocaleTimeString'];
      return methods.map((method) => date[method](locale));
    },
  ));

test('styles and components, in many locales', (t) =>
  assertSameAsNode(t, combine([...LOCALES, 'en-CA'], FORMATS), (locale, options) =>
    Intl.DateTimeFormat(locale, { ...options, timeZone: 'America/New_York' }).format(1709658489123),
  ));

test('each method adds its own defaults', (t) =>
  assertSameAsNode(
    t,
    combine(
      ['toLocaleString', 'toLocaleDateString', 'toLocaleTimeString'],
      [...FORMATS, ...RARER_FORMATS],
    ),
    (method, options) => [1709658489123, NaN].map((time) => new Date(time)[method]('en', options)),
  ));

test('parts, ranges and resolved options', (t) =>
  assertSameAsNode(
    t,
    combine(['en-US', 'ja'], [...FORMATS, ...RARER_FORMATS]),
    (locale, options) => {
      const format = new Intl.DateTimeFormat(locale, options);
      const start = Date.UTC(2024, 2, 5, 9, 8);
      return [
        format.formatToParts(start),
        [0, 36e5, 864e5, 864e7, 864e8].map((span) => format.formatRange(start, start + span)),
        format.formatRangeToParts(start, start + 864e5),
        options.calendar ? null : format.resolvedOptions(),
      ];
    },
  ));

test('hour cycles', (t) =>
  assertSameAsNode(
    t,
    combine(
      ['en-US', 'en-GB', 'ja', 'en-u-hc-h11'],
      [{ hour: 'numeric', minute: 'numeric' }, { hour: '2-digit' }, { timeStyle: 'medium' }],
      [{}, ...['h11', 'h12', 'h23', 'h24'].map((hourCycle) => ({ hourCycle }))],
    ),
    (locale, options, cycle) => {
      const format = new Intl.DateTimeFormat(locale, { ...options, ...cycle });
      return [[0, 9, 12, 17].map((hour) => format.format(hour * 36e5)), format.resolvedOptions()];
    },
  ));

// Node 20 gives 24:00 and 0:00 here; the standard and later releases do not.
test('hour12 counts midnight as 00 or as 12', async (t) => {
  const code = `return [['en-US', false], ['en-GB', true]].map(([locale, hour12]) =>
    new Date(0).toLocaleTimeString(locale, { hour12 }))`;
  assert.deepEqual(await new Scratch(t).value(code), ['00:00:00', '12:00:00 am']);
});

test('every zone has the rules of recent years', (t) =>
  assertSameAsNode(t, combine(Intl.supportedValuesOf('timeZone')), (timeZone) => {
    const format = new Intl.DateTimeFormat('sv', { timeZone, timeStyle: 'short' });
    return ['1995-07-01', '2024-01-15', '2024-07-15'].map((day) => format.format(new Date(day)));
  }));

test('the names of zones', (t) =>
  assertSameAsNode(
    t,
    combine(
      'UTC GMT etc/utc europe/LONDON America/Los_Angeles US/Eastern Asia/Kolkata Pacific/Honolulu Australia/Sydney Etc/GMT+5 Mars/Base GMT+5'.split(
        ' ',
      ),
      ['short', 'long', 'shortOffset', 'longOffset', 'shortGeneric', 'longGeneric'],
    ),
    (timeZone, timeZoneName) => {
      const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName });
      return [
        format.format(1719835200000).replace(/\+0(0:00)?$/, ''),
        format.resolvedOptions().timeZone,
      ];
    },
  ));

test('a zone may be an offset', async (t) => {
  const code = `return ['+05:30', '-08'].map((timeZone) =>
    new Date(0).toLocaleTimeString('de', { timeZone }))`;
  assert.deepEqual(await new Scratch(t).value(code), ['05:30:00', '16:00:00']);
});

test('distant and invalid dates', (t) =>
  assertSameAsNode(t, combine([-8.64e15, -1e14, -2e13, 8.64e15, 9e15, 'soon']), (time) =>
    new Intl.DateTimeFormat('en', { dateStyle: 'full' }).format(time),
  ));

test('bad options throw what Node throws', (t) =>
  assertSameAsNode(
    t,
    combine([
      { month: 'full' },
      { dateStyle: 'short', hour: 'numeric' },
      { timeStyle: 'short' },
      { hourCycle: 'h25' },
      { timeZone: '' },
      { fractionalSecondDigits: 4 },
      { calendar: '?' },
    ]),
    (options) => new Date(0).toLocaleDateString('en', options),
  ));

test('relative times', (t) =>
  assertSameAsNode(
    t,
    combine(
      LOCALES.filter((locale) => locale !== 'sv'),
      [{}, { numeric: 'auto' }, { style: 'short' }],
    ),
    (locale, options) => {
      const format = new Intl.RelativeTimeFormat(locale, options);
      return [
        ['second', 'hours', 'day', 'week', 'month', 'quarter', 'years'].map((unit) =>
          [-1, 0, -0, 3, 1234.5].map((amount) => format.format(amount, unit)),
        ),
        format.formatToParts(-12345.6, 'days'),
        format.resolvedOptions(),
      ];
    },
  ));
