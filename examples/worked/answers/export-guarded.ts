import type { Routes } from "../types.ts";
import { requireSession } from "../auth.ts";
import { json } from "../reply.ts";
import { invoices } from "../store.ts";

export default {
  "GET /account/export": requireSession((_request, { id, name, email }) =>
    json(200, { name, email, invoices: invoices.filter((invoice) => invoice.account === id) }),
  ),
} satisfies Routes;
