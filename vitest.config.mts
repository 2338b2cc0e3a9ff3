import { defineConfig } from "vitest/config";

const INSTALL = "test/editor/install.test.ts";

const common = { testTimeout: 60_000, expect: { poll: { timeout: 10_000, interval: 10 } } };

export default defineConfig({
  test: {
    globalSetup: "test/support/programs.ts",
    // `npm test` cuts the second project off from the network.
    projects: [
      { test: { ...common, name: "install", include: [INSTALL] } },
      { test: { ...common, name: "offline", include: ["test/**/*.test.ts"], exclude: [INSTALL] } },
    ],
  },
});
