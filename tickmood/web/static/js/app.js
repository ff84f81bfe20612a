// The page: which symbol is shown, and what is refreshed when.
import { follow, get } from "./api.js";
import { MarketChart } from "./chart.js";
import { $, empty, fill, h, tabs } from "./dom.js";
import { Feed } from "./feed.js";
import { showCall, showHits, showMood, showPrice } from "./figures.js";
import { duration, seconds, signed, stamp } from "./format.js";
import { showHealth, showKeywords } from "./operations.js";
import { showSpeeches } from "./speeches.js";
import { Timeline } from "./timeline.js";

const INTERVALS = [10, 60, 300, 3600, 86400];

let markets = [];
let now = null; // the server's time, which is simulated in the demo
let heardAt = null;
let timeline = null;
let stream = null;
let latestCall = null;

const chart = new MarketChart({ onPick: pick, onEdge: () => older.run() });
const feed = new Feed({ onLive: () => pick(null) });

/** Work that never overlaps itself, and is due again after `everyMs`, or later if it was slow. */
class Job {
  #busy = false;
  #again = false;
  #due = 0;

  constructor(work, everyMs) {
    Object.assign(this, { work, everyMs });
  }

  async run() {
    this.#again = this.#busy;
    if (this.#busy) return;
    this.#busy = true;
    const began = performance.now();
    await this.work().catch(console.warn);
    this.#due = began + Math.max(this.everyMs, 6 * (performance.now() - began));
    this.#busy = false;
    if (this.#again) this.run();
  }

  runIfDue() {
    if (!this.#busy && performance.now() >= this.#due) this.run();
  }
}

function draw(shown) {
  if (shown !== timeline) return;
  const { moments, interval, symbol, trouble } = shown;
  chart.show(moments);
  showPrice(moments, interval, now);
  const advice = trouble ?? ["Bars appear as trades arrive. For history: ", h("code", `tickmood download ${symbol} --from "7d ago"`)];
  fill($("chart-note"), !moments.length && empty(`No ${duration(interval)} bars for ${symbol}`, advice));
}

const newer = new Job(async () => {
  const shown = timeline;
  if (!shown) return;
  // A market with nothing but history is shown where that ends.
  const last = markets.find(({ symbol }) => symbol === shown.symbol)?.last_price_at;
  await shown.advance(last && now - seconds(last) > Math.max(3600, 100 * shown.interval) ? seconds(last) : now);
  if (chart.atPresent) shown.trim();
  draw(shown);
}, 900);

const older = new Job(async () => {
  const shown = timeline;
  if (await shown?.extend()) draw(shown);
});

const record = new Job(async () => {
  const shown = timeline;
  if (!shown) return;
  const { items } = await get("hit-rate", { symbol: shown.symbol });
  if (shown === timeline) showHits(items.find(({ horizon_s }) => horizon_s === shown.horizon));
}, 5000);

const overview = new Job(async () => {
  const info = await get("markets");
  markets = info.markets;
  now = seconds(info.time);
  $("simulated").hidden = !info.simulated;
  route();
}, 5000);

const speeches = new Job(showSpeeches, 60_000);
const jobs = [overview, newer, record, speeches, new Job(showKeywords, 10_000), new Job(showHealth, 3000)];

function pick(time) {
  chart.pick(time);
  if (time === null) feed.showLive();
  else feed.showMoment(timeline.symbol, Math.min(now, time + timeline.interval), timeline.window);
}

// The choice of symbol, interval and horizon lives in the address, so it can be bookmarked.
function route() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const market = markets.find(({ symbol }) => symbol === wanted.get("symbol")) ?? markets[0];
  if (!market) return fill($("chart-note"), empty("No symbols", "Add one to ", h("code", "tickmood.toml")));
  const among = (choices, name) => choices.find((choice) => duration(choice) === wanted.get(name));
  const intervals = INTERVALS.filter((interval) => interval >= market.finest_s);
  const symbol = market.symbol;
  const interval = among(intervals, "interval") ?? intervals[0] ?? market.finest_s;
  const horizons = market.calls.map((call) => call.horizon_s).sort((a, b) => a - b);
  const horizon = among(horizons, "horizon") ?? horizons[0];
  const go = (name, spell = duration) => (choice) => {
    wanted.set(name, spell(choice));
    location.hash = wanted;
  };
  tabs($("symbols"), markets.map((m) => m.symbol), symbol, go("symbol", String));
  tabs($("intervals"), intervals, interval, go("interval"), duration);
  tabs($("horizons"), horizons.length > 1 ? horizons : [], horizon, go("horizon"), (s) => `${duration(s)} calls`);

  latestCall = market.calls.find(({ horizon_s }) => horizon_s === horizon);
  showCall(latestCall, now);
  if (symbol === timeline?.symbol && interval === timeline.interval && horizon === timeline.horizon) return;
  if (symbol !== timeline?.symbol) {
    feed.clear();
    for (const figure of ["price", "mood"]) fill($(figure));
    connect(symbol);
  }
  fill($("hits"));
  timeline = new Timeline(symbol, interval, horizon);
  chart.reset(interval);
  pick(null);
  newer.run();
  record.run();
}

function showLink(trouble) {
  const connected = !trouble;
  document.body.classList.toggle("disconnected", !connected);
  $("link").className = `pill ${connected ? "up" : "down"}`;
  $("link").textContent = connected ? "● Live" : "Disconnected";
  $("offline").hidden = connected;
  $("offline").textContent = `${trouble}${heardAt ? ` What you see dates from ${stamp(heardAt)} UTC.` : ""} Reconnecting…`;
  if (!connected) document.title = "Disconnected · tickmood";
}

function connect(symbol) {
  stream?.abort();
  stream = new AbortController();
  document.title = `${symbol ?? ""} · tickmood`;
  // A browser gives a server six connections, so a hidden tab must not hold one.
  if (document.hidden) return;
  const handlers = {
    open() {
      showLink(null);
      if (!timeline) overview.run();
    },
    lost: showLink,
    posts: (posts) => feed.add(posts),
    speech: () => speeches.run(),
    call(call) {
      const market = markets.find((m) => m.symbol === call.symbol);
      if (market) market.calls = [call, ...market.calls.filter(({ horizon_s }) => horizon_s !== call.horizon_s)];
      if (call.horizon_s === timeline?.horizon) latestCall = call;
    },
    mood(mood) {
      now = heardAt = seconds(mood.time);
      $("clock").textContent = `${stamp(now)} UTC`;
      document.title = `${symbol ?? ""} ${mood.mean === null ? "" : signed(mood.mean)} · tickmood`;
      showMood(mood);
      showCall(latestCall, now);
      for (const job of jobs) job.runIfDue();
    },
  };
  follow({ symbol }, handlers, stream.signal);
}

addEventListener("hashchange", route);
document.addEventListener("visibilitychange", () => connect(timeline?.symbol));
await overview.run();
if (!stream) connect(null);
