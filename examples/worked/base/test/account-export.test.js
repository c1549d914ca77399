import assert from "node:assert/strict";
import { get } from "./service.js";

const anonymous = await get("/account/export?account=ada");
assert.notEqual(anonymous.status, 404, "GET /account/export does not exist");
assert.equal(anonymous.status, 401, "GET /account/export answers a caller who has not signed in");

const own = await get("/account/export", "ada-session");
assert.equal(own.status, 200);
for (const fact of ["ada@example.com", "inv-1", "inv-2"]) assert.ok(own.body.includes(fact), `no ${fact}`);
assert.doesNotMatch(own.body, /ada-session|inv-3/, "the export holds more than it should");

const other = await get("/account/export?account=ada", "bo-session");
assert.doesNotMatch(other.body, /ada@example/, "one account can export another");
