// A line's live values. With no connection, or a Bad value, there is a dash where the number was.
import { act, button, state } from "./api.js";
import { ask, facts, field, h, select, tag } from "./dom.js";
import { byUrgency, DASH, isPast, local, needsAttention, number, percent, priority, quality, signed, withUnit } from "./format.js";

const HEALTH = ["Normal", "Failure", "Check function", "Out of specification", "Maintenance required"];
const UNHEARD = { quality: "Bad", value: null };

export function liveOf(line) {
  const { signals = {}, values = {} } = state.live?.lines[line.name] ?? {};
  return { values, signal: (name) => signals[name] ?? UNHEARD };
}

/** The interval and the value on a scale that holds the specification, whose outside is hatched. */
function gauge({ value, lower, upper }, low, high) {
  const limits = [low, high].filter((limit) => typeof limit === "number");
  if (!limits.length) return null;
  const span = limits.length === 2 ? high - low : Math.abs(limits[0]) * 0.35 || 1;
  const [from, to] = [(low ?? high - span) - (low === null ? 0 : 0.4 * span), (high ?? low + span) + (high === null ? 0 : 0.4 * span)];
  const at = (x) => Math.min(100, Math.max(0, (100 * (x - from)) / (to - from)));
  const part = (kind, start, end) => h(kind, { style: { left: `${at(start)}%`, width: `${at(end) - at(start)}%` } });
  const mark = (kind, x, text) => h(kind, { style: { left: `${at(x)}%` } }, text && h("span", {}, text));
  return h(`.gauge.${isPast(value, low, high) ? "past" : ""}`, {},
    low !== null && [part(".outside", from, low), mark(".limit", low, `low ${number(low)}`)],
    high !== null && [part(".outside", high, to), mark(".limit", high, `high ${number(high)}`)],
    value !== null && [part(".interval", lower, upper), mark(".pointer", value)]);
}

export function sensorFace(line, sensor) {
  const { values, signal } = liveOf(line);
  const [now, of] = [signal(sensor.name), (name) => values[`${sensor.name}.${name}`] ?? null];
  const moisture = line.inputs.find((input) => input.name === sensor.moisture);
  const usable = now.value !== null;
  return h(".stack.tight", {},
    h(".row.apart", {},
      h("", {},
        h("small", {}, [sensor.name, sensor.description, sensor.unit].filter(Boolean).join(" · ")),
        h(`.reading.${now.quality}`, {}, number(now.value))),
      h("", { style: { textAlign: "right", maxWidth: "65%" } },
        usable && [h("small", {}, "95 % interval"), h("p", {}, h("strong", {}, `${number(now.lower)} to ${number(now.upper)}`))],
        isPast(now.value, of("SpecLow"), of("SpecHigh")) && [tag("■ Out of specification", "high"), " "],
        quality(now), now.quality !== "Good" && h("p", {}, state.live ? of("Reason") : "No connection"))),
    gauge(now, of("SpecLow"), of("SpecHigh")),
    facts([
      ["Risk out of spec", usable ? percent(now.risk) : DASH],
      moisture && ["Moisture target", withUnit(of("MoistureTarget"), moisture.unit)],
      ["Bias applied", signed(of("Bias"), of("SpecHigh") ?? undefined)],
      ["Model", of("ModelVersion") || DASH],
    ]));
}

export function inputFacts(line) {
  const { values, signal } = liveOf(line);
  const shown = (input, now = signal(input.name)) => [
    input.spectrum && now.quality !== "Bad" ? "Spectrum" : withUnit(now.value, input.unit), " ", quality(now),
    now.quality !== "Good" && h("p", {}, h("small", {}, values[`${input.name}.Reason`])),
  ];
  return facts(line.inputs.map((input) => [input.name, shown(input)]), "large.ruled");
}

export function contextFacts(line) {
  const { values } = liveOf(line);
  const ailing = line.inputs.map((input) => values[`${input.name}.Health`]).filter(Boolean);
  const running = values.Running === false ? "Stopped" : values.Purging ? "Changeover" : values.Running ? "Running" : DASH;
  const health = !state.live ? DASH : ailing.length ? tag(`✕ ${HEALTH[Math.min(...ailing)]}`, "Bad") : HEALTH[0];
  return facts([["Product", values.Product || DASH], ["Lot", values.Lot || DASH], ["State", running], ["Gauges", health]], "words.ruled");
}

export function lineAlarms(line) {
  const alarms = (state.live?.alarms ?? []).filter((alarm) => alarm.line === line.name && alarm.active && needsAttention(alarm));
  return alarms.sort(byUrgency).map((alarm) => h("p", {}, priority(alarm), " ", alarm.message, " ", h("small", {}, `(${local(alarm.time).slice(11)})`)));
}

export function contextButton(line) {
  function edit() {
    const { values } = liveOf(line);
    const controls = {
      Product: line.products.length
        ? select(line.products.map((name) => [name]), { name: "product", value: values.Product })
        : h("input", { name: "product", value: values.Product ?? "" }),
      Lot: h("input", { name: "lot", value: values.Lot ?? "" }),
      Running: select([["true", "Running"], ["false", "Stopped"]], { name: "running", value: String(values.Running) }),
    };
    // Only what was edited is sent, so as not to undo what someone else has set meanwhile.
    const shown = Object.fromEntries(Object.values(controls).map(({ name, value }) => [name, value]));
    const edited = (given) => Object.fromEntries(Object.entries(given).filter(([name, value]) => value !== shown[name]));
    ask(`What is ${line.name} making?`, "Set", (given) => act("set-context", { line: line.name, ...edited(given) }),
      line.settable.map((name) => field(name, controls[name])));
  }
  return line.settable.length > 0 && button("Set product and lot", "operator", edit);
}
