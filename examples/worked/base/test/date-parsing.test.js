import assert from "node:assert/strict";
import { get } from "./service.js";

const since = (date) => get(`/invoices?since=${date}`, "ada-session");
const ids = ({ body }) => JSON.parse(body).map(({ id }) => id);

assert.deepEqual(ids(await since("2025-03-02")), ["inv-2"], "?since does not filter");
assert.deepEqual(ids(await get("/invoices", "ada-session")), ["inv-1", "inv-2"]);
for (const date of ["soon", "2025-13-01", "2025-02-30"]) {
  assert.equal((await since(date)).status, 400, `${date} was taken for a date`);
}
