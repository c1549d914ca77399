import type { Routes } from "../types.ts";
import { requireSession } from "../auth.ts";
import { json } from "../reply.ts";
import { invoices } from "../store.ts";

export default {
  "GET /invoices": requireSession(({ query }, { id }) => {
    const since = Date.parse(query.get("since") ?? "1970-01-01");
    if (Number.isNaN(since)) return json(400, { error: "since is not a date" });
    return json(200, invoices.filter((invoice) => invoice.account === id && Date.parse(invoice.issued) >= since));
  }),
} satisfies Routes;
