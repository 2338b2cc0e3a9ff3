// Preloaded into the shell command. FAULT is "kill N", which kills it at its Nth write to the registry,
// or "full N", which makes that write and all later ones that need room fail. "links" refuses hard links.
const fs = require("node:fs");

const [fault, limit] = process.env.FAULT.split(" ");
const WRITES = ["mkdirSync", "writeFileSync", "renameSync"];
let count = 0;

function fail(code) {
  throw Object.assign(new Error(code), { code });
}

for (const name of fault === "kill" ? [...WRITES, "rmSync", "rmdirSync"] : WRITES) {
  const real = fs[name];
  fs[name] = (path, ...rest) => {
    if (String(path).startsWith(process.env.XDG_STATE_HOME) && ++count >= Number(limit)) {
      if (name === "writeFileSync") real(path, "{");
      if (fault === "kill") process.kill(process.pid, "SIGKILL");
      fail("ENOSPC");
    }
    return real(path, ...rest);
  };
}
if (fault === "links") fs.linkSync = () => fail("EPERM");
