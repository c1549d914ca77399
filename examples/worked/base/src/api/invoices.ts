import type { Routes } from "../types.ts";
import { requireSession } from "../auth.ts";
import { json } from "../reply.ts";
import { invoices } from "../store.ts";

export default {
  "GET /invoices": requireSession((_request, { id }) =>
    json(200, invoices.filter((invoice) => invoice.account === id)),
  ),
} satisfies Routes;
