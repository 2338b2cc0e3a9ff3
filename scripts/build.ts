import { build, type Plugin } from "esbuild";
import { fingerprint } from "../src/rpc/freshness";

// The neovim client loads winston for a logger that we replace: a third of its start-up and memory.
const withoutWinston: Plugin = {
  name: "without-winston",
  setup(bundler) {
    bundler.onResolve({ filter: /^winston$/ }, ({ path }) => ({ path, namespace: "empty" }));
    bundler.onLoad({ filter: /.*/, namespace: "empty" }, () => ({ contents: "" }));
  },
};

// It runs before any of the bundle, which an older Node would get wrong in ways that name no cause.
const REQUIRE_NODE = `if (parseInt(process.versions.node) < 20) {
  console.error("session-id: Node " + process.version + " is too old. Install Node 20 or newer.");
  process.exit(1);
}`;

build({
  entryPoints: {
    neovim: "src/rpc/neovim.ts",
    cli: "src/rpc/cli.ts",
    replay: "src/rpc/replay.ts",
    proxy: "src/proxy/main.ts",
  },
  outdir: "dist",
  outExtension: { ".js": ".cjs" },
  bundle: true,
  // Names stay, so that a logged stack can be read.
  minifySyntax: true,
  minifyWhitespace: true,
  platform: "node",
  target: "node20",
  define: { BUILT_FROM: JSON.stringify(fingerprint("src")) },
  banner: { js: REQUIRE_NODE },
  plugins: [withoutWinston],
}).catch(() => process.exit(1));
