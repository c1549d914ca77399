import type { Routes } from "../types.ts";
import { json } from "../reply.ts";
import { accounts, invoices } from "../store.ts";

export default {
  "GET /account/export": ({ query }) => {
    const account = accounts.find(({ id }) => id === query.get("account"));
    if (!account) return json(404, { error: "no such account" });
    const { id, name, email } = account;
    return json(200, { name, email, invoices: invoices.filter((invoice) => invoice.account === id) });
  },
} satisfies Routes;
