// Numbers, times and states in words. Every time is shown in the plant's zone.
import { state } from "./api.js";
import { h, tag } from "./dom.js";

export const DASH = "—";

export function number(value, like = value) {
  if (typeof value !== "number") return DASH;
  const size = Math.abs(like);
  return value.toFixed(size < 2 ? 3 : size < 20 ? 2 : size < 1000 ? 1 : 0);
}
export const signed = (value, like) => (value > 0 ? "+" : "") + number(value, like);
export const withUnit = (value, unit) => (typeof value === "number" ? `${number(value)} ${unit}`.trim() : DASH);
export const percent = (share) => (typeof share === "number" ? `${(100 * share).toFixed(0)} %` : DASH);

const formatters = new Map();
/** Such as 2026-03-13 14:05:00. */
export function local(ms) {
  const timeZone = state.plant.timezone;
  if (!formatters.has(timeZone)) formatters.set(timeZone, new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "medium" }));
  return formatters.get(timeZone).format(ms);
}
export const asUtc = (text) => Date.parse(`${text.includes(" ") ? text.replace(" ", "T") : `${text}T00:00`}Z`);
export const offsetAt = (ms) => asUtc(local(ms)) - Math.floor(ms / 1000) * 1000;
/** The span that ends now. */
export const last = (span) => ({ start: Math.round(state.heardAt - span), end: Math.round(state.heardAt) });
export const time = (ms) => (ms ? h("time", {}, local(ms)) : DASH);

/** Solid until acknowledged. */
export function priority({ severity, acked }) {
  const [text, kind] = severity >= 800 ? ["■ High", "high"] : severity >= 500 ? ["▲ Medium", "medium"] : ["◆ Low", "low"];
  return tag(text, acked ? kind : `${kind}.solid`);
}

export const isPast = (value, low, high) => value !== null && (value > (high ?? Infinity) || value < (low ?? -Infinity));

export const needsAttention = (alarm) => alarm.enabled && !alarm.shelving && !alarm.suppressed;
export const byUrgency = (a, b) => a.acked - b.acked || b.active - a.active || b.severity - a.severity || b.time - a.time;

export const quality = ({ quality: name }) => name !== "Good" && tag(name === "Bad" ? "✕ Bad" : "? Uncertain", `${name}.solid`);
