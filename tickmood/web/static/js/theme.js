// Light or dark: the system's choice until the user makes one.
import { $ } from "./dom.js";

const root = document.documentElement;
const system = matchMedia("(prefers-color-scheme: dark)");

function apply() {
  root.dataset.theme = localStorage.getItem("tickmood.theme") ?? (system.matches ? "dark" : "light");
  dispatchEvent(new Event("theme"));
}

$("theme").onclick = () => {
  localStorage.setItem("tickmood.theme", root.dataset.theme === "dark" ? "light" : "dark");
  apply();
};
system.onchange = apply;
apply();

export const colour = (name) => getComputedStyle(root).getPropertyValue(`--${name}`);

/** The options that make a chart match the page. */
export const chartLook = () => ({
  autoSize: true,
  layout: {
    background: { color: colour("card") },
    textColor: colour("muted"),
    fontFamily: getComputedStyle(document.body).fontFamily,
    fontSize: 11,
    attributionLogo: false, // the footer credits the library
    panes: { separatorColor: colour("line") },
  },
  localization: { locale: "en-US" },
  grid: { vertLines: { visible: false }, horzLines: { color: colour("well") } },
  rightPriceScale: { borderVisible: false, entireTextOnly: true },
  timeScale: { borderColor: colour("line") },
  handleScroll: { vertTouchDrag: false },
});
