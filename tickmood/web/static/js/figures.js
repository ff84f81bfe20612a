// The four figures at the top of the page.
import { $, fill, h } from "./dom.js";
import { counted, direction, duration, percent, price, roughly, seconds, signed, stamp, whole } from "./format.js";

const LATE_S = 30;
const QUIET_S = 300;
const ENOUGH_MOVES = 30;

const note = (...text) => h("p.muted.note", text);
const headline = (big, ...rest) => h("p.headline", big, rest);
const nothing = (...why) => [headline(h("span.big.muted", "–")), note(why)];
const warning = (text) => h("span.pill.warn", text);
const at = (share) => ({ left: percent(share, 1) });

/** A value and its interval on a track from 0 to 1, beside a reference mark. */
function scale(tone, value, low, high, reference) {
  return h(
    `div.scale.${tone}`,
    low !== null && h("i.span", { style: { ...at(low), width: percent(high - low, 1) } }),
    h("i.reference", { style: at(reference) }),
    h("i.tick", { style: at(value) }),
  );
}

export function showPrice(moments, interval, now) {
  const bars = moments.filter((m) => m.bar).slice(-60);
  if (!bars.length) return fill($("price"), nothing("No prices yet."));
  const [first, last] = [bars[0], bars.at(-1)];
  const change = (last.bar.close / first.bar.open - 1) * 100;
  const age = now - last.time - interval;
  const [low, high] = [Math.min(...bars.map((m) => m.bar.low)), Math.max(...bars.map((m) => m.bar.high))];
  fill(
    $("price"),
    headline(
      h("span.big", price(last.bar.close)),
      Number.isFinite(change) && h(`span.${direction(change)}`, `${signed(change)}% in ${roughly(last.time + interval - first.time)}`),
      age > Math.max(QUIET_S, interval) && warning(`${roughly(age)} old`),
    ),
    note(`Range ${price(low)} to ${price(high)}`, h("br"), `Bar of ${stamp(last.time)}`),
  );
}

export function showMood({ mean, low, high, count, newest_age_s, time, watermark }) {
  // A stopped scorer must not pass for a quiet market.
  const lag = watermark ? seconds(time) - seconds(watermark) : 0;
  const behind = lag > LATE_S && warning(`scoring ${roughly(lag)} behind`);
  if (mean === null) {
    return fill($("mood"), headline(h("span.big.muted", "–"), behind), note("No positive or negative text in the last minute."));
  }
  const onTrack = (score) => (score === null ? null : (score + 1) / 2);
  const word = low > 0 ? "bullish" : high < 0 ? "bearish" : "unclear";
  const tone = { bullish: "up", bearish: "down", unclear: "flat" }[word];
  fill(
    $("mood"),
    headline(h(`span.big.${direction(mean)}`, signed(mean)), h(`span.${tone}`, word), behind),
    scale(tone, onTrack(mean), onTrack(low), onTrack(high), 0.5),
    note(counted(count, "text"), low !== null && ` · 95%: ${signed(low)} to ${signed(high)}`, ` · newest ${roughly(newest_age_s)} ago`),
  );
}

export function showCall(call, now) {
  if (!call) return fill($("call"), nothing("No calls yet. They start once a predictor is trained."));
  const age = now - seconds(call.time);
  const when = `${roughly(age)} ago`;
  if (!call.call) return fill($("call"), headline(h("span.big.muted", "No call")), note(`${call.abstained} · ${when}`));
  const expired = age > call.horizon_s + 15;
  const word = { up: "▲ Up", down: "▼ Down", flat: "Flat" }[call.call];
  fill(
    $("call"),
    headline(
      h(`span.big.${expired ? "muted" : call.call}`, word),
      h("span", `${percent(call.confidence)} over ${duration(call.horizon_s)}`),
      expired && warning("expired"),
    ),
    h("div.shares", ["down", "flat", "up"].map((way) => h(`i.${way}`, { title: `${way} ${percent(call[way])}`, style: { flex: call[way] } }))),
    note(call.uses_sentiment ? "From prices and sentiment" : "From prices only", ` · ${when}`),
  );
}

/** Wilson's 95% interval for a share of `count` trials. */
function interval95(share, count) {
  const pull = 1.96 ** 2 / count;
  const reach = Math.sqrt(pull * share * (1 - share) + pull ** 2 / 4);
  return [-reach, reach].map((side) => (share + pull / 2 + side) / (1 + pull));
}

export function showHits(record) {
  if (record?.hit_rate == null) return fill($("hits"), nothing("No call has reached its outcome yet."));
  const { hit_rate, moves, independent, baselines } = record;
  const rules = Object.entries(baselines).filter(([, rate]) => rate !== null).sort((a, b) => b[1] - a[1]);
  const [name, best] = rules[0] ?? [];
  // Calls whose horizons overlap share their luck, so only the independent ones narrow this.
  const [low, high] = interval95(hit_rate, independent);
  const tone = independent < ENOUGH_MOVES ? "flat" : low > best ? "up" : high < best ? "down" : "flat";
  const verdict = { up: "Beats the best rule", down: "Trails the best rule", flat: "No clear edge" }[tone];
  $("hits").title = [`95%: ${percent(low)} to ${percent(high)}`, ...rules.map(([rule, rate]) => `${rule} rule: ${percent(rate, 1)}`)].join("\n");
  fill(
    $("hits"),
    headline(h(`span.big.${tone}`, percent(hit_rate, 1)), name && h("span.muted", `${name} rule ${percent(best, 1)}`)),
    name && scale(tone, hit_rate, low, high, best),
    note(independent < ENOUGH_MOVES ? "Too few to judge" : verdict, ` · ${counted(moves, "move")}, ${whole(independent)} independent`),
  );
}
