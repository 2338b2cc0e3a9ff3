import { cpSync, readdirSync, readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { renew } from "../../src/registry/claims";
import { scan } from "../../src/registry/files";
import { diskId } from "../../src/workspace/git/disk";
import { hash } from "../../src/workspace/identity/hash";
import { ask, inProcess } from "../support/in-process";
import { suffixed, U, world } from "../support/world";

const LATER = 'export GIT_COMMITTER_DATE="4000000000 +0000"';
const read = (path) => readFileSync(path, "utf8");

/**
 * A world with a registry that a release wrote: `used-1` is commit ff917df's. Its paths, inodes and devices
 * are replaced by those of the same folders, made again here.
 */
function used(format) {
  const w = inProcess();
  const fixture = `test/fixtures/used-${format}`;
  w.sh(`. ${resolve("test/fixtures/repositories.sh")}`);
  const records = readdirSync(fixture, { recursive: true })
    .filter((name) => /\/\w+\.json$/.test(name))
    .map((name) => ({
      kind: name.split("/")[0],
      text: read(`${fixture}/${name}`).replaceAll("/tmp/fixture", w.root),
    }));
  const sightings = records.flatMap(({ text }) => JSON.parse(text).sightings ?? []);
  const disks = new Map(sightings.map(({ disk, gitDir, folder }) => [disk, diskId(gitDir ?? folder)]));
  for (const { kind, text } of records) {
    const here = text
      .replace(/\d+:\d{19}/g, (disk) => disks.get(disk))
      .replace(/"device":\d+/g, `"device":${statSync(w.root).dev}`);
    const { key, id } = JSON.parse(here);
    w.write(`${w.registry}/${kind}/${hash(key ?? id, 32)}.json`, here);
  }
  return { w, ids: JSON.parse(read(`${fixture}/ids.json`)), records };
}

/** The ids at places that are written `folder` or `folder:branch`. */
async function idsAt(w, places) {
  const ids = {};
  for (const place of places) {
    const [folder, branch] = place.split(":");
    if (branch) w.sh(`git switch ${branch}`, folder);
    ids[place] = (await ask(w, folder)).claim.id;
    if (branch) w.sh("git switch -", folder);
  }
  return ids;
}

describe.for([1, 2])("a registry of format %i", (format) => {
  test.for(["forwards", "backwards"])(
    "gives every id that it gave, asked %s and then again",
    async (order) => {
      const { w, ids } = used(format);
      const places = order === "forwards" ? Object.keys(ids) : Object.keys(ids).reverse();
      expect(await idsAt(w, places)).toEqual(ids);
      expect(await idsAt(w, places)).toEqual(ids);
    },
  );

  test("gives them after every folder has moved and every branch is renamed", async () => {
    const { w, ids } = used(format);
    const places = Object.keys(ids).filter((place) => !place.includes(":"));
    w.sh(`${LATER}; mkdir moved; for folder in ${places.join(" ").replace("/src", "")}; do
      mv $folder moved/new-$folder
      if [ -d moved/new-$folder/.git ]; then git -C moved/new-$folder branch -m trunk; fi
    done`);
    const moved = Object.fromEntries(places.map((place) => [`moved/new-${place}`, ids[place]]));
    expect(await idsAt(w, Object.keys(moved))).toEqual(moved);
  });

  test("follows a rename through a deleted branch's name, and a swap", async () => {
    const { w, ids } = used(format);
    const swap = "git branch -m topic t; git branch -m archived topic; git branch -m t archived";
    w.sh(`${LATER}; git branch -D wip; git branch -m login wip; git branch -m wip auth; ${swap}`, "app");
    expect(await idsAt(w, ["app:auth", "app:topic", "app:archived", "app:earlier"])).toEqual({
      "app:auth": ids["app:login"],
      "app:topic": ids["app:archived"],
      "app:archived": ids["app:topic"],
      "app:earlier": "nvim-app-earlier",
    });
  });
});

test("each claim of format 1 keeps its gateways, its stamp and whether it was pruned", async () => {
  const { w, ids, records } = used(1);
  const old = records.filter(({ kind }) => kind === "ids").map(({ text }) => JSON.parse(text));
  const expected = old.map(({ id, stamp, successor, homes, pruned }) => [
    id,
    {
      stamp,
      successor,
      bindings: homes.map(({ name, url }) => ({
        kind: "gateway",
        name,
        address: url,
        conversation: id,
        stamp,
        hidden: pruned,
      })),
    },
  ]);
  const stored = () =>
    new Map(scan("ids").map(({ id, stamp, successor, bindings }) => [id, { stamp, successor, bindings }]));

  expect(stored()).toEqual(new Map(expected));
  w.sh(`${LATER}; git branch -m archived shelved; git branch -m trunk`, "app");
  await idsAt(
    w,
    Object.keys(ids).filter((place) => !place.includes(":")),
  );
  expect(stored()).toEqual(new Map(expected));
  expect(
    stored()
      .get("nvim-app-main")
      .bindings.map(({ name }) => name),
  ).toEqual(["work", "hermes"]);
  expect(stored().get("nvim-app-archived").bindings).toMatchObject([{ hidden: true }]);
});

test.for([
  ["a library that it borrowed", "mine", "https://example.org/team/lib.git"],
  ["the same path with no user", "notes", "git@example.org:notes.git"],
  ["the same path in another's home", "notes", "bob@example.org:notes.git"],
  ["another account", "helper", "codecommit::eu-west-1://private@ledger"],
])("an id of format 1 stays out of a clone of %s, whichever asks first", async ([, folder, url]) => {
  for (const order of [
    [folder, "other"],
    ["other", folder],
  ]) {
    const { w, ids } = used(1);
    w.repo("other", url);
    expect(await idsAt(w, order)).toEqual({ [folder]: ids[folder], other: suffixed(ids[folder]) });
  }
});

test("a new clone gets the id that format 1 gave to its spelling of the address", async () => {
  const { w, ids } = used(1);
  w.sh("rm -rf azure-ssh");
  w.repo("ssh", "git@ssh.dev.azure.com:v3/org/project/shop");
  w.repo("https", "https://dev.azure.com/org/project/_git/shop");
  expect(await idsAt(w, ["ssh", "https"])).toEqual({ ssh: ids["azure-ssh"], https: ids["azure-ssh"] });
});

test("only the subfolder that format 1 knew keeps its id, in another system's checkout", async () => {
  const { w } = used(1);
  w.folder("hg/docs");
  expect(await idsAt(w, ["hg", "hg/docs", "hg/src"])).toEqual({
    hg: "nvim-hg",
    "hg/docs": "nvim-hg",
    "hg/src": "nvim-src",
  });
});

test("once a checkout has been asked, the rules of format 1 no longer apply to it", async () => {
  const { w } = used(1);
  await ask(w);
  w.sh("git remote rename origin upstream", "app");
  expect((await ask(w)).claim.id).toEqual(suffixed("nvim-app-main"));
});

test("a fresh conversation parts two repositories that format 1 took for one", async () => {
  const { w, ids } = used(1);
  const { claim, work } = await ask(w, "twin-b");
  const fresh = renew(claim.id, work).id;
  expect(fresh).not.toBe(claim.id);
  expect(await idsAt(w, ["twin-a", "twin-b"])).toEqual({ "twin-a": ids["twin-a"], "twin-b": fresh });
});

test("a registry of format 1 from another machine gives the ids that it gave", async () => {
  const w = world();
  cpSync("test/fixtures/registry-1", w.registry, { recursive: true });
  w.repo("rival", "https://example.org/rival/app.git");
  w.repo("app", U);
  expect(await w.id("rival")).toBe("nvim-app-main-65d204cd");
  expect(await w.id()).toBe("nvim-app-main");
  expect(await w.after("git switch -c new")).toBe("nvim-app-old");
  expect(JSON.parse(w.cli(["list", "--json"]).stdout)).toHaveLength(3);
});
