// Candles, sentiment and calls in three panes over one time axis.
import * as charts from "../vendor/lightweight-charts.js";
import { $, fill, h } from "./dom.js";
import { counted, decimals, direction, percent, price, signed, stamp } from "./format.js";
import { chartLook, colour } from "./theme.js";

const BAR_PIXELS = 7;
const ARROW_EVERY = 6; // bars; closer arrows would hide the candles
const QUIET = { priceLineVisible: false, lastValueVisible: false };
const SIGNED = { type: "custom", formatter: signed, minMove: 0.01 };

/** A scale that keeps zero in the middle, and does not blow a weak signal up to fill its pane. */
const aroundZero = (least) => ({
  priceFormat: SIGNED,
  autoscaleInfoProvider(fitted) {
    const { minValue = 0, maxValue = 0 } = fitted()?.priceRange ?? {};
    const reach = Math.max(least, -minValue, maxValue);
    return { priceRange: { minValue: -reach, maxValue: reach } };
  },
});

export class MarketChart {
  #moments = [];
  #picked = null;

  /** `onPick(time)` gets the start of a clicked bar; `onEdge()` asks for older bars. */
  constructor({ onPick, onEdge }) {
    const chart = (this.chart = charts.createChart($("chart"), chartLook()));
    chart.applyOptions({
      timeScale: { rightOffset: 3, barSpacing: BAR_PIXELS },
      crosshair: { mode: charts.CrosshairMode.Normal },
    });
    this.candles = chart.addSeries(charts.CandlestickSeries, { borderVisible: false });
    this.texts = chart.addSeries(charts.HistogramSeries, { ...QUIET, priceScaleId: "texts" }, 1);
    this.mood = chart.addSeries(charts.BaselineSeries, { priceLineVisible: false, lineWidth: 2, ...aroundZero(0.5) }, 1);
    this.lone = chart.addSeries(charts.HistogramSeries, { ...QUIET, priceFormat: SIGNED }, 1);
    this.calls = chart.addSeries(charts.HistogramSeries, { ...QUIET, ...aroundZero(0.25) }, 2);
    this.candles.priceScale().applyOptions({ scaleMargins: { top: 0.06, bottom: 0.06 } });
    this.texts.priceScale().applyOptions({ scaleMargins: { top: 0.75, bottom: 0 } });
    this.arrows = charts.createSeriesMarkers(this.candles);
    chart.panes().forEach((pane, index) => pane.setStretchFactor([5.5, 2.6, 1.6][index]));
    this.captions = chart.panes().map((pane) => charts.createTextWatermark(pane, {}));

    chart.subscribeClick(({ time }) => time === undefined || onPick(time));
    chart.subscribeCrosshairMove(({ time }) => {
      this.hovered = time;
      this.#describe();
    });
    chart.timeScale().subscribeVisibleLogicalRangeChange((range) => range?.from < 5 && onEdge());
    addEventListener("theme", () => this.#paint());
    this.#paint();
  }

  /** `moments` are in order of time; each has any of `bar`, `mood` and `call`. */
  show(moments) {
    this.#moments = moments;
    const [up, down, flat] = ["up", "down", "muted"].map(colour);
    const points = (part, point) => moments.map((m, i) => ({ time: m.time, ...(m[part] && point(m[part], i)) }));
    const precision = decimals(moments.findLast((m) => m.bar)?.bar.close ?? 1);
    this.candles.applyOptions({ priceFormat: { type: "price", precision, minMove: 10 ** -precision } });
    this.candles.setData(points("bar", ({ open, high, low, close }) => ({ open, high, low, close })));
    this.texts.setData(points("mood", ({ count }) => ({ value: count })));
    // The library joins a line across missing points, unless the segment is invisible.
    const unseen = Object.fromEntries(
      ["topLineColor", "bottomLineColor", "topFillColor1", "topFillColor2", "bottomFillColor1", "bottomFillColor2"]
        .map((name) => [name, "transparent"]),
    );
    const felt = (i) => moments[i]?.mood?.mean != null;
    this.mood.setData(points("mood", ({ mean }, i) => felt(i) && { value: mean, ...(!felt(i + 1) && unseen) }));
    // A point without a neighbour makes no line, and in a quiet market most are like that.
    const alone = (i) => felt(i) && !felt(i - 1) && !felt(i + 1);
    this.lone.setData(points("mood", ({ mean }, i) => alone(i) && { value: mean, color: `${mean > 0 ? up : down}90` }));
    this.calls.setData(
      points("call", (c) => c.call && { value: c.up - c.down, color: { up, down, flat }[c.call] + "b0" }),
    );
    this.#mark();
    this.#describe();
  }

  reset(interval) {
    this.show([]);
    this.chart.applyOptions({ timeScale: { secondsVisible: interval < 60, timeVisible: interval < 86400 } });
    this.chart.timeScale().resetTimeScale();
    this.candles.priceScale().setAutoScale(true);
  }

  pick(time) {
    this.#picked = time;
    this.#mark();
  }

  get atPresent() {
    return this.chart.timeScale().scrollPosition() >= 0;
  }

  // An arrow where the call turns from up to down or back.
  #mark() {
    const marks = [];
    const colours = { up: colour("up"), down: colour("down") };
    let last = { index: -Infinity };
    this.#moments.forEach(({ time, bar, call }, index) => {
      if (!bar) return;
      const way = call?.call;
      if (way in colours && way !== last.way && index - last.index >= ARROW_EVERY) {
        const [position, shape] = way === "up" ? ["belowBar", "arrowUp"] : ["aboveBar", "arrowDown"];
        marks.push({ time, position, shape, color: colours[way] });
        last = { way, index };
      }
      if (time === this.#picked) marks.push({ time, position: "aboveBar", shape: "circle", color: colour("accent") });
    });
    this.arrows.setMarkers(marks);
  }

  #describe() {
    const moment = this.#moments.find((m) => m.time === this.hovered);
    if (!moment) return fill($("legend"), this.#moments.length > 0 && "Arrows mark where the call turns. Click a bar to see the posts behind it.");
    const { time, bar, mood, call } = moment;
    const item = (name, value) => h("span", name, " ", value);
    fill(
      $("legend"),
      h("span", stamp(time)),
      bar && ["open", "high", "low", "close"].map((key) => h(`span.${key}`, key[0].toUpperCase(), " ", h("b", price(bar[key])))),
      mood?.count > 0 && item("Sentiment", [h(`b.${direction(mood.mean)}`, signed(mood.mean)), ` of ${counted(mood.count, "text")}`]),
      call?.abstained && item("No call:", call.abstained),
      call?.call && item("Call", h(`b.${call.call}`, `${call.call} ${percent(call.confidence)}`)),
    );
  }

  #paint() {
    const [up, down, muted] = ["up", "down", "muted"].map(colour);
    this.chart.applyOptions(chartLook());
    this.candles.applyOptions({ upColor: up, wickUpColor: up, downColor: down, wickDownColor: down });
    this.texts.applyOptions({ color: `${muted}28` });
    this.mood.applyOptions({
      topLineColor: up, topFillColor1: `${up}48`, topFillColor2: `${up}08`,
      bottomLineColor: down, bottomFillColor1: `${down}08`, bottomFillColor2: `${down}48`,
    });
    ["", "Sentiment, and texts counted", "Calls: P(up) − P(down)"].forEach((text, index) => {
      const line = { text: `    ${text}`, color: muted, fontSize: 11, fontFamily: chartLook().layout.fontFamily };
      this.captions[index].applyOptions({ horzAlign: "left", vertAlign: "top", lines: [{ ...line, text: " ", fontSize: 4 }, line] });
    });
    this.show(this.#moments);
  }
}
