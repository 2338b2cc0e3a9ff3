import { expect } from "vitest";
import { Store } from "../support/rig/stand-in/store";
import { onBoth, refusalOf } from "./both";
import { ask, post } from "./stream";

const answerOf = async (response) => ({ status: response.status, body: await response.json() });

onBoth("/health gives the version, and needs no key", async ({ gateway, differs }) => {
  const { body } = await answerOf(await fetch(`${gateway.url}/health`));
  expect(body).toEqual({
    status: "ok",
    platform: "hermes-agent",
    version: differs({ real: "0.19.0", standIn: "0.22.3" }),
  });
});

onBoth("a wrong key is a 401", async ({ gateway, differs }) => {
  const response = await post({ url: gateway.url, key: "another-key-0123456789" }, "one", "hello");
  const code = differs({ real: "invalid_api_key", standIn: "gateway_auth_failed" });
  expect(refusalOf(await answerOf(response))).toEqual([401, code]);
});

onBoth(
  "both engines claim approvals and stopping, and two flags tell them apart",
  async ({ gateway, differs }) => {
    const { features } = (await gateway.api("GET", "/v1/capabilities")).body;
    expect(features).toMatchObject({ approval_events: true, run_stop: true });
    const flag = differs({ real: undefined, standIn: true });
    expect([features.run_unknown_resolution, features.reasoning_streaming]).toEqual([flag, flag]);
  },
);

onBoth("a body over 10,000,000 bytes is refused", async ({ gateway }) => {
  const response = await post(gateway, "one", "x".repeat(10_000_000));
  expect(refusalOf(await answerOf(response))).toEqual([413, "body_too_large"]);
});

onBoth("without profiles, any profile's name leads to the gateway's own", async ({ gateway }) => {
  expect((await gateway.api("GET", "/p/made-up/health")).status).toBe(200);
  expect((await gateway.api("GET", "/p/made-up/v1/models")).body.data[0].id).toBe("hermes-agent");
  await ask(gateway, "one", "hello", { prefix: "/p/made-up" });
  expect(await gateway.said("one")).toEqual(["hello"]);
});

onBoth("with profiles, each has its own conversations, and another name is a 404", async (given) => {
  const gateway = await given.differs({
    real: () => given.w.hermes({ profiles: ["work"] }),
    standIn: () => {
      given.gateway.profiles.set("work", { key: given.gateway.key, store: new Store() });
      return given.gateway;
    },
  })();
  const unknown = await gateway.api("GET", "/p/made-up/health");
  expect(unknown).toEqual({ status: 404, body: { error: expect.any(String) } });
  expect((await gateway.api("GET", "/p/work/v1/models")).body.data[0].id).toBe("work");

  expect((await ask(gateway, "one", "MARK_a", { prefix: "/p/work" })).text).toBe("I know of: a.");
  expect((await gateway.api("GET", "/p/work/api/sessions/one")).status).toBe(200);
  expect(await gateway.sessions()).toEqual([]);
});
