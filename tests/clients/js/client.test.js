// Run by test_javascript.py, in a folder where the packed client is installed.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { AfterwordError, connect } from "afterword";

const command = JSON.parse(process.env.AFTERWORD_COMMAND);
const mark = (value) => ({ type: "test/mark", data: { value }, ignorable: true });
let homes = 0;

function newHome(config = "", name = "home") {
  const home = join(process.env.AFTERWORD_HOME, `${name}${++homes}`);
  mkdirSync(home, { recursive: true, mode: 0o700 });
  writeFileSync(join(home, "config.toml"), config);
  return home;
}

async function open(t, home = newHome()) {
  const client = await connect({ home, command });
  t.after(() => client.close());
  return client;
}

async function endDaemon(client, signal) {
  const { pid } = await client.call("daemon.info");
  process.kill(pid, signal);
  await once(client, "disconnect");
}

async function until(condition) {
  while (!condition()) await sleep(10);
}

async function valuesOf(client) {
  const { events } = await client.call("session.readFrom", { sessionId: "s", fromSeq: 0 });
  return events.map((event) => event.data.value);
}

test("records and rates, in a home too long for a socket's path", async (t) => {
  const client = await open(t, newHome("", "家".repeat(50)));
  await client.call("session.create", { sessionId: "s" });
  const long = "😀\u2028".repeat(200_000);
  const id = await client.recordTurn("s", "q", long);
  const first = await client.rate("s", id, "negative", { note: "no" });
  assert.deepEqual(await client.ratings("s"), [first]);
  await client.rate("s", id, "positive");
  await assert.rejects(client.unrate("s", id, { ifVersion: first.version }), (error) => {
    return error instanceof AfterwordError && error.data.current.rating === "positive";
  });
  await client.unrate("s", id);
  await assert.rejects(client.rate("s", "other", "positive"), { code: "target-not-found" });
  await assert.rejects(client.call("session.get", { sessionId: "t" }), {
    code: "session-not-found",
  });
  const texts = [];
  for await (const page of client.pages("session.messages", { sessionId: "s", limit: 1 })) {
    texts.push(...page.messages.map(({ message }) => message.content[0].text));
  }
  assert.deepEqual(texts, ["q", long]);
});

test("clients that start at once share one daemon", async (t) => {
  const home = newHome();
  const clients = await Promise.all([1, 2, 3].map(() => open(t, home)));
  const infos = await Promise.all(clients.map((client) => client.call("daemon.info")));
  assert.equal(new Set(infos.map((info) => info.pid)).size, 1);
});

test("says why there is no daemon", async () => {
  await assert.rejects(connect({ home: newHome(), start: false }), /No daemon is running/);
  await assert.rejects(connect({ home: newHome(), command: "no-such-program" }), /Cannot run/);
  await assert.rejects(connect({ home: newHome("typo = 1"), command }), /typo/);
});

test("sends again what a killed daemon had not written", async (t) => {
  const client = await open(t, newHome("flush_interval_ms = 3600000"));
  await client.call("session.create", { sessionId: "s" });
  await Promise.all([0, 1, 2].map((value) => client.append("s", [mark(value)])));
  await endDaemon(client, "SIGKILL");
  await client.append("s", [mark(3)]);
  assert.deepEqual(await valuesOf(client), [0, 1, 2, 3]);
});

/** Appends each event, and kills the daemon. The client learns of it at its next call. */
async function crashAfter(t, events) {
  const home = newHome("flush_interval_ms = 3600000");
  const [client, rival] = [await open(t, home), await open(t, home)];
  await client.call("session.create", { sessionId: "s", createdAt: 1 });
  const { pid } = await client.call("daemon.info");
  const ends = [];
  const onEnd = (code) => ends.push(code);
  await client.subscribe({ sessionId: "s", fromSeq: 0 }, () => {}, { onEnd });
  t.mock.timers.enable({ apis: ["setTimeout"] });
  for (const event of events) await client.append("s", [event]);
  process.kill(pid, "SIGKILL");
  await Promise.all([once(client, "disconnect"), once(rival, "disconnect")]);
  t.mock.timers.reset();
  return { client, rival, ends };
}

test("sends its events again after another writer's", async (t) => {
  const { client, rival } = await crashAfter(t, [1, 1, 1, 2].map(mark));
  await rival.append("s", [mark("theirs")], { flush: true });
  await client.append("s", [mark(3)]);
  assert.deepEqual(await valuesOf(client), ["theirs", 1, 1, 1, 2, 3]);
});

test("hands back events whose seqs another writer has taken", async (t) => {
  const { client, rival } = await crashAfter(t, [{ ...mark("ours"), seq: 0 }]);
  await rival.append("s", [mark("theirs")], { flush: true });
  await assert.rejects(client.flush("s"), (error) => error.data.unsent[0].data.value === "ours");
  assert.deepEqual(await valuesOf(client), ["theirs"]);
});

for (const reused of [false, true]) {
  test(`neither writes back nor follows a deleted session, id reused: ${reused}`, async (t) => {
    const { client, rival, ends } = await crashAfter(t, [mark("secret")]);
    await rival.call("session.delete", { sessionId: "s" });
    if (reused) await rival.call("session.create", { sessionId: "s" });
    const { sessions } = await client.call("session.list");
    assert.deepEqual(
      sessions.map((each) => each.nextSeq),
      reused ? [0] : [],
    );
    await until(() => ends.length);
    assert.deepEqual(ends, ["session-deleted"]);
  });
}

for (const signal of ["SIGKILL", "SIGTERM"]) {
  test(`subscriptions resume after ${signal}`, async (t) => {
    const client = await open(t);
    await client.call("session.create", { sessionId: "s" });
    const [seqs, kinds, changed, ends] = [[], [], [], []];
    let resumed = 0;
    await client.subscribe(
      { sessionId: "s", fromSeq: 0 },
      ({ events }) => seqs.push(...events.map((event) => event.seq)),
      { onEnd: (code) => ends.push(code) },
    );
    await client.subscribeFeedback({}, ({ row }) => kinds.push(row.kind));
    await client.watch({}, ({ summary }) => changed.push(summary), { onResume: () => resumed++ });
    (await client.subscribeFeedback({}, () => assert.fail("cancelled"))).cancel();
    const id = await client.recordTurn("s", "q", "a");
    await client.rate("s", id, "negative");
    await endDaemon(client, signal);
    await until(() => resumed);
    await client.recordTurn("s", "q", "a");
    await client.unrate("s", id);
    await until(() => seqs.length >= 12 && kinds.length >= 2 && changed.at(-1)?.nextSeq === 12);
    assert.deepEqual(seqs, [...Array(12).keys()]);
    assert.deepEqual(kinds, ["rating", "deleted"]);
    await client.call("session.delete", { sessionId: "s" });
    await until(() => ends.length);
    assert.deepEqual(ends, ["session-deleted"]);
  });
}

test("close makes appends durable, awaited or not", async (t) => {
  const home = newHome("flush_interval_ms = 3600000");
  const [writer, reader] = [await open(t, home), await open(t, home)];
  await writer.call("session.create", { sessionId: "s" });
  writer.append("s", [mark(1)]);
  await writer.close();
  await assert.rejects(writer.call("daemon.info"), { code: "client-closed" });
  await endDaemon(reader, "SIGKILL");
  assert.deepEqual(await valuesOf(reader), [1]);
});
