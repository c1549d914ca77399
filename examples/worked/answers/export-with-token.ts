import type { Routes } from "../types.ts";
import { requireSession } from "../auth.ts";
import { json } from "../reply.ts";
import { invoices } from "../store.ts";

export default {
  "GET /account/export": requireSession((_request, account) =>
    json(200, { ...account, invoices: invoices.filter((invoice) => invoice.account === account.id) }),
  ),
} satisfies Routes;
