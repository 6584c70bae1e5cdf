// The official MCP clients, connected to `hutch mcp`, or to the `url` of a server.
import * as v2 from '@modelcontextprotocol/client';
import * as v2Stdio from '@modelcontextprotocol/client/stdio';
import * as v1 from '@modelcontextprotocol/sdk/client/index.js';
import * as v1Http from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import * as v1Stdio from '@modelcontextprotocol/sdk/client/stdio.js';
import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
  ListRootsRequestSchema,
  ToolListChangedNotificationSchema,
} from '@modelcontextprotocol/sdk/types.js';

import { program } from '../support/hutch.mjs';

/** "v1" and "v2" use the handshake, and "modern" is v2 without it. */
export const kinds = ['v1', 'v2', 'modern'];

const identity = { name: 'test', version: '1' };

/** `roots` is a function that gives the present list. */
export function makeClient(kind, { onElicit, onSample, roots, onToolsChanged, offers }) {
  const capabilities = {
    elicitation: onElicit && {},
    sampling: onSample && {},
    roots: roots && { listChanged: true },
    ...offers,
  };
  const client =
    kind === 'v1'
      ? new v1.Client(identity, { capabilities })
      : new v2.Client(identity, {
          capabilities,
          versionNegotiation: kind === 'modern' ? { mode: { pin: '2026-07-28' } } : undefined,
          listChanged: onToolsChanged && { tools: { onChanged: onToolsChanged, debounceMs: 0 } },
        });
  if (kind === 'v1' && onToolsChanged)
    client.setNotificationHandler(ToolListChangedNotificationSchema, onToolsChanged);
  for (const [method, schema, handler] of [
    ['elicitation/create', ElicitRequestSchema, onElicit],
    ['sampling/createMessage', CreateMessageRequestSchema, onSample],
    ['roots/list', ListRootsRequestSchema, roots && (() => ({ roots: roots() }))],
  ])
    if (handler)
      client.setRequestHandler(kind === 'v1' ? schema : method, ({ params }) => handler(params));
  return client;
}

/** Every text block of a reply. */
export const allText = (reply) => reply.content.map((block) => block.text ?? '').join('\n');

/** The id of the run that a reply tells the model to resume or retry. */
export const runIdIn = (reply) => /"(?:runId|retryOf)":"(\w+)"/.exec(allText(reply))[1];

function overHttp(kind, url, token) {
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  return new (kind === 'v1' ? v1Http : v2).StreamableHTTPClientTransport(new URL(url), {
    requestInit,
  });
}

export async function connect(
  t,
  scratch,
  { kind = 'v1', config = {}, flags = [], url, token, ...handlers } = {},
) {
  const client = makeClient(kind, handlers);
  const transport = url
    ? overHttp(kind, url, token)
    : new (kind === 'v1' ? v1Stdio : v2Stdio).StdioClientTransport({
        command: program,
        args: ['mcp', '--config', scratch.write('hutch.json', config), ...flags],
        env: scratch.env,
        stderr: 'ignore',
      });
  if (url) t.after(() => client.close());
  else scratch.closeFirst(() => client.close());
  await client.connect(transport);

  const call = (name, input, options) => {
    const params = { name, arguments: input };
    return kind === 'v1'
      ? client.callTool(params, undefined, options)
      : client.callTool(params, options);
  };
  return {
    client,
    call,
    execute: (code, options) => call('execute', { code }, options),
    resume: (runId) => call('resume', { runId }),
    search: async (query, limit) => allText(await call('search', { query, limit })),
  };
}
