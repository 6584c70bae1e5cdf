// The encodings of the Encoding Standard other than UTF-8, on src/worker/natives/converters.c.
import { native } from './bytes.ts';

interface Natives {
  /** Prepares ICU. */
  start(): void;
  open(icuName: string, fatal: boolean): object;
  /** Holds back a character that the chunk cuts, unless `flush`. Undefined for a fatal error. */
  convert(converter: object, bytes: Uint8Array, flush: boolean): string | undefined;
}

const icu = loadNatives<Natives>('converters');
icu.start();

/** The spellings of one part of ISO 8859. */
const iso = (part: number, year?: number): string =>
  `iso(-8859-|8859-?)${part}${year ? `|iso_8859-${part}(:${year})?` : ''}`;
const windows = (page: number): string => `(windows-|(x-)?cp)${page}`;

/** Each encoding's other labels, as a pattern. */
const LABELS: Record<string, string> = {
  'utf-16le': 'utf-16|ucs-2|unicode(feff)?|csunicode|iso-10646-ucs-2',
  'utf-16be': 'unicodefffe',
  'windows-1252': `${windows(1252)}|${iso(1, 1987)}|(csiso)?latin1|l1|(us-)?ascii|(cp|ibm)819|iso-ir-100|ansi_x3\\.4-1968`,
  'windows-1250': windows(1250),
  'windows-1251': windows(1251),
  'windows-1253': windows(1253),
  'windows-1254': `${windows(1254)}|${iso(9, 1989)}|(csiso)?latin5|l5|iso-ir-148`,
  'windows-1255': windows(1255),
  'windows-1256': windows(1256),
  'windows-1257': windows(1257),
  'windows-1258': windows(1258),
  'windows-874': `${iso(11)}|dos-874|tis-620`,
  'iso-8859-2': `${iso(2, 1987)}|(csiso)?latin2|l2|iso-ir-101`,
  'iso-8859-3': `${iso(3, 1988)}|(csiso)?latin3|l3|iso-ir-109`,
  'iso-8859-4': `${iso(4, 1988)}|(csiso)?latin4|l4|iso-ir-110`,
  'iso-8859-5': `${iso(5, 1988)}|(csisolatin)?cyrillic|iso-ir-144`,
  'iso-8859-6': `${iso(6, 1987)}|(csisolatin)?arabic|asmo-708|ecma-114|(csiso88596|iso-8859-6-)[ei]|iso-ir-127`,
  'iso-8859-7': `${iso(7, 1987)}|(csisolatin)?greek|greek8|ecma-118|elot_928|sun_eu_greek|iso-ir-126`,
  'iso-8859-8': `${iso(8, 1988)}|(csisolatin)?hebrew|visual|csiso88598e|iso-8859-8-e|iso-ir-138`,
  'iso-8859-8-i': 'csiso88598i|logical',
  'iso-8859-10': `${iso(10)}|(csiso)?latin6|l6|iso-ir-157`,
  'iso-8859-13': iso(13),
  'iso-8859-14': iso(14),
  'iso-8859-15': `${iso(15)}|iso_8859-15|csisolatin9|l9`,
  'iso-8859-16': 'iso-8859-16',
  ibm866: '(cp|csibm)?866',
  'koi8-r': 'koi8?|koi8_r|cskoi8r',
  'koi8-u': 'koi8-ru',
  macintosh: 'mac|csmacintosh|x-mac-roman',
  'x-mac-cyrillic': 'x-mac-ukrainian',
  gbk: 'x-gbk|chinese|(cs)?gb2312|gb_2312(-80)?|csiso58gb231280|iso-ir-58',
  gb18030: 'gb18030',
  big5: 'big5-hkscs|(cn-|cs|x-x-)big5',
  'euc-jp': 'x-euc-jp|cseucpkdfmtjapanese',
  'iso-2022-jp': 'csiso2022jp',
  shift_jis: 'shift-jis|csshiftjis|(x-)?sjis|ms932|ms_kanji|windows-31j',
  'euc-kr': 'cseuckr|korean|windows-949|ks_c_5601-198[79]|ksc_?5601|csksc56011987|iso-ir-149',
  'x-user-defined': 'x-user-defined',
};

/** Where the standard means a wider encoding than ICU does by the same name. */
const ICU_NAMES: Record<string, string | undefined> = { gbk: 'gb18030', 'euc-kr': 'windows-949' };

const ISO_8859_16 =
  '\xa0ĄąŁ€„Š§š©Ș«Ź\xadźŻ°±ČłŽ”¶·žčș»ŒœŸżÀÁÂĂÄĆÆÇÈÉÊËÌÍÎÏĐŃÒÓÔŐÖŚŰÙÚÛÜĘȚßàáâăäćæçèéêëìíîïđńòóôőöśűùúûüęțÿ';

/** The two encodings that ICU has no table for: the character for each byte from 0x80 on. */
const HIGH_BYTES: Record<string, ((byte: number) => string) | undefined> = {
  'iso-8859-16': (byte) => ISO_8859_16[byte - 0xa0] ?? String.fromCharCode(byte),
  'x-user-defined': (byte) => String.fromCharCode(0xf700 + byte),
};

/** ICU's tables for these two swap three control characters, as IBM does. The web does not. */
const IBM_ENCODINGS = ['ibm866', 'shift_jis'];
const IBM_CONTROLS: Record<string, string> = { '\x1c': '\x1a', '\x7f': '\x1c', '\x1a': '\x7f' };
const IBM_CONTROL = new RegExp(Object.keys(IBM_CONTROLS).join('|'), 'g');

/** The name of the encoding that a label in lower case stands for. */
export const encodingOf = (label: string): string | undefined =>
  Object.hasOwn(LABELS, label)
    ? label
    : Object.keys(LABELS).find((name) => new RegExp(`^(${LABELS[name]})$`).test(label));

export function openConverter(
  encoding: string,
  fatal: boolean,
): (bytes: Uint8Array, flush: boolean) => string | undefined {
  const high = HIGH_BYTES[encoding];
  if (high)
    return (bytes) =>
      native.decodeLatin1(bytes).replace(/[\x80-\xff]/g, (char) => high(char.charCodeAt(0)));
  const converter = icu.open(ICU_NAMES[encoding] ?? encoding, fatal);
  if (!IBM_ENCODINGS.includes(encoding))
    return (bytes, flush) => icu.convert(converter, bytes, flush);
  return (bytes, flush) =>
    icu.convert(converter, bytes, flush)?.replace(IBM_CONTROL, (char) => IBM_CONTROLS[char]);
}
