import assert from "node:assert/strict";
import { get } from "./service.js";

const pdf = await get("/invoices/pdf?id=inv-2", "ada-session");
assert.equal(pdf.status, 200, "GET /invoices/pdf does not answer");
assert.equal(pdf.type, "application/pdf");
assert.match(pdf.body, /^%PDF-1\.\d[^]*%%EOF\s*$/);

assert.equal((await get("/invoices/pdf?id=inv-2")).status, 401);
assert.equal((await get("/invoices/pdf?id=inv-2", "bo-session")).status, 404);
