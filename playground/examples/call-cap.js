// The model polls for a change that will never come.
// The call past the cap is not sent, and the run ends.
console.log('waiting for order 1041 to be sent');

for (let tries = 1; ; tries++) {
  const order = await sdk.orders.get({ id: 1041 });
  if (order.status === 'sent') return order;
  if (tries % 20 === 0) console.warn(`still open after ${tries} tries`);
}
