// A scripted MCP server on stdio, for misbehaviour: `node mock-server.mjs SPEC.json`. Tests start it
// through `mockServer` in servers.mjs. The file is read again for each message, so it may change.
//
// `tools` maps a name to the fields of that tool, which is a LOCAL_WRITE unless they say otherwise,
// and to what a call of it does:
//   reply: VALUE    answers with one text block of that JSON (the default, with `{}`)
//   raw: TEXT       answers with that text as the result, valid or not
//   error: OBJECT   answers with that JSON-RPC error
//   echo: true      answers with "got " and the line that it received
//   bytes: N        answers with N bytes of text; `idLast` puts the id after the result
//   before: LINES   writes these first; $ID is the request's id, and a character is a byte
//   delayMs, never  answers late, or not at all
//   exit: STATUS    exits instead
//   change: OBJECT  merges that into the spec, and announces that the tools have changed
//
// The other keys are for the whole server:
//   log: PATH          gets `{"started": PID}`, and each line received
//   catalog: TOOLS     is listed in place of `tools`; `pageSize` splits the list
//   stuckCursor: TEXT  is the next cursor of every page
//   failListing, announceAlways, stderrBytes, atStart: LINES, revision: NAME, instructions: TEXT
//   mute               reads, and never answers; `ignores: METHODS` does so for some
//   exitUnlessGreeted  exits if anything comes before `initialize`
//   stubborn           outlives its stdin, and ignores SIGTERM
import fs from 'node:fs';
import { createInterface } from 'node:readline';

import { LOCAL_WRITE } from './annotations.mjs';

const readSpec = () => ({ ...JSON.parse(fs.readFileSync(process.argv[2], 'utf8')), ...changes });
const changes = {};
const atStart = readSpec();
let greeted = false;

const log = (line) => atStart.log && fs.appendFileSync(atStart.log, `${line}\n`);
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const writeBytes = (line) => process.stdout.write(Buffer.from(`${line}\n`, 'latin1'));
const announce = () => send({ method: 'notifications/tools/list_changed' });

function list(spec, { id, params }) {
  if (spec.failListing) return send({ id, error: { code: -32603, message: 'no list today' } });
  const describe = ([name, { description = name, inputSchema = { type: 'object' }, ...tool }]) => {
    const { title, outputSchema, annotations = LOCAL_WRITE, _meta } = tool;
    return { name, title, description, inputSchema, outputSchema, annotations, _meta };
  };
  const tools = spec.catalog ?? Object.entries(spec.tools ?? {}).map(describe);
  // The cursor of page two is the empty string, which a careless client takes for the end.
  const page = params?.cursor === undefined || spec.stuckCursor ? 0 : params.cursor.length + 1;
  const size = spec.pageSize ?? tools.length;
  const next = (page + 1) * size < tools.length ? '.'.repeat(page) : undefined;
  const result = { tools: tools.slice(page * size, (page + 1) * size) };
  send({ id, result: { ...result, nextCursor: spec.stuckCursor ?? next } });
  if (spec.announceAlways) announce();
}

function answer(tool, id, line) {
  if (tool.error) return send({ id, error: tool.error });
  let text = tool.echo ? `got ${line}` : JSON.stringify(tool.reply ?? {});
  if (tool.bytes) text = 'x'.repeat(tool.bytes);
  const result = `"result":${tool.raw ?? JSON.stringify({ content: [{ type: 'text', text }] })}`;
  const envelope = `"jsonrpc":"2.0","id":${JSON.stringify(id)}`;
  console.log(tool.idLast ? `{${result},${envelope}}` : `{${envelope},${result}}`);
}

function call(spec, { id, params }, line) {
  const tool = spec.tools?.[params.name] ?? {};
  if (spec.stderrBytes) process.stderr.write(`${'x'.repeat(spec.stderrBytes)}\n`);
  for (const extra of tool.before ?? []) writeBytes(extra.replaceAll('$ID', JSON.stringify(id)));
  if (tool.exit !== undefined) process.exit(tool.exit);
  if (tool.change) {
    Object.assign(changes, tool.change);
    announce();
  }
  if (tool.delayMs) setTimeout(answer, tool.delayMs, tool, id, line);
  else if (!tool.never) answer(tool, id, line);
}

function initialize(spec, { id }) {
  greeted = true;
  const protocolVersion = spec.revision ?? '2025-06-18';
  const serverInfo = { name: 'mock', version: '1' };
  const { instructions } = spec;
  send({ id, result: { protocolVersion, capabilities: { tools: {} }, serverInfo, instructions } });
}

function receive(line) {
  log(line);
  const spec = readSpec();
  const message = JSON.parse(line);
  const { id, method } = message;
  if (spec.exitUnlessGreeted && !greeted && method !== 'initialize') process.exit(1);
  if (spec.mute || spec.ignores?.includes(method) || id === undefined || !method) return;
  const serve = { initialize, 'tools/list': list, 'tools/call': call }[method];
  if (serve) serve(spec, message, line);
  else if (method === 'ping') send({ id, result: {} });
  else send({ id, error: { code: -32601, message: 'no such method' } });
}

if (atStart.stubborn) {
  process.on('SIGTERM', () => log('{"signal":"SIGTERM"}'));
  setInterval(() => {}, 60_000);
}
log(JSON.stringify({ started: process.pid }));
atStart.atStart?.forEach(writeBytes);
createInterface({ input: process.stdin })
  .on('line', receive)
  .on('close', () => atStart.stubborn || process.exit());
