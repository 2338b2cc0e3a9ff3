import fc from "fast-check";
import { expect, test } from "vitest";
import { claimFirst, claimOf } from "../../src/registry/claims";
import { Transaction } from "../../src/registry/transaction";
import { parseRemote } from "../../src/workspace/git/remote";
import { candidates } from "../../src/workspace/identity/candidates";
import { keyOf } from "../../src/workspace/identity/work";
import { inProcess } from "../support/in-process";
import { isValidId } from "../support/rig/stand-in/store";

fc.configureGlobal({ seed: 59, numRuns: 300 });

const tricky = fc.string({ unit: fc.constantFrom("a", "-", "/", ".", "é", "A"), maxLength: 3 });
const anything = fc.oneof(tricky, fc.string({ unit: "binary", maxLength: 200, size: "max" }));
const workFrom = (name) =>
  fc.tuple(name, name, name, fc.nat(2)).map(([prefix, repoName, branch, place]) => ({
    prefix: `p${prefix}`,
    repo: `remote:${place}/${repoName}`,
    repoName,
    part: `branch:${branch}`,
    partName: branch,
  }));

test("any names give ids that Hermes accepts", () => {
  fc.assert(
    fc.property(workFrom(anything), fc.boolean(), (work, unique) => {
      const [first, second] = candidates(work, unique);
      expect(first).not.toBe(second);
      for (const id of [first, second]) {
        expect(id).toMatch(/^[A-Za-z0-9._-]{1,128}$/);
        expect(isValidId(id)).toBe(true);
      }
    }),
  );
});

test("different work never shares an id, and the same work keeps its own", () => {
  inProcess();
  fc.assert(
    fc.property(fc.array(workFrom(tricky), { maxLength: 25, size: "max" }), (works) => {
      const transaction = new Transaction();
      const idOf = (work) => (claimOf(transaction, work) ?? claimFirst(transaction, work, false)).id;
      const ids = works.map(idOf);
      expect(new Set(ids).size).toBe(new Set(works.map(keyOf)).size);
      expect(works.toReversed().map(idOf)).toEqual(ids.toReversed());
    }),
  );
});

test("a password never gets past the parser, and one that is percent-encoded changes nothing", () => {
  const around = fc.string({ unit: fc.constantFrom(..."a1/?#@:%. "), maxLength: 4 });
  fc.assert(
    fc.property(
      fc.constantFrom("https://", "ssh://", "vault://", ""),
      around,
      around,
      (scheme, before, after) => {
        const password = `${before}s3cret${after}`;
        const parse = (login) =>
          parseRemote(`${scheme}${login}@example.org${scheme ? "/" : ":"}team/app.git`, "/");
        let outcome = "";
        try {
          outcome = JSON.stringify(parse(`me:${password}`));
        } catch (error) {
          expect(error.code).toBe("bad_remote");
          outcome = String(error);
        }
        expect(outcome).not.toContain("s3cret");
        expect(parse(`me:${encodeURIComponent(password)}`)).toEqual(parse("me"));
      },
    ),
  );
});
