// The model forgot to advance the index, so this never ends.
// hutch stops it at the busy cap, and the page never stutters.
const orders = await sdk.orders.list({});
console.log('adding up the totals');

let sum = 0;
try {
  for (let index = 0; index < orders.length;) {
    sum += orders[index].total;
  }
} catch {
  console.log('never printed: a limit cannot be caught');
}
return sum;
