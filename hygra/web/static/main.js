// The frame: pages by address, the live poll, the alarm banner and the login.
import { get, post, state } from "./api.js";
import { field, form, h, redraw, toast } from "./dom.js";
import { byUrgency, local, needsAttention, priority } from "./format.js";
import { alarms } from "./pages/alarms.js";
import { lab } from "./pages/lab.js";
import { line } from "./pages/line.js";
import { lots } from "./pages/lots.js";
import { models } from "./pages/models.js";
import { overview } from "./pages/overview.js";
import { loadPlotly } from "./plots.js";

const POLL_MS = 1000;
const PATIENCE_MS = 3000;
const REFRESH_MS = 5000;
/** Each page returns its `element`; `update` runs on each poll, and `refresh` every few seconds and after an action. */
const PAGES = { "": ["Overview", overview], line: ["Line", line], alarms: ["Alarms", alarms], lab: ["Lab", lab], models: ["Models", models], lots: ["Lots", lots] };
const [nav, who, banner, main] = ["nav", "#who", "#banner", "main"].map((selector) => document.querySelector(selector));

let page = null;
let heardAt = 0;

function open() {
  page?.close?.();
  page = null;
  const [name = "", ...rest] = location.hash.slice(2).split("/").map(decodeURIComponent);
  const links = Object.entries(PAGES).map(([key, [title]]) => h("a", { href: `#/${key}`, ariaCurrent: key === name ? "page" : null }, title));
  nav.replaceChildren(...(state.user ? links : []));
  if (!state.user || name === "login") return showLogin();
  page = (PAGES[name] ?? PAGES[""])[1](...rest);
  main.replaceChildren(page.element);
  scrollTo(0, 0);
  page.update?.();
  refresh();
}

async function refresh() {
  const shown = page;
  if (!shown?.refresh || shown.busy || !state.live) return;
  shown.busy = true;
  await shown.refresh().catch((error) => toast(error.message, true));
  shown.busy = false;
}

async function showLogin() {
  async function logIn(credentials) {
    await post("login", credentials);
    if (location.hash === "#/login") location.hash = "#/";
    await poll();
  }
  if (!(await get("login")).private)
    return main.replaceChildren(h("p.card.narrow", {}, "This connection is not encrypted, so no password may be sent over it. Turn on tls under [web] in the plant file."));
  main.replaceChildren(form("card.narrow", logIn,
    h("h1", {}, "Log in"),
    field("Name", h("input", { name: "name", autocomplete: "username", required: true })),
    field("Password", h("input", { name: "password", type: "password", autocomplete: "current-password", required: true })),
    h("button.main", {}, "Log in")));
}

function showWho() {
  const { user, live } = state;
  const clock = h("span", {}, live && `${local(live.time).slice(11, 16)} ${state.plant.timezone}`);
  redraw(who, [user, clock.textContent], () => user && [
    clock,
    h("span", {}, `${user.name} · ${user.role}`),
    user.name === "anonymous"
      ? h("button", { onclick: () => (location.hash = "#/login") }, "Log in")
      : h("button", { onclick: () => post("logout").then(poll) }, "Log out"),
  ]);
}

function showBanner(lost) {
  const open = state.live?.alarms.filter(needsAttention).sort(byUrgency);
  const waiting = open?.filter((alarm) => !alarm.acked).length;
  document.body.classList.toggle("offline", lost);
  document.title = lost ? "No connection · Hygra" : waiting ? `(${waiting}) Hygra` : "Hygra";
  redraw(banner, [lost, open], () => {
    if (lost) return h(".lost", {}, `✕ No connection to the server${heardAt ? ` since ${local(heardAt)}` : ""}. Nothing on this page is live.`);
    if (!open?.length) return open && h(".soft", {}, "No alarms");
    return h("a", { href: "#/alarms" }, priority(open[0]), h("strong", {}, open[0].id), h("span.message", {}, open[0].active ? open[0].message : `Cleared: ${open[0].message}`),
      h("span.soft", {}, `${open.filter((alarm) => alarm.active).length} active, ${waiting} unacknowledged`));
  });
}

async function poll() {
  const before = JSON.stringify([state.user, state.plant]);
  let lost = false;
  try {
    const live = await get("live", {}, PATIENCE_MS);
    const plant = state.live ? state.plant : await get("plant"); // a server that was away may have other lines
    Object.assign(state, { live, plant, user: live.user });
    heardAt = live.time;
  } catch (error) {
    lost = error.status !== 401;
    Object.assign(state, { live: null, user: lost ? state.user : null });
  }
  showWho();
  showBanner(lost);
  if (!lost && (!main.firstChild || before !== JSON.stringify([state.user, state.plant]))) open();
  else page?.update?.();
}

addEventListener("hashchange", open);
addEventListener("acted", () => poll().then(refresh));
setInterval(refresh, REFRESH_MS);
await poll();
loadPlotly();
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  await poll();
}
