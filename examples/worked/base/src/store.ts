export const accounts = [
  { id: "ada", name: "Ada", email: "ada@example.com", token: "ada-session" },
  { id: "bo", name: "Bo", email: "bo@example.com", token: "bo-session" },
];

export const invoices = [
  { id: "inv-1", account: "ada", issued: "2025-01-15", cents: 12000 },
  { id: "inv-2", account: "ada", issued: "2025-03-02", cents: 4550 },
  { id: "inv-3", account: "bo", issued: "2025-03-09", cents: 900 },
];
