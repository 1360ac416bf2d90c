import { get, state } from "../api.js";
import { h, redraw } from "../dom.js";
import { contextFacts, inputFacts, lineAlarms, liveOf, sensorFace } from "../faceplate.js";
import { last } from "../format.js";
import { sparkline } from "../plots.js";

const MAX_SPARKLINES = 12;
const HOUR_MS = 3600e3;

function lineCard(line) {
  const [face, spark, rest] = [h(".stack"), h(""), h(".stack.tight", {})];
  const title = h(".row.apart", {}, h("h1", {}, h("a", { href: `#/line/${encodeURIComponent(line.name)}` }, line.name)), h("small", {}, line.description));
  return {
    element: h("section.card", { ariaLabel: line.name }, title, face, spark, rest),
    update() {
      const shown = [state.live?.lines[line.name], state.live?.alarms.filter((alarm) => alarm.line === line.name)];
      redraw(face, shown, () => line.sensors.map((sensor) => sensorFace(line, sensor)));
      redraw(rest, shown, () => [inputFacts(line), contextFacts(line), lineAlarms(line)]);
    },
    async refresh() {
      const signal = line.sensors[0]?.name;
      if (!signal) return;
      const range = last(HOUR_MS);
      const trend = await get("trend", { line: line.name, signal, ...range, points: 240 });
      const limits = ["SpecLow", "SpecHigh"].flatMap((name) => liveOf(line).values[`${signal}.${name}`] ?? []);
      spark.replaceChildren(h("small", {}, `${signal} in the last hour`), sparkline(trend, range, limits));
    },
  };
}

export function overview() {
  const cards = state.plant.lines.map(lineCard);
  return {
    element: h(".grid", {}, cards.map((each) => each.element)),
    update: () => cards.forEach((each) => each.update()),
    async refresh() {
      for (const each of cards.slice(0, MAX_SPARKLINES)) await each.refresh(); // in turn, so as to hold one connection
    },
  };
}
