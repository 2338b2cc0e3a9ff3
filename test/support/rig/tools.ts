import { spawnSync } from "node:child_process";
import { delimiter, join, resolve } from "node:path";

/** The least version of each program, as `[major, minor]`. Git has reftable from 2.45. Node is for the agents. */
const LEAST = {
  nvim: [0, 11],
  git: [2, 45],
  node: [22, 0],
  stylua: [2, 0],
  "lua-language-server": [3, 15],
} as const;

/** The program on PATH if it is new enough, or else conda-forge's, installed into `.tools/`. */
export function tool(name: keyof typeof LEAST): string {
  const prefix = resolve(".tools", name);
  const installed = join(prefix, "bin", name);
  const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => resolve(folder, name));
  const found = [...onPath, installed].find((program) => isNewEnough(program, LEAST[name]));
  if (found) return found;

  const version = LEAST[name].join(".");
  const wanted = name === "node" ? `nodejs=${LEAST.node[0]}` : `${name}>=${version}`;
  const create = [
    "create",
    "--yes",
    "--quiet",
    "--prefix",
    prefix,
    "--override-channels",
    "-c",
    "conda-forge",
  ];
  console.error(`Installing ${name} from conda-forge into .tools/`);
  const { status } = spawnSync("micromamba", [...create, wanted], { stdio: ["ignore", 2, 2] });
  if (status === 0) return installed;
  throw new Error(`Install ${name} ${version} or newer on PATH, or micromamba, which can fetch it.`);
}

function isNewEnough(program: string, [leastMajor, leastMinor]: readonly [number, number]): boolean {
  const { stdout } = spawnSync(program, ["--version"], { encoding: "utf8" });
  const [major = -1, minor = -1] =
    /(\d+)\.(\d+)/
      .exec(stdout ?? "")
      ?.slice(1)
      .map(Number) ?? [];
  return major > leastMajor || (major === leastMajor && minor >= leastMinor);
}
