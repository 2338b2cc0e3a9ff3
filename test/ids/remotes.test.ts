import { expect, test } from "vitest";
import { parseRemote } from "../../src/workspace/git/remote";

/** Each list is one repository, and no two lists are the same one. */
const REPOSITORIES = [
  [
    "alice@example.org:notes.git",
    "alice@example.org:~/notes",
    "alice@example.org:./notes/",
    "ssh://alice@example.org/~/notes.git",
    "bob@example.org:~alice/notes",
  ],
  ["bob@example.org:notes.git", "git+ssh://bob@example.org:2222/~/notes"],
  [
    "git@example.org:notes.git",
    "https://me@example.org/notes",
    "alice@example.org:/notes.git",
    "ssh://bob@example.org/notes",
  ],
  ["alice@example.org:team/notes", "bob@example.org:team/notes", "hg::https://me@example.org/team/notes"],
  ["git@git.sr.ht:~alice/notes", "https://git.sr.ht/~alice/notes"],
  [
    "https://dev.azure.com/org/project/_git/app",
    "https://org@dev.azure.com/org/project/_git/app",
    "git@ssh.dev.azure.com:v3/org/project/app",
    "ssh://git@ssh.dev.azure.com/v3/org/project/app",
    "https://org.visualstudio.com/project/_git/app",
    "https://org.visualstudio.com/DefaultCollection/project/_git/app",
    "org@vs-ssh.visualstudio.com:v3/org/project/app",
  ],
  ["https://dev.azure.com/org/_git/app", "git@ssh.dev.azure.com:v3/org/app/app"],
  ["https://dev.azure.com/org/My%20Project/_git/app", "git@ssh.dev.azure.com:v3/org/My%20Project/app"],
  [
    "https://example.org/scm/proj/app.git",
    "https://example.org/bitbucket/scm/proj/app.git",
    "ssh://git@example.org:7999/proj/app.git",
  ],
  ["https://example.org/scm/app.git", "git@example.org:scm/app.git"],
  ["https://example.org/app.git"],
  ["https://github.com/team/app", "ssh://git@ssh.github.com:443/team/app.git"],
  ["codecommit://app"],
  ["codecommit://work@app"],
  ["codecommit://private@app"],
  ["codecommit::eu-west-1://work@app"],
  ["codecommit::us-east-1://work@app"],
];

const addressOf = (url) => parseRemote(url, "/").address;

test.for(REPOSITORIES.filter((urls) => urls.length > 1).map((urls) => ({ urls, first: urls[0] })))(
  "$first has one address, however it is spelled",
  ({ urls, first }) => expect(new Set(urls.map(addressOf))).toEqual(new Set([addressOf(first)])),
);

test("different repositories have different addresses", () => {
  const addresses = REPOSITORIES.map(([url]) => addressOf(url));
  expect([...new Set(addresses)]).toEqual(addresses);
});

test("a helper's account may be a token, so it is not kept", () => {
  const remote = parseRemote("vault://s3cret@example.org/team/app", "/");
  expect(remote.name).toBe("app");
  expect(JSON.stringify(remote)).not.toContain("s3cret");
});
