// Talking to the server: requests, the token, and the stream of events.
import { $ } from "./dom.js";

const SILENCE_MS = 10_000; // the server speaks every second
const PATIENCE_MS = 60_000; // for an answer to begin
const LONGEST_WAIT_MS = 8_000;

/** The server's own words, as opposed to a failure of the network. */
class Refusal extends Error {}

let asking = null;

function askForToken() {
  asking ??= new Promise((resolve) => {
    $("login-note").textContent = sessionStorage.getItem("tickmood.token")
      ? "That token was refused."
      : "It is the value of TICKMOOD_API__TOKEN. This tab keeps it until you close it.";
    $("login").onclose = () => {
      sessionStorage.setItem("tickmood.token", $("token").validity.valid ? $("token").value.trim() : "");
      $("token").value = "";
      asking = null;
      resolve();
    };
    $("login").showModal();
  });
  return asking;
}

async function request(path, query, ...signals) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  for (;;) {
    const token = sessionStorage.getItem("tickmood.token");
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    const slow = new AbortController();
    const timer = setTimeout(() => slow.abort(), PATIENCE_MS);
    const options = { headers, signal: AbortSignal.any([slow.signal, ...signals]) };
    const response = await fetch(`v1/${path}?${new URLSearchParams(given)}`, options).finally(() => clearTimeout(timer));
    if (response.ok) return response;
    if (response.status !== 401) {
      const body = await response.json().catch(() => ({}));
      throw new Refusal(body.error ?? `The server answered ${response.status}.`);
    }
    await askForToken();
  }
}

export const get = async (path, query = {}) => (await request(path, query)).json();

export async function allPages(path, query) {
  let page = await get(path, query);
  const items = [...page.items];
  while (page.next) {
    page = await get(path, { ...query, from: page.next });
    items.push(...page.items);
  }
  return items;
}

// EventSource cannot send a token in a header, and never notices a connection that has gone mute.
async function listen(query, handlers, signal) {
  const silence = new AbortController();
  const response = await request("events", query, signal, silence.signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  handlers.open();
  let rest = "";
  for (;;) {
    const timer = setTimeout(() => silence.abort(), SILENCE_MS);
    const { value, done } = await reader.read().finally(() => clearTimeout(timer));
    if (done) return;
    const messages = (rest + value).split("\n\n");
    rest = messages.pop();
    for (const message of messages) {
      const [, name, data] = /^event: (\w+)\ndata: (.*)$/s.exec(message) ?? [];
      handlers[name]?.(JSON.parse(data));
    }
  }
}

/** Calls `handlers[event]` for each event, and reconnects, until `signal` aborts. */
export async function follow(query, handlers, signal) {
  let wait;
  const open = () => {
    wait = 0;
    handlers.open();
  };
  while (!signal.aborted) {
    const failure = await listen(query, { ...handlers, open }, signal).catch((error) => error);
    if (signal.aborted) return;
    if (failure) console.warn(failure);
    handlers.lost(failure instanceof Refusal ? failure.message : "The server does not answer.");
    wait = Math.min(LONGEST_WAIT_MS, wait * 2 || 500);
    await new Promise((resolve) => setTimeout(resolve, wait));
  }
}
