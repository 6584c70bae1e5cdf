// A server of the modern era, on the official SDK, whose tools ask their client for input.
import { inputRequired, McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

const requests = {
  form: inputRequired.elicit({
    message: 'Which colour?',
    requestedSchema: { type: 'object', properties: { colour: { type: 'string' } } },
  }),
  sample: inputRequired.createMessage({
    messages: [{ role: 'user', content: { type: 'text', text: 'Say hello' } }],
    maxTokens: 10,
  }),
  roots: inputRequired.listRoots(),
};

serveStdio(() => {
  const server = new McpServer({ name: 'asking', version: '1' });
  const register = (name, inputRequests) =>
    server.registerTool(name, { annotations: { readOnlyHint: true } }, ({ mcpReq }) =>
      mcpReq.inputResponses
        ? { content: [{ type: 'text', text: JSON.stringify(mcpReq.inputResponses) }] }
        : inputRequired({ inputRequests }),
    );
  register('ask_all', requests);
  register('ask_form', { form: requests.form });
  server.registerPrompt('greet', {}, () => ({
    messages: [{ role: 'user', content: { type: 'text', text: 'Greetings' } }],
  }));
  return server;
});
