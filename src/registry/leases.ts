import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { lstatSync, mkdirSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { errno, Failure } from "../errors";
import { hash } from "../workspace/identity/hash";
import { type BackendName, backendKey } from "./bindings";
import { renameOverEmpty } from "./lock";

export interface LeaseOptions {
  /** Gives up waiting. If it is aborted already, a holder is not even asked. */
  signal?: AbortSignal;
  /** Called each time that someone else turns out to have the lease. */
  onWait?(): void;
  /** Called on the holder when someone else asks for the lease. */
  onWanted?(): void;
}

/**
 * Waits for the right to run turns in a conversation, which one holder on this machine has at a time.
 * Returns the function that gives it back.
 *
 * A lease is a folder with a listening socket in it, so it ends with its process. To connect is to ask for it.
 */
export async function lease(
  backend: BackendName,
  id: string,
  options: LeaseOptions = {},
): Promise<() => void> {
  const key = `${backendKey(backend).replace(/\/\/(localhost|\[::1\])/, "//127.0.0.1")} ${id}`;
  const folder = join(leaseFolder(), hash(key, 24));
  const socket = randomBytes(6).toString("hex");
  const prepared = `${folder}.${socket}`;
  const waiters = new Set<Socket>();
  const server = createServer((waiter) => {
    waiters.add(waiter.on("error", () => {}).on("close", () => waiters.delete(waiter)));
    options.onWanted?.();
  });

  function release(): void {
    rmSync(prepared, { recursive: true, force: true });
    rmSync(join(folder, socket), { force: true });
    ignoringRaces(() => rmdirSync(folder));
    server.close();
    for (const waiter of waiters) waiter.destroy();
  }

  try {
    mkdirSync(prepared);
    await once(server.listen(join(prepared, socket)), "listening");
    while (!renameOverEmpty(prepared, folder)) {
      for (const holder of ignoringRaces(() => readdirSync(folder)) ?? [])
        await outlast(join(folder, holder), options);
    }
    return release;
  } catch (error) {
    release();
    throw error;
  }
}

/** Resolves when the holder of `socket` has let go or died. */
async function outlast(socket: string, { signal, onWait }: LeaseOptions): Promise<void> {
  signal?.throwIfAborted();
  const connection = connect(socket, onWait).resume();
  try {
    await once(connection, "close", { signal });
  } catch (error) {
    signal?.throwIfAborted();
    if (errno(error) === "ECONNREFUSED") rmSync(socket, { force: true });
  } finally {
    connection.destroy();
  }
}

/** It is not under TMPDIR or the state folder: editors can differ in those, and a socket's path has about 100 bytes. */
function leaseFolder(): string {
  const folder = `/tmp/session-id.nvim-${process.getuid?.()}`;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (lstatSync(folder).uid === process.getuid?.()) return folder;
  throw new Failure("registry_unusable", `${folder} belongs to another user. Have it removed.`);
}

/** The next holder may have taken or removed the folder already. */
function ignoringRaces<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (!["ENOENT", "ENOTEMPTY", "EEXIST"].includes(errno(error))) throw error;
  }
}
