// Stance over time, and each speech's decisive sentences.
import * as charts from "../vendor/lightweight-charts.js";
import { get } from "./api.js";
import { $, empty, fill, h, link, update } from "./dom.js";
import { day, seconds, signed } from "./format.js";
import { chartLook, colour } from "./theme.js";

const NEUTRAL = 0.05;
const leaning = (stance) => (stance > NEUTRAL ? "hawkish" : stance < -NEUTRAL ? "dovish" : "neutral");

const chart = charts.createChart($("stance"), chartLook());
chart.timeScale().applyOptions({ fixLeftEdge: true, fixRightEdge: true });
const line = chart.addSeries(charts.BaselineSeries, {
  lineWidth: 2,
  pointMarkersVisible: true,
  pointMarkersRadius: 2.5,
  priceLineVisible: false,
  priceFormat: { type: "custom", formatter: signed, minMove: 0.01 },
});

function paint() {
  const [hawk, dove] = ["warn", "accent"].map(colour);
  chart.applyOptions({ ...chartLook(), handleScroll: false, handleScale: false });
  line.applyOptions({
    topLineColor: hawk, topFillColor1: `${hawk}40`, topFillColor2: `${hawk}08`,
    bottomLineColor: dove, bottomFillColor1: `${dove}08`, bottomFillColor2: `${dove}40`,
  });
}
addEventListener("theme", paint);
paint();

async function explain(speech, into) {
  fill(into, h("p.muted", "Reading…"));
  try {
    const { sentences } = await get(`speeches/${speech.key}`);
    const quote = ({ text, stance }) => h(`blockquote.${leaning(stance)}`, h("p", text), h("span.note", `${leaning(stance)} ${signed(stance)}`));
    fill(into, sentences.map(quote), h("p.muted.note", `Tone ${signed(speech.tone)} · `, link(speech.url, speech.source)));
  } catch (error) {
    fill(into, h("p.down", error.message));
  }
}

const rows = new Map(); // kept, so that an open speech stays open

function row(speech) {
  const body = h("div");
  return h(
    "details.speech",
    { ontoggle: ({ target }) => target.open && explain(speech, body) },
    h(
      "summary",
      h("div", speech.title ?? "Untitled", h("p.muted.note", [speech.speaker, day(seconds(speech.time))].filter(Boolean).join(" · "))),
      speech.stance !== null && h(`b.${leaning(speech.stance)}`, `${leaning(speech.stance)} ${signed(speech.stance)}`),
    ),
    body,
  );
}

export async function showSpeeches() {
  const { items } = await get("speeches", { limit: 60 });
  for (const speech of items) if (!rows.has(speech.key)) rows.set(speech.key, row(speech));
  const advice = ["New ones arrive on their own. For past ones: ", h("code", "tickmood download fed --from DATE")];
  update($("speeches"), items.length ? items.map(({ key }) => rows.get(key)) : [empty("No speeches yet", advice)]);
  const stances = new Map(items.filter((s) => s.stance !== null).map((s) => [Math.floor(seconds(s.time)), s.stance]));
  $("stance").hidden = stances.size < 2;
  line.setData([...stances].map(([time, value]) => ({ time, value })).reverse());
  const sameDay = items.length > 1 && seconds(items[0].time) - seconds(items.at(-1).time) < 2 * 86400;
  chart.timeScale().applyOptions({ timeVisible: sameDay, lockVisibleTimeRangeOnResize: true });
  requestAnimationFrame(() => requestAnimationFrame(() => chart.timeScale().fitContent()));
}
