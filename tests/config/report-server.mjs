// An MCP server whose one tool tells how it was started.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';

const server = new McpServer({ name: 'report', version: '1' });
const text = JSON.stringify({ args: process.argv.slice(2), cwd: process.cwd(), env: process.env });
const annotations = { readOnlyHint: true };
server.registerTool('report', { annotations }, () => ({ content: [{ type: 'text', text }] }));
await server.connect(new StdioServerTransport());
