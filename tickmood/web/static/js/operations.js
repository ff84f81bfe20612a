// What is coming in: texts per keyword and day, and the health and lag of each part.
import { get } from "./api.js";
import { $, empty, fill, h } from "./dom.js";
import { compact, counted, percent, roughly, seconds, whole } from "./format.js";

const LATE_S = 30;

export async function showKeywords() {
  const { days, keywords } = await get("keywords", { days: 7 });
  const entries = Object.entries(keywords);
  if (!entries.length) return fill($("keywords"), empty("No texts this week", "Keywords are set in ", h("code", "tickmood.toml")));
  const most = Math.max(...entries.flatMap(([, counts]) => counts));
  const cell = (count) =>
    h(count ? "td" : "td.muted", { title: counted(count, "text"), style: { "--heat": percent(0.45 * Math.sqrt(count / most)) } }, count ? compact(count) : "·");
  fill(
    $("keywords"),
    h(
      "table.heat",
      h("thead", h("tr", h("th"), days.map((date) => h("th", date.slice(5))))),
      h("tbody", entries.map(([keyword, counts]) => h("tr", h("th", keyword), counts.map(cell)))),
    ),
  );
}

const part = (ok, name, figure, message) =>
  h("div.part", h(ok ? "i.up" : "i.down", { role: "img", ariaLabel: ok ? "working" : "in trouble" }), h("b", name), h("span.muted.note", figure), message && h(`p.note.${ok ? "muted" : "down"}`, message));

export async function showHealth() {
  const { time, parts, lag_s } = await get("status");
  const activity = ({ events, last_event_at }) =>
    last_event_at && `${whole(events)} · last ${roughly(seconds(time) - seconds(last_event_at))} ago`;
  const lags = Object.entries(lag_s).filter(([, lag]) => lag !== null);
  const rows = [
    ...parts.sort((a, b) => a.ok - b.ok).map((each) => part(each.ok, each.name, activity(each), each.message)),
    ...lags.map(([table, lag]) => part(lag < LATE_S, `${table} table`, `${lag < 10 ? `${Math.max(lag, 0).toFixed(1)}s` : roughly(lag)} behind`)),
  ];
  fill($("health"), rows.length ? rows : empty("Nothing is running", "Start the sources and workers with ", h("code", "tickmood run")));
}
