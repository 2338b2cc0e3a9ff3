import { afterAll, inject } from "vitest";
import { Hermes } from "./rig/hermes";

let shared: Hermes | undefined;

/** One Hermes for all tests of a file, since a start and a first turn take seconds. */
export async function sharedHermes(): Promise<Hermes> {
  if (shared) await shared.reset();
  else shared = await new Hermes(inject("hermes")).start();
  return shared;
}

afterAll(() => shared?.stop());
