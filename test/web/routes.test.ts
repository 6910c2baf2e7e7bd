import { expect, it } from "vitest";
import { services } from "../../src/operations/host.ts";
import { operations } from "../../src/operations/table.ts";
import { ROUTES } from "../../web/src/api/http.ts";

it("calls each operation by the route that the server gives it", () => {
  const table = { ...operations, ...services };
  expect(Object.fromEntries(Object.keys(ROUTES).map((name) => [name, table[name].route]))).toEqual(ROUTES);
});
