// What is coming in: texts per keyword and day, and the health and lag of each part.
import { get } from "./api.js";
import { $, empty, fill, h } from "./dom.js";
import { compact, counted, percent, roughly, whole } from "./format.js";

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
  const { parts, lag } = await get("status");
  const rows = [
    ...parts.map(({ ok, name, events, silent_s, message }) =>
      part(ok, name, silent_s === null ? "" : `${whole(events)} · last ${roughly(silent_s)} ago`, message)),
    ...lag.map(({ ok, table, seconds }) => part(ok, `${table} table`, `${seconds < 10 ? `${seconds.toFixed(1)}s` : roughly(seconds)} behind`)),
  ];
  fill($("health"), rows.length ? rows : empty("Nothing is running", "Start the sources and workers with ", h("code", "tickmood run")));
}
