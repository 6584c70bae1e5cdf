// What each example must show, on either back end.
import assert from 'node:assert/strict';
import { eventually } from '../support/hutch.mjs';

export default {
  async 'Happy path'(page) {
    await page.pick('Happy path');
    assert.equal(
      await page.value(),
      "{ owed: { Acme: 129, Coral: 310, Dune: 22 }, largest: { id: 1043, place: 'warehouse' } }",
    );
    assert.deepEqual(await page.items('Console'), [
      'host looking up open orders',
      'agent 3 open orders',
    ]);
    const [first, second] = await page.items('Calls');
    assert.match(first, /^1 orders.list \{ status: 'open' \} [\d.]+ m?s$/);
    assert.match(second, /^2 shipping.track \{ id: 1043 \}/);
  },

  async 'Parallel calls'(page) {
    // On a busy machine the first call may be over before the last is heard of.
    await eventually(async () => {
      await page.pick('Parallel calls');
      assert.equal(
        await page.value(),
        "{ warehouse: [ 1041, 1043, 1045 ], 'on its way': [ 1042, 1044, 1046 ] }",
      );
      const [list, ...tracks] = await page.output
        .locator('.track i')
        .evaluateAll((bars) => bars.map((bar) => bar.getBoundingClientRect().toJSON()));
      assert.equal(tracks.length, 6);
      // Each sleeps for at least 90 ms in the page.
      for (const row of (await page.items('Calls')).slice(1))
        assert.match(row, / (([89]\d|\d{3,}) ms|[\d.]+ s)$/);
      const lastStart = Math.max(...tracks.map((bar) => bar.left));
      return tracks.every((bar) => bar.left > list.left && bar.right > lastStart);
    }, 'the bars to overlap');
  },

  async Approval(page) {
    await page.pick('Approval', 'pending');
    assert.deepEqual(await page.output.locator('.approvals pre').allTextContents(), [
      '{\n  "id": 1043,\n  "reason": "open for 41 days"\n}',
      '{\n  "id": 1045,\n  "reason": "open for 63 days"\n}',
    ]);
    await page.button('Reject call 2').click();
    await page.expect('pending');
    await page.button('Approve call 3').click();
    await page.expect('ok');
    assert.equal(await page.value(), "[ '1043: kept (ApprovalRejected)', '1045: refunded $22' ]");
    assert.deepEqual(await page.pane('Calls').locator('.badge').allInnerTexts(), [
      'rejected',
      'approved',
    ]);
    assert.deepEqual(await page.items('Console'), [
      'host looking up open orders',
      'agent 2 of 3 open orders are stale',
      'host cancelled order 1045: open for 63 days',
    ]);
  },

  async 'Busy loop'(page) {
    await page.setCap('s busy', 0.5);
    await page.pick('Busy loop', 'limit');
    await page.relaxCaps();
    assert.match(await page.output.innerText(), /Stopped at the busy cap[^]*500 ms/);
    assert.doesNotMatch(await page.output.innerText(), /never printed/);
  },

  async 'Call cap'(page) {
    await page.pick('Call cap', 'limit');
    assert.match(await page.output.innerText(), /Stopped at the call cap/);
    assert.equal((await page.items('Calls')).length, 50);
  },

  async 'Thrown error'(page) {
    await page.pick('Thrown error', 'error');
    assert.match(await page.pane('Error').innerText(), /TypeError line 11\n.*city/);
    assert.equal(await page.markedLine(), 'const city = order.address.city;');
    assert.deepEqual(await page.items('Console'), [
      'agent warn RangeError: there is no order 9999',
    ]);
  },

  async 'Escape attempt'(page) {
    await page.pick('Escape attempt');
    const found = await page.value();
    assert.equal(found.match(/'nothing'/g).length, 8, found);
  },
};
