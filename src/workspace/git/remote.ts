import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { unescape as percentDecode } from "node:querystring";
import { fileURLToPath } from "node:url";
import { Failure } from "../../errors";
import { hash } from "../identity/hash";

export interface Remote {
  /** `host/path`, or an absolute path: the same however the URL is spelled, and free of credentials. */
  address: string;
  /** What stays the same when only the way to the remote changes: its owner and name. */
  path: string;
  name: string;
  /** Whether a user or an account is part of what picks the repository. */
  personal: boolean;
  /** The host and path as they are written, which is the address in format 1 of the registry. */
  literal: string;
}

const SCHEME = /^[a-z][a-z0-9+.-]*:\/\//i;
const HELPER = /^[a-z][a-z0-9+.-]*::/i;
/** Git's rule for `[user@]host:path`: a colon before any slash. One letter is a drive. */
const SCP = /^(?:([^/:]*)(?::[^/]*)?@)?(\[[^\]]+\]|[^/:]{2,}):(.*)$/;
/** In these the user only logs in. Any other scheme is a remote helper's, where it names an account. */
const TRANSPORT = /(^|[+-])(https?|ftps?|ssh|git):$/;

/** Forges that give one repository several addresses. */
const SPELLINGS: [RegExp, string][] = [
  [/^(?:ssh\.dev\.azure|vs-ssh\.visualstudio)\.com\/v3\/([^/]+\/[^/]+)\//, "dev.azure.com/$1/_git/"],
  [/^([^./]+)\.visualstudio\.com\/(?:DefaultCollection\/)?(?=(.*\/)?_git\/)/, "dev.azure.com/$1/"],
  [/^(dev\.azure\.com\/[^/]+)\/_git\/([^/]+)$/, "$1/$2/_git/$2"],
  [/^(?:ssh\.(?=github\.com\/)|altssh\.(?=gitlab\.com\/|bitbucket\.org\/))/, ""],
];
/** What Bitbucket Server puts before `project/repository` in an https path. */
const BITBUCKET = /^(?:bitbucket\/|stash\/)?scm\/(?=[^/]+\/[^/]+$)/;

/** `base` is the folder that a relative path starts from. */
export function parseRemote(spelling: string, base: string): Remote {
  const url = spelling.trim().replace(HELPER, "");
  if (SCHEME.test(url)) return fromUrl(url, HELPER.test(spelling.trim()));
  const [, user, host, path = ""] = SCP.exec(url) ?? [];
  if (!host) return local(url, base);
  // A password has no place in this form, so git takes it for the start of the path.
  if (/^[^/]+@|@.*:/.test(path)) throw invalid();
  // A relative path with no owner is in the user's home.
  const inHome = /^[^/~][^/]*$/.test(path.replace(/^\.\/|\/+(\.git\/?)?$/g, ""));
  return hosted(host, path, homePath(inHome ? `~/${path.replace(/^\.\//, "")}` : trim(path), user));
}

function fromUrl(url: string, hasHelper: boolean): Remote {
  if (!URL.canParse(url)) throw invalid();
  const { protocol, username, host, hostname, pathname } = new URL(url);
  if (protocol === "file:") return local(fileURLToPath(`file://${pathname}`), "/");
  // An unescaped `/`, `?` or `#` in a password ends the authority early, and the rest would pass for a path.
  if (/^[^/?#]*(:.*[/?#]|[?#]).*@/.test(url.replace(SCHEME, ""))) throw invalid();
  const path = trim(percentDecode(pathname));
  const server = path === "" ? host : hostname;
  if (/https?:$/.test(protocol)) return hosted(server, path, path.replace(BITBUCKET, ""));
  if (TRANSPORT.test(protocol)) return hosted(server, path, homePath(path, username));

  // In `codecommit::region://profile@app`, both pick the repository. A hash of them can hold no token.
  const remote = hosted(server, path);
  if (!username && !hasHelper) return remote;
  const account = hash(`${protocol}${username}`, 8);
  const [address, ownerAndName] = [`${account}@${remote.address}`, `${account}@${remote.path}`];
  return { ...remote, address, path: ownerAndName, personal: true };
}

/** Names the user in a path that begins with `~/`. All of a forge's people log in as `git`. */
function homePath(path: string, user: string | undefined): string | undefined {
  return user && user !== "git" && path.startsWith("~/") ? `~${user}${path.slice(1)}` : undefined;
}

function hosted(host: string, written: string, meant = written): Remote {
  const server = host.toLowerCase();
  // Azure DevOps percent-encodes the scp form too.
  const path = /^(ssh\.dev\.azure|vs-ssh\.visualstudio)\.com$/.test(server) ? percentDecode(meant) : meant;
  const address = SPELLINGS.reduce((text, [from, to]) => text.replace(from, to), `${server}/${trim(path)}`);
  return {
    address,
    path: (address.slice(address.indexOf("/") + 1) || server).toLowerCase(),
    name: lastSegment(address),
    personal: meant !== written && meant.startsWith("~"),
    literal: `${server}/${trim(written)}`,
  };
}

function local(path: string, base: string): Remote {
  const full = resolve(base, path.replace(/^~(?=\/)/, homedir()));
  const address = `/${trim(existsSync(full) ? realpathSync.native(full) : full)}`;
  const name = lastSegment(address);
  return { address, path: trim(path).toLowerCase(), name, personal: false, literal: address };
}

function lastSegment(address: string): string {
  return address.split("/").findLast(Boolean) ?? "";
}

function trim(path: string): string {
  return path.replace(/\/+/g, "/").replace(/^\/|\/?(\.git)?\/?$/gi, "");
}

/** Never quotes the URL, which may hold a password. */
function invalid(): Failure {
  return new Failure(
    "bad_remote",
    "The remote's URL is not valid. Percent-encode any / ? or # in its password, with `git remote set-url`.",
  );
}
