// Events say only what changed. The routes that they bear on are read again.

import { createParser } from "eventsource-parser";

import { createStore } from "../store";
import { authorization, type Route, type Schemas } from "./client";
import { refresh } from "./queries";
import { token } from "./token";

const RECONNECT_MS = 1000;
/** However busy the gateway is, a route rests this long between two readings. */
const REST_MS = 500;

const SESSIONS: Route<"get">[] = ["/sessions", "/state"];
const CHANGES: Partial<Record<string, Route<"get">[]>> = {
  session: SESSIONS,
  selection: ["/state"],
  turn: [...SESSIONS, "/turns"],
  request: [...SESSIONS, "/turns", "/proxy/requests", "/proxy/series", "/proxy/churn", "/proxy/messages"],
  takeover: [...SESSIONS, "/takeover/pending"],
  permission: ["/presets"],
  config: ["/config", "/config/schema", "/state", "/graph/status"],
} satisfies Record<Exclude<Schemas["EventKind"], "baseline" | "reset">, Route<"get">[]>;

export const isConnected = createStore(true);

const [stale, renewing] = [new Set<Route<"get">>(), new Set<Route<"get">>()];

export async function followEvents() {
  for (;;) {
    const connection = new AbortController();
    const unsubscribe = token.subscribe(() => connection.abort());
    await listen(connection.signal).catch(() => undefined);
    unsubscribe();
    if (connection.signal.aborted) continue;
    isConnected.set(false);
    await sleep(RECONNECT_MS);
  }
}

/** An `EventSource` cannot send the token, which a shared gateway asks for. */
async function listen(signal: AbortSignal) {
  const response = await fetch("/events", { headers: authorization(), signal });
  if (!response.ok || !response.body) return;
  const parser = createParser({ onEvent: ({ event }) => receive(event) });
  const sink = new WritableStream<string>({ write: (text) => parser.feed(text) });
  await response.body.pipeThrough(new TextDecoderStream()).pipeTo(sink);
}

function receive(kind = "") {
  // Every stream opens with a baseline. Reading everything again covers whatever was missed before it.
  if (kind === "baseline" || kind === "reset") {
    isConnected.set(true);
    void refresh();
  }
  CHANGES[kind]?.forEach((route) => void renew(route));
}

async function renew(route: Route<"get">) {
  stale.add(route);
  if (renewing.has(route)) return;
  renewing.add(route);
  while (stale.delete(route)) {
    await refresh([route]);
    await sleep(REST_MS);
  }
  renewing.delete(route);
}

function sleep(ms: number) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
