import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { unescape as percentDecode } from "node:querystring";
import { fileURLToPath } from "node:url";
import parseGitUrl from "git-url-parse";
import { Failure } from "../../errors";

export interface Remote {
  /** `host/path`, or an absolute path: the same however the URL is spelled, and free of credentials. */
  address: string;
  /** What stays the same when only the way to the remote changes: its owner and name. */
  path: string;
  name: string;
}

const SCHEME = /^[a-z][a-z0-9+.-]*:\/\//i;
const HELPER = /^[a-z][a-z0-9+.-]*::/i;
/** Git's rule for `[user@]host:path`: a colon before any slash. One letter is a drive. */
const SCP = /^(?:[^/]*@)?(\[[^\]]+\]|[^/:]{2,}):(.*)$/;

/** `base` is the folder that a relative path starts from. */
export function parseRemote(spelling: string, base: string): Remote {
  const url = spelling.trim().replace(HELPER, "");
  if (SCHEME.test(url)) return fromUrl(url);
  const [, host, path = ""] = SCP.exec(url) ?? [];
  if (!host) return local(url, base);
  // A password has no place in this form, so git takes it for the start of the path.
  if (/^[^/]+@|@.*:/.test(path)) throw invalid();
  return hosted(host, path);
}

function fromUrl(url: string): Remote {
  if (!URL.canParse(url)) throw invalid();
  const { protocol, host, pathname } = new URL(url);
  if (protocol === "file:") return local(fileURLToPath(`file://${pathname}`), "/");
  // An unescaped `/`, `?` or `#` in a password ends the authority early, and the rest would pass for a path.
  if (/^[^/?#]*(:.*[/?#]|[?#]).*@/.test(url.replace(SCHEME, ""))) throw invalid();
  if (trim(pathname) === "") return hosted(host, "");
  const parsed = parseGitUrl(`https://${host}${pathname}`);
  return hosted(parsed.resource, percentDecode(parsed.pathname));
}

function hosted(host: string, path: string): Remote {
  return remote(`${host.toLowerCase()}/${trim(path)}`, path);
}

function local(path: string, base: string): Remote {
  const full = resolve(base, path.replace(/^~(?=\/)/, homedir()));
  return remote(`/${trim(existsSync(full) ? realpathSync.native(full) : full)}`, path);
}

function remote(address: string, path: string): Remote {
  return { address, path: trim(path).toLowerCase(), name: address.split("/").findLast(Boolean) ?? "" };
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
