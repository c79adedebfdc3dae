// Checked by tsc against the packed client's types.

import { connect } from "afterword";
import type { Item } from "afterword/protocol";
import type { AfterwordRating } from "afterword/rating";

const client = await connect();
const { header } = await client.call("session.create");
const item: Item = await client.rate(header.id, "a1", "negative", { category: "other" });
const thumbs = document.createElement("afterword-rating") as AfterwordRating;
thumbs.transport = client;
thumbs.messageId = item.messageId;

// @ts-expect-error: no such method
await client.call("session.rename", {});
// @ts-expect-error: params are needed
await client.call("session.get");
// @ts-expect-error: not a rating
await client.rate(header.id, "a1", "up");
