// Programs of the kind that models write over fetched data. Each makes its own input, so that it runs
// unchanged in hutch and in Node.

const PRELUDE = `let state = 20260101;
const random = (n) => (state = (state * 48271) % 2147483647) % n;
const WORDS = ['amber', 'basil', 'coral', 'delta', 'ember', 'flint', 'garnet', 'hazel', 'indigo', 'jasper', 'khaki'];
const pick = (items) => items[random(items.length)];
const times = (length, make) => Array.from({ length }, (_, i) => make(i));
`;

/** @type {Record<string, string>} */
const BODIES = {
  'pivot a table': `
const sales = times(120000, (id) => ({ id, region: pick(WORDS), month: 1 + random(12), cents: random(90000) }));
const table = sales.reduce((all, { region, month, cents }) => {
  all[region] ??= {};
  all[region][month] = (all[region][month] || 0) + cents;
  return all;
}, {});
return Object.entries(table).map(([region, months]) => [region, Math.max(...Object.values(months))]).sort();`,

  'count words': `
const text = times(30000, () => times(8, () => pick(WORDS) + random(300)).join(' ') + '.').join(' ');
const counts = new Map();
for (const word of text.toUpperCase().replace(/[.,]/g, ' ').split(/\\s+/).filter(Boolean)) {
  counts.set(word, (counts.get(word) ?? 0) + 1);
}
return [...counts].sort(([a, x], [b, y]) => y - x || (a < b ? -1 : 1)).slice(0, 5);`,

  'merge duplicates': `
const contacts = times(60000, (id) => ({ id, email: \` \${pick(WORDS)}.\${random(3000)}@Example.com \`, tags: [pick(WORDS)] }));
const byEmail = {};
for (const { email, ...rest } of contacts) {
  const key = email.trim().toLowerCase(), known = byEmail[key];
  byEmail[key] = known ? { ...known, tags: [...new Set([...known.tags, ...rest.tags])] } : { ...rest, email: key };
}
return Object.values(byEmail).filter(({ tags }) => tags.length > 3).length;`,

  'parse JSON lines': `
const lines = times(50000, (i) => JSON.stringify({ at: 1767225600 + i, level: pick(['info', 'warn', 'error']), ms: random(5000) / 10, tags: { service: pick(WORDS) } }));
const errors = lines.join('\\n').split('\\n').map((line) => JSON.parse(line)).filter((event) => event.level === 'error');
return JSON.stringify(errors, null, 2).length;`,

  'walk a graph': `
const edges = new Map(times(60000, (id) => [id, times(4, () => random(60000))]));
const depth = new Map([[0, 0]]), queue = [0];
while (queue.length) {
  const at = queue.shift();
  for (const next of edges.get(at)) {
    if (depth.has(next)) continue;
    depth.set(next, depth.get(at) + 1);
    queue.push(next);
  }
}
return [depth.size, Math.max(...new Set(depth.values()))];`,

  'flatten a tree': `
const grow = (depth) => Object.fromEntries(WORDS.slice(0, 6).map((key) => [key, depth ? grow(depth - 1) : random(100)]));
function flatten(node, path = '', flat = {}) {
  for (const [key, value] of Object.entries(node)) {
    if (typeof value === 'object') flatten(value, \`\${path}\${key}.\`, flat);
    else flat[path + key] = value;
  }
  return flat;
}
const flat = flatten(structuredClone(grow(5)));
let sum = 0;
for (const key in flat) if (key.endsWith('coral')) sum += flat[key];
return sum;`,

  'percentiles by day': `
const samples = times(100000, (i) => ({ at: new Date(1767225600000 + i * 60000).toISOString(), ms: random(100000) / 7 }));
const days = {};
samples.forEach(({ at, ms }) => (days[at.slice(0, 10)] ||= []).push(ms));
return Object.keys(days).map((day) => {
  const sorted = days[day].slice().sort((a, b) => a - b);
  const mean = sorted.reduce((sum, ms) => sum + ms, 0) / sorted.length;
  return \`\${day} \${mean.toFixed(2)} \${sorted[Math.floor(sorted.length * 0.95)].toFixed(1)}\`;
});`,

  'fill in templates': `
const people = times(40000, (id) => ({ id, name: pick(WORDS) + ' ' + pick(WORDS), due: random(50000) / 100 }));
let out = '';
for (const person of people.sort((a, b) => a.name.localeCompare(b.name) || a.id - b.id)) {
  const letter = 'Dear {{name}}, you owe {{due}} on account {{id}}.'.replace(/\\{\\{(\\w+)\\}\\}/g, (_, key) => person[key]);
  out += letter.padEnd(70) + person.name.replace(/\\b\\w/g, (initial) => initial.toUpperCase()) + '\\n';
}
return [out.length, out.slice(0, 90)];`,

  'diff two texts': `
const before = times(900, () => pick(WORDS) + random(9)), after = before.map((line) => (random(9) ? line : pick(WORDS)));
const common = times(before.length + 1, () => new Array(after.length + 1).fill(0));
for (let i = 1; i <= before.length; i++) {
  for (let j = 1; j <= after.length; j++) {
    common[i][j] = before[i - 1] === after[j - 1] ? common[i - 1][j - 1] + 1 : Math.max(common[i - 1][j], common[i][j - 1]);
  }
}
return common.at(-1).at(-1);`,

  'tokenize by hand': `
class Scanner {
  constructor(text) { this.text = text; this.at = 0; }
  next() {
    while (this.text[this.at] === ' ') this.at++;
    const start = this.at;
    while (this.at < this.text.length && /[\\w.]/.test(this.text[this.at])) this.at++;
    return this.at > start ? { type: 'word', text: this.text.slice(start, this.at) } : { type: this.text[this.at++] };
  }
}
const scanner = new Scanner(times(30000, () => \`\${pick(WORDS)} = (\${random(999)} + 1.5);\`).join(' ')), tokens = [];
while (scanner.at < scanner.text.length) tokens.push(scanner.next());
return tokens.filter(({ type, text }) => type === 'word' && !isNaN(parseFloat(text))).length;`,
};

/** @type {Record<string, string>} */
export const dataJobs = Object.fromEntries(
  Object.entries(BODIES).map(([name, body]) => [name, PRELUDE + body]),
);
