// An MCP server and its authorization server, both on the official SDK. Refresh tokens rotate, and
// the second use of one revokes the whole sign-in, as at Auth0 or Okta.
import { randomUUID } from 'node:crypto';
import http from 'node:http';

import * as errors from '@modelcontextprotocol/sdk/server/auth/errors.js';
import { requireBearerAuth } from '@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js';
import { mcpAuthRouter } from '@modelcontextprotocol/sdk/server/auth/router.js';
import { createMcpExpressApp } from '@modelcontextprotocol/sdk/server/express.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';

import { LOCAL_WRITE as annotations } from '../support/annotations.mjs';
import { listen } from '../upstream/support.mjs';

class Authority {
  /** Every code, token and secret that was ever issued. */
  secrets = [];
  refreshes = 0;
  lifetime = 3600;
  /** Awaited before each refresh, which it may delay or fail. */
  beforeRefresh = () => {};
  beforeRevoke = () => {};
  #clients = new Map();
  #codes = new Map();
  #access = new Map();
  #refresh = new Map();

  clientsStore = {
    getClient: (id) => this.#clients.get(id),
    registerClient: (client) => this.#clients.set(client.client_id, client) && client,
  };

  #issue(map, grant) {
    const secret = `secret-${randomUUID()}`;
    this.secrets.push(secret);
    map.set(secret, grant);
    return secret;
  }

  #tokens(grant) {
    return {
      token_type: 'Bearer',
      access_token: this.#issue(this.#access, grant),
      refresh_token: this.#issue(this.#refresh, { ...grant, isUsed: false }),
      expires_in: this.lifetime,
    };
  }

  expireAccessTokens() {
    this.#access.clear();
  }

  revokeAll() {
    this.#access.clear();
    this.#refresh.clear();
  }

  authorize(client, params, response) {
    const back = (fields) =>
      `${params.redirectUri}?${new URLSearchParams({ ...fields, state: params.state })}`;
    const code = this.#issue(this.#codes, { ...params, clientId: client.client_id });
    response.send(`<h1>${client.client_name} wants: ${params.scopes.join(' ')}</h1>
      <a href="${back({ code })}">Allow</a> <a href="${back({ error: 'access_denied' })}">Deny</a>`);
  }

  challengeForAuthorizationCode(_client, code) {
    return this.#codes.get(code).codeChallenge;
  }

  exchangeAuthorizationCode(_client, code) {
    const grant = this.#codes.get(code);
    this.#codes.delete(code);
    return this.#tokens(grant);
  }

  async exchangeRefreshToken(_client, token, _scopes, resource) {
    this.refreshes++;
    await this.beforeRefresh();
    const grant = this.#refresh.get(token);
    if (grant?.isUsed) this.revokeAll();
    if (!this.#refresh.has(token) || resource?.href !== grant.resource.href)
      throw new errors.InvalidGrantError(`${token} is no good`);
    grant.isUsed = true;
    return this.#tokens(grant);
  }

  async revokeToken(client, { token }) {
    await this.beforeRevoke(token);
    for (const map of [this.#access, this.#refresh])
      if (map.get(token)?.clientId === client.client_id) map.delete(token);
  }

  get validTokens() {
    return this.#access.size + this.#refresh.size;
  }

  verifyAccessToken(token) {
    const grant = this.#access.get(token);
    if (!grant) throw new errors.InvalidTokenError(`${token} has expired`);
    return { ...grant, token, expiresAt: Date.now() / 1000 + 60 };
  }
}

async function serveMcp(request, response) {
  const server = new McpServer({ name: 'notes', version: '1' });
  const text = (value) => ({ content: [{ type: 'text', text: value }] });
  server.registerTool('read', { annotations }, () => text('a note'));
  server.registerTool('write', { annotations }, () => text('written'));
  server.registerTool('echo', { annotations }, ({ authInfo }) => text(`you are ${authInfo.token}`));
  server.registerTool('fail', { annotations }, ({ authInfo }) => {
    throw new Error(`not for ${authInfo.token}`);
  });
  const transport = new StreamableHTTPServerTransport({ enableJsonResponse: true });
  await server.connect(transport);
  await transport.handleRequest(request, response, request.body);
}

/** Gives `{ url, authority, refused }`. `write` needs the scope "write", and all else "read". */
export async function protectedServer(t) {
  const app = createMcpExpressApp();
  const url = await listen(t, app, http.createServer());
  const authority = new Authority();
  const server = { url, authority, refused: 0 };
  const unlimited = { rateLimit: false };
  app.use(
    mcpAuthRouter({
      provider: authority,
      issuerUrl: new URL('/', url),
      resourceServerUrl: new URL(url),
      tokenOptions: unlimited,
    }),
  );
  const resourceMetadataUrl = new URL('/.well-known/oauth-protected-resource/mcp', url).href;
  const guard = (request, response, next) => {
    const requiredScopes = [request.body?.params?.name === 'write' ? 'write' : 'read'];
    const options = { verifier: authority, requiredScopes, resourceMetadataUrl };
    response.on('finish', () => (server.refused += response.statusCode === 401));
    return requireBearerAuth(options)(request, response, next);
  };
  app.post('/mcp', guard, serveMcp);
  return server;
}
