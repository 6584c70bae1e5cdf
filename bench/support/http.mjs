// A lean keep-alive client: `fetch` would cost more than some of what is measured.
import http from 'node:http';

const agent = new http.Agent({ keepAlive: true });

/** The body of a 200 reply, as text. A `body` makes it a POST. */
export function request(url, body, headers = { 'content-type': 'application/json' }) {
  return new Promise((resolve, reject) => {
    const options = { agent, headers, method: body === undefined ? 'GET' : 'POST' };
    const sent = http.request(url, options, (reply) => {
      let text = '';
      reply.setEncoding('utf8').on('data', (chunk) => (text += chunk));
      reply.on('end', () =>
        reply.statusCode === 200
          ? resolve(text)
          : reject(new Error(`${reply.statusCode}: ${text}`)),
      );
    });
    sent.on('error', reject).end(body);
  });
}
