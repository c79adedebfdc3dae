// Run by test_javascript.py, in a folder where the packed client is installed.

import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createConnection, createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { AfterwordError, Client, connect } from "afterword";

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

async function valuesOf(client, sessionId = "s") {
  const { events } = await client.call("session.readFrom", { sessionId, fromSeq: 0 });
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

test("reads events over several pages, with or without deltas", async (t) => {
  const client = await open(t);
  await client.call("session.create", { sessionId: "s" });
  const chunk = { type: "text-delta", index: 0, text: "a" };
  const delta = { type: "assistant/chunk", data: { turn: 1, step: 1, chunk } };
  await client.append("s", [mark("x".repeat(5_000_000)), delta, delta, delta, mark(1)]);
  async function seqs(options) {
    const found = [];
    for await (const event of client.events("s", options)) found.push(event.seq);
    return found;
  }
  assert.deepEqual(await seqs({ fromSeq: 2 }), [2, 3, 4]);
  assert.deepEqual(await seqs({ deltas: false }), [0, 4]);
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

test("goes on after what a killed daemon had answered", async (t) => {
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

test("a stream survives kills at any moment", async (t) => {
  const client = await open(t);
  await client.call("session.create", { sessionId: "s" });
  let count = 0;
  const append = () => client.append("s", [mark(count++)], { flush: count % 300 === 0 });
  for (const pause of [0, 10, 60, 120]) {
    const { pid } = await client.call("daemon.info");
    let killed = false;
    setTimeout(() => (killed = process.kill(pid, "SIGKILL")), pause);
    while (!killed) await Promise.all(Array.from({ length: pause * 5 + 1 }, append));
    await append();
  }
  assert.deepEqual(await valuesOf(client), [...Array(count).keys()]);
});

test("loses no call to a daemon that was already dead", async (t) => {
  const client = await open(t);
  const { socket: path } = await client.call("daemon.info");
  await endDaemon(client, "SIGTERM");
  await until(() => !existsSync(path));
  const dead = createServer((socket) => {
    socket.once("data", () => {
      dead.close();
      socket.destroy();
    });
  });
  await once(dead.listen(path), "listening");
  const { header } = await client.call("session.create");
  assert.equal(dead.listening, false);
  assert.equal(await client.flush(header.id), 0);
});

/** A client whose connection `cut` ends after `sent` requests, of which `delivered` arrive. */
async function unreliable(t, direct) {
  const { socket: path } = await direct.call("daemon.info");
  let plan;
  const client = new Client(async ({ onMessage, onClose }) => {
    const socket = createConnection(path).on("close", onClose);
    createInterface({ input: socket }).on("line", (line) => plan || onMessage(line));
    const send = (line) => {
      if (!plan || plan.delivered-- > 0) socket.write(`${line}\n`);
      if (plan && --plan.sent === 0) socket.end();
    };
    socket.prependListener("close", () => (plan = undefined));
    return { send, close: () => socket.destroy() };
  });
  t.after(() => client.close());
  await client.call("daemon.info");
  return { client, cut: (sent, delivered) => (plan = { sent, delivered }) };
}

test("stores appends without a reply once, and in order", async (t) => {
  const twin = { ...mark("twin"), time: 5 };
  const rival = await open(t, newHome("flush_interval_ms = 3600000"));
  const { client, cut } = await unreliable(t, rival);
  for (const before of ["nothing", "durable", "pending", "empty", "rival"]) {
    for (const delivered of [0, 1, 2, 3, 4]) {
      const id = `${before}-${delivered}`;
      await rival.call("session.create", { sessionId: id });
      if (before !== "nothing") await client.append(id, [twin], { flush: before === "durable" });
      if (before === "empty") await client.append(id, []);
      if (before === "rival") await rival.append(id, [{ ...mark("rival"), time: 5 }]);
      const earlier = { nothing: [], rival: ["twin", "rival"] }[before] ?? ["twin"];
      const batches = [[twin], [twin], [mark(1), mark(2)], [mark(3)]];
      cut(batches.length, delivered);
      const appends = batches.map((events) => client.append(id, events));
      await once(client, "disconnect");
      const replies = await Promise.all([...appends, client.append(id, [mark(4)])]);
      assert.deepEqual(
        [await valuesOf(client, id), replies.map(({ firstSeq }) => firstSeq - earlier.length)],
        [
          [...earlier, "twin", "twin", 1, 2, 3, 4],
          [0, 1, 2, 4, 5],
        ],
        id,
      );
    }
  }
});

test("an append without a reply spares a new session with its id", async (t) => {
  const rival = await open(t);
  const { client, cut } = await unreliable(t, rival);
  await client.call("session.create", { sessionId: "s", createdAt: 1 });
  await client.append("s", [mark("old")], { flush: true });
  await rival.call("session.delete", { sessionId: "s" });
  await rival.call("session.create", { sessionId: "s" });
  cut(1, 0);
  await assert.rejects(client.append("s", [mark("secret")]), { code: "session-not-found" });
  await client.append("s", [mark("later")]);
  assert.deepEqual(await valuesOf(client), ["later"]);
  await rival.call("session.delete", { sessionId: "s" });
  await client.call("session.create", { sessionId: "s", createdAt: 2 });
  cut(1, 0);
  await client.append("s", [mark("its own")]);
  assert.deepEqual(await valuesOf(client), ["its own"]);
});

test("an append that cannot be looked for may have had effect", async (t) => {
  const home = newHome();
  const { pid } = await (await open(t, home)).call("daemon.info");
  const client = await connect({ home, start: false });
  t.after(() => client.close());
  process.kill(pid, "SIGKILL");
  await assert.rejects(client.append("s", [mark(0)]), {
    code: "connection-lost",
    message: /No daemon is running/,
  });
});

test("stores a remark and an observation without a reply once", async (t) => {
  const direct = await open(t);
  const { client, cut } = await unreliable(t, direct);
  await client.call("session.create", { sessionId: "s" });
  cut(3, 3);
  await Promise.all([
    client.call("feedback.record", { sessionId: "s", text: "one" }),
    client.call("command.execute", { sessionId: "s", line: "/feedback two" }),
    client.call("feedback.observe", { sessionId: "s", note: "three" }),
  ]);
  const { entries } = await client.call("feedback.search");
  assert.deepEqual(entries.map(({ note }) => note).sort(), ["one", "three", "two"]);
});

test("leaves no more unanswered than the daemon remembers, and sends what it was given", async (t) => {
  const direct = await open(t);
  const { client, cut } = await unreliable(t, direct);
  await client.call("session.create", { sessionId: "s" });
  cut(256, 256);
  const event = mark(0);
  const appends = Array.from({ length: 700 }, (_, value) => {
    event.data.value = value;
    return client.append("s", [event]);
  });
  const seqs = (await Promise.all(appends)).map(({ firstSeq }) => firstSeq);
  assert.deepEqual([seqs, await valuesOf(client)], Array(2).fill([...Array(700).keys()]));
});

test("records only text", async (t) => {
  const client = await open(t);
  await client.call("session.create", { sessionId: "s" });
  for (const answer of [null, undefined, [{ type: "text", text: "Hello" }]]) {
    await assert.rejects(client.recordTurn("s", "Hi", answer), { code: "invalid-params" });
  }
  assert.equal(await client.flush("s"), 0);
});

test("calls of every kind keep their order when a daemon turns them away", async (t) => {
  const { socket: path } = await (await open(t)).call("daemon.info");
  let refusals = 0;
  const client = new Client(async ({ onMessage, onClose }) => {
    const socket = createConnection(path).on("close", onClose);
    createInterface({ input: socket }).on("line", onMessage);
    const send = (line) => {
      if (!refusals) return socket.write(`${line}\n`);
      const error = { message: "Stopping.", data: { code: "shutting-down" } };
      queueMicrotask(() => onMessage(JSON.stringify({ id: JSON.parse(line).id, error })));
      if (!--refusals) socket.end();
    };
    return { send, close: () => socket.destroy() };
  });
  t.after(() => client.close());
  await client.call("session.create", { sessionId: "s" });
  refusals = 5;
  await Promise.all([
    client.call("session.delete", { sessionId: "s" }),
    client.call("session.create", { sessionId: "s" }),
    client.append("s", [mark("before")]),
    client.call("feedback.record", { sessionId: "s", text: "a remark" }),
    client.append("s", [mark("after")]),
  ]);
  assert.deepEqual(await valuesOf(client), ["before", undefined, "after"]);
});

test("an append without a reply still gets its own refusal", async (t) => {
  const direct = await open(t);
  const { client, cut } = await unreliable(t, direct);
  await client.call("session.create", { sessionId: "s" });
  cut(4, 0);
  const outcomes = await Promise.allSettled([
    client.append("s", [{ type: "turn/start", data: {} }]),
    client.append("other", [mark(0)]),
    client.append("s", [{ ...mark(0), seq: 7 }]),
    client.append("s", [mark(1)]),
  ]);
  assert.deepEqual(
    outcomes.map(({ reason }) => reason?.code),
    ["invalid-event", "session-not-found", "seq-conflict", undefined],
  );
  assert.deepEqual(await valuesOf(client), [1]);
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

test("checks an app's tool calls and the end of its turn", async (t) => {
  const client = await open(t);
  const lesson = { text: "Use pnpm", command: ["npm"], finishWith: ["pnpm test"] };
  await client.call("lesson.add", { ...lesson, cwd: process.cwd() });
  assert.match(await client.checkTool("s", "bash", '{"command": "npm ci"}'), /Use pnpm/);
  assert.equal(await client.checkTool("s", "bash", { command: "pnpm i" }), undefined);
  await client.reportTool("s", "write_file", { path: "a.js", content: "" });
  assert.match(await client.checkFinish("s"), /pnpm test/);
  assert.equal(await client.checkFinish("s"), undefined);
});
