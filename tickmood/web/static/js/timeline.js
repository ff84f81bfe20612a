// The bars, sentiment and calls of one symbol and interval, fetched a stretch at a time.
import { allPages } from "./api.js";
import { duration, iso, seconds } from "./format.js";

const STRETCH = 300; // bars
const KEPT = 3000;
const UNSETTLED_S = 15; // a bar is sealed, and its call made, some seconds after it closes

export class Timeline {
  #moments = new Map();
  #start = null;
  #end = null;
  #exhausted = false;
  /** Why there are no candles, when the server gave a reason. */
  trouble = null;

  constructor(symbol, interval, horizon) {
    Object.assign(this, { symbol, interval, horizon });
    this.window = Math.max(60, interval);
  }

  get moments() {
    return [...this.#moments.values()].sort((a, b) => a.time - b.time);
  }

  /** Fetch what is new up to `time`. */
  async advance(time) {
    const end = this.#floor(time) + this.interval;
    const earliest = end - STRETCH * this.interval;
    if (this.#end === null || this.#end < earliest || end < this.#end) {
      this.#moments.clear();
      await this.#load(earliest, end);
      this.#start = earliest;
      this.#exhausted = false;
    } else {
      const newest = this.moments.findLast((m) => m.bar)?.time ?? this.#end;
      await this.#load(Math.max(earliest, this.#floor(Math.min(newest, this.#end - this.interval) - UNSETTLED_S)), end);
    }
    this.#end = end;
  }

  /** Fetch the stretch before the first bar; false when there is nothing more. */
  async extend() {
    if (this.#start === null || this.#exhausted) return false;
    const before = this.#moments.size;
    await this.#load(this.#start - STRETCH * this.interval, this.#start);
    this.#start -= STRETCH * this.interval;
    this.#exhausted = this.#moments.size === before;
    return !this.#exhausted;
  }

  /** A page left open for weeks keeps a bounded history. */
  trim() {
    for (const { time } of this.moments.slice(0, -KEPT)) {
      this.#moments.delete(time);
      this.#start = time + this.interval;
      this.#exhausted = false;
    }
  }

  #floor(time) {
    return Math.floor(time / this.interval) * this.interval;
  }

  async #load(start, end) {
    const query = { symbol: this.symbol, interval: duration(this.interval), from: iso(start), to: iso(end) };
    // Sentiment and calls are dated at the close of the bar that they are drawn on.
    const closes = { ...query, from: iso(start + 0.001), to: iso(end + 0.001) };
    const [bars, moods, calls] = await Promise.all([
      allPages("bars", query).then(
        (bars) => ((this.trouble = null), bars),
        (error) => ((this.trouble = error.message), []),
      ),
      allPages("sentiment/series", { ...closes, window: duration(this.window) }),
      this.horizon ? allPages("calls", { ...closes, horizon: duration(this.horizon) }) : [],
    ]);
    const put = (time, part) => this.#moments.set(time, { time, ...this.#moments.get(time), ...part });
    const opening = (item) => this.#floor(seconds(item.time) - 0.001);
    for (const bar of bars) put(this.#floor(seconds(bar.time)), { bar });
    for (const call of calls) put(opening(call), { call });
    for (const mood of moods) if (mood.count || this.#moments.has(opening(mood))) put(opening(mood), { mood });
  }
}
