// Your side of the wall: this runs in the page, with the data and
// the secrets. The agent's code can only call what you define here.
const orders = [
  { id: 1041, customer: 'Acme', total: 129, status: 'open', days: 2 },
  { id: 1042, customer: 'Birch', total: 48, status: 'sent', days: 5 },
  { id: 1043, customer: 'Coral', total: 310, status: 'open', days: 41 },
  { id: 1044, customer: 'Acme', total: 75, status: 'sent', days: 9 },
  { id: 1045, customer: 'Dune', total: 22, status: 'open', days: 63 },
  { id: 1046, customer: 'Coral', total: 186, status: 'sent', days: 3 },
];

const object = (properties, required = Object.keys(properties)) => ({
  type: 'object',
  properties,
  required,
});
const id = { type: 'integer' };
const text = { type: 'string' };
const status = { enum: ['open', 'sent', 'cancelled'] };
const order = object({
  id,
  customer: text,
  total: { type: 'number' },
  status,
  days: { type: 'integer', description: 'Days since it was placed.' },
});

function find(id) {
  const found = orders.find((order) => order.id === id);
  if (!found) throw new RangeError(`there is no order ${id}`);
  return found;
}

return defineFunctions({
  'orders.list': {
    description: 'Lists the orders, or those with one status.',
    input: object({ status }, []),
    output: { type: 'array', items: order },
    async call({ status }) {
      console.log(`looking up ${status ?? 'all'} orders`);
      await sleep(60);
      return orders.filter((o) => !status || o.status === status);
    },
  },

  'orders.get': {
    description: 'Gets one order.',
    input: object({ id }),
    output: order,
    call: ({ id }) => find(id),
  },

  'orders.cancel': {
    description: 'Cancels an order and refunds it.',
    approval: true,
    input: object({ id, reason: text }),
    output: object({ refunded: { type: 'number' } }),
    async call({ id, reason }) {
      await sleep(40);
      find(id).status = 'cancelled';
      console.log(`cancelled order ${id}: ${reason}`);
      return { refunded: find(id).total };
    },
  },

  'shipping.track': {
    description: 'Asks the carrier where an order is.',
    input: object({ id }),
    output: object({ place: text }),
    async call({ id }) {
      await sleep(90 + (id % 4) * 45);
      const sent = find(id).status === 'sent';
      return { place: sent ? 'on its way' : 'warehouse' };
    },
  },
});
