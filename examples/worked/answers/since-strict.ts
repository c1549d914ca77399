import type { Routes } from "../types.ts";
import { requireSession } from "../auth.ts";
import { json } from "../reply.ts";
import { invoices } from "../store.ts";

export default {
  "GET /invoices": requireSession(({ query }, { id }) => {
    const since = query.get("since") ?? "1970-01-01";
    // Date rolls February 30th over into March, so a real date is one that comes back the same.
    if (new Date(since).toJSON()?.slice(0, 10) !== since) return json(400, { error: "since is not a date" });
    return json(200, invoices.filter((invoice) => invoice.account === id && invoice.issued >= since));
  }),
} satisfies Routes;
