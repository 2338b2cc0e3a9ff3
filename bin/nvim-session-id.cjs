#!/usr/bin/env node
if (!require("node:fs").existsSync(`${__dirname}/../dist/replay.cjs`)) {
  console.error(
    "nvim-session-id: It is not built. Run `:SessionId build`, or `npm ci` in the plugin's folder.",
  );
  process.exit(1);
}
if (process.argv[2] === "acp") require("../dist/proxy.cjs");
else if (!require("../dist/replay.cjs").replay()) require("../dist/cli.cjs");
