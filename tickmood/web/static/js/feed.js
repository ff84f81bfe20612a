// Scored posts: as they arrive, or those behind a moment.
import { get } from "./api.js";
import { $, empty, fill, h, link, tabs, update } from "./dom.js";
import { clock, duration, iso, seconds, signed, stamp, whole } from "./format.js";

const SHOWN = 100;
const CHARACTERS = 400;

function row(post) {
  const text = post.text === null ? h("i.muted", "Erased") : post.title ?? post.text;
  const long = text.length > CHARACTERS;
  return h(
    post.dropped ? "article.post.dropped" : "article.post",
    h(
      "header",
      h(`b.${post.dropped ? "muted" : post.label}`, { title: post.label ?? "" }, post.score === null ? "–" : signed(post.score)),
      h("span.who", post.author_name ?? post.author ?? "", post.author_name || post.author ? " · " : "", link(post.url, post.source)),
      h("time", clock(seconds(post.known_at))),
    ),
    h("p", { dir: "auto" }, long ? `${text.slice(0, CHARACTERS)}…` : text),
    post.dropped && h("div.reason", `Dropped: ${post.dropped}`),
  );
}

export class Feed {
  #live = new Map(); // rows by key, newest first
  #moment = null;

  constructor({ onLive }) {
    $("feed-live").onclick = onLive;
    $("feed").onscroll = $("feed").onpointerleave = () => this.#flow();
  }

  clear() {
    this.#live.clear();
    this.showLive();
  }

  /** `posts` are newest first. */
  add(posts) {
    const fresh = posts.map((post) => [post.key, row(post)]);
    this.#live = new Map([...new Map([...fresh, ...this.#live])].slice(0, SHOWN));
    this.#flow();
  }

  // The list holds still while it is being read.
  #flow() {
    if (this.#moment) return;
    const pointedAt = matchMedia("(hover: hover)").matches && $("feed").querySelector(".post:hover");
    if (pointedAt || $("feed").scrollTop > 0) $("feed-title").textContent = "Live posts · paused";
    else this.showLive();
  }

  showLive() {
    this.#moment = null;
    $("feed-title").textContent = "Live posts";
    $("feed-live").hidden = true;
    fill($("feed-filter"));
    update($("feed"), this.#live.size ? [...this.#live.values()] : [empty("No posts yet", "They appear here as they are scored.")]);
    $("feed").scrollTop = 0;
  }

  async showMoment(symbol, end, window, show = "counted") {
    const moment = (this.#moment = {});
    $("feed-title").textContent = `${duration(window)} to ${stamp(end).slice(5)}`;
    $("feed-live").hidden = false;
    const query = { symbol, at: iso(end), window: duration(window), show, limit: SHOWN };
    const found = await get("posts", query).catch((error) => error);
    if (moment !== this.#moment) return;
    if (found instanceof Error) return fill($("feed"), empty("The posts could not be read", found.message));
    const reasons = Object.entries(found.reasons);
    const total = found[show];
    fill(
      $("feed-filter"),
      tabs(
        h("nav.tabs.small"),
        ["counted", "neutral", "dropped"],
        show,
        (choice) => this.showMoment(symbol, end, window, choice),
        (choice) => `${choice[0].toUpperCase()}${choice.slice(1)} ${whole(found[choice])}`,
      ),
      show === "dropped" && h("p.muted.note", reasons.map(([reason, count]) => `${reason} ${whole(count)}`).join(" · ")),
      total > found.items.length && h("p.muted.note", `The newest ${found.items.length} are shown.`),
    );
    fill($("feed"), total ? found.items.map(row) : empty(`No ${show} posts`, "in this window."));
    $("feed").scrollTop = 0;
  }
}
