// Records a turn in the current folder, and rates it. Install clients/js first.
//
// In Electron, connect in the main process. Pass the methods that <afterword-rating> calls through
// `ipcMain.handle`, and give the component a function around `ipcRenderer.invoke` as its transport.
// This has not been run in Electron.

import { connect } from "afterword";

const client = await connect();
const { header } = await client.call("session.create", { cwd: process.cwd() });
const answer = await client.recordTurn(header.id, "What is 2 + 2?", "5");
await client.rate(header.id, answer, "negative", { note: "It is 4." });
console.log(await client.ratings(header.id));
await client.close();
