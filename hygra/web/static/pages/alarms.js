import { act, button, get, may, state } from "../api.js";
import { ask, card, facts, field, h, redraw, select, table } from "../dom.js";
import { byUrgency, local, needsAttention, priority, time } from "../format.js";

const PERIODS = [[24, "Last 24 hours"], [168, "Last 7 days"], [720, "Last 30 days"]];
const SHELVES = [[900, "15 minutes"], [3600, "1 hour"], [4 * 3600, "4 hours"], [8 * 3600, "8 hours"], ["", "Until it clears"]];

function standing(alarm) {
  if (!alarm.enabled) return "Disabled";
  const cause = alarm.active ? "Active" : "Cleared";
  if (alarm.shelving) return `${cause}. Shelved until ${alarm.shelving === "timed" ? local(alarm.unshelve_at) : "it clears"}`;
  if (alarm.suppressed) return "Suppressed by a fault";
  return `${cause}, ${alarm.acked ? "acknowledged" : "unacknowledged"}`;
}

function handling({ id: alarm, event_id, acked, enabled, shelving }) {
  const comment = () => ask(`Comment on ${alarm}`, "Add comment", (given) => act("add-comment", { alarm, event_id, ...given }),
    field("Comment", h("input", { name: "comment", required: true, maxLength: 2000 })));
  const shelve = () => ask(`Shelve ${alarm}`, "Shelve", ({ seconds }) => act("shelve", { alarm, seconds: seconds || null }),
    field("For", select(SHELVES.filter(([seconds]) => seconds <= state.plant.max_shelve_s), { name: "seconds" })));
  const disable = () => ask(`Disable ${alarm}?`, "Disable", () => act("disable", { alarm }), h("p", {}, "It will not be raised again until an engineer enables it."));
  if (!enabled) return button("Enable", "engineer", () => act("enable", { alarm }));
  return h(".row", {},
    !acked && button("Acknowledge", "operator", () => act("acknowledge", { alarm, event_id }), "main"),
    button("Comment", "operator", comment),
    shelving ? button("Unshelve", "operator", () => act("unshelve", { alarm })) : button("Shelve", "operator", shelve),
    may("engineer") && button("Disable", "engineer", disable));
}

const said = ({ comment, user }) => comment && h("p", {}, h("small", {}, `${user ? `${user}: ` : ""}${comment}`));

const present = (alarms, empty) => table(alarms.sort(byUrgency), {
  Priority: priority,
  Alarm: (alarm) => [h("strong", {}, alarm.id), h("p", {}, alarm.message), said(alarm)],
  State: (alarm) => [standing(alarm), h("p", {}, h("small", {}, time(alarm.time)))],
  "": handling,
}, empty);

export function alarms() {
  const [now, load, worst, history] = [h(".stack"), h(""), h(""), h("")];
  const period = select(PERIODS, { ariaLabel: "Period", onchange: refresh });

  async function refresh() {
    const hours = period.value;
    const past = await get("alarms", { hours });
    if (hours !== period.value) return;
    redraw(load, past, () => facts([["Raised", past.raised], ["Per hour", past.per_hour.toFixed(2)], ["Floods", past.floods]], "large"));
    redraw(worst, past.worst, () => table(past.worst, {
      Alarm: ({ id }) => id, Raised: ({ count }) => count, Share: ({ count }) => h("meter", { value: count / past.raised }),
    }, "None was raised."));
    redraw(history, past.events, () => table(past.events, {
      Time: (event) => time(event.time), Alarm: ({ id }) => id, Event: ({ transition }) => transition,
      Message: (event) => [event.message, ["acknowledged", "commented"].includes(event.transition) && said(event)],
      By: ({ transition, user }) => !["raised", "cleared", "suppressed", "released"].includes(transition) && user,
    }, "No events."));
  }

  return {
    element: h(".stack", {}, now,
      h(".grid", {},
        card(null, h(".row.apart", {}, h("h2", {}, "Alarm rate"), period), load,
          h("small", {}, "An operator can handle about 6 an hour from the whole plant. A flood is more than 10 in ten minutes.")),
        card("Worst offenders", worst)),
      card("History", history)),
    update() {
      const all = state.live?.alarms ?? [];
      const hidden = all.filter((alarm) => !needsAttention(alarm));
      redraw(now, state.live && all, () => [
        card("Alarms", present(all.filter(needsAttention), state.live ? "No alarm needs attention." : "Not known: there is no connection.")),
        hidden.length > 0 && card("Shelved, suppressed or disabled", present(hidden)),
      ]);
    },
    refresh,
  };
}
