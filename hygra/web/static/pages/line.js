import { act, button, get, requireSame, state } from "../api.js";
import { ask, card, h, redraw, select, tag, toast } from "../dom.js";
import { contextButton, contextFacts, inputFacts, lineAlarms, liveOf, sensorFace } from "../faceplate.js";
import { last, number } from "../format.js";
import { drawChart, drawIsotherm, drawTrend, erase, timeAxis } from "../plots.js";

const MINUTE = 60e3;
const SPANS = { Minute: MINUTE, "10 min": 10 * MINUTE, Hour: 60 * MINUTE, Shift: 480 * MINUTE, Day: 1440 * MINUTE, Week: 10080 * MINUTE, Month: 44640 * MINUTE };
const POINTS = 800;

/** A plot is drawn again once time has moved on by one of its points. */
const isDue = (drawnAt, span) => Math.abs(state.heardAt - drawnAt) >= span / POINTS;

function trends(line) {
  const signals = [...line.sensors, ...line.inputs.filter((input) => !input.spectrum)];
  const plots = signals.map((_, i) => h(i ? ".plot" : ".plot.tall"));
  const buttons = h(".row");
  let [span, zoomed, drawnAt, turn] = [SPANS.Hour, null, 0, 0];

  async function drawOne(signal, element, range, mine) {
    const asked = { line: line.name, ...range };
    const [trend, changes, samples] = await Promise.all([
      get("trend", { ...asked, signal: signal.name, points: POINTS }),
      get("changes", { ...asked, name: ["Product", `${signal.name}.SpecHigh`, `${signal.name}.SpecLow`] }),
      line.sensors.includes(signal) ? get("lab", { ...asked, sensor: signal.name, limit: 5000 }) : [],
    ]);
    if (mine !== turn) return;
    await drawTrend(element, { signal, trend, changes, samples, range });
    element.dataset.span = range.end - range.start;
    element.removeAllListeners?.("plotly_relayout");
    element.on?.("plotly_relayout", (change) => {
      const [start, end] = [0, 1].map((side) => change[`xaxis.range[${side}]`]);
      const { read } = timeAxis(range);
      if (start) choose(null, { start: read(start), end: read(end) });
    });
  }

  async function drawAll() {
    const [range, mine] = [zoomed ?? last(span), ++turn];
    const since = state.heardAt;
    redraw(buttons, span, () => Object.entries(SPANS).map(([name, ms]) => h("button", { ariaPressed: String(ms === span), onclick: () => choose(ms, null) }, name)));
    for (const [i, signal] of signals.entries()) if (mine === turn) await drawOne(signal, plots[i], range, mine);
    drawnAt = since;
  }

  function choose(newSpan, newZoom) {
    [span, zoomed] = [newSpan, newZoom];
    if (state.live) drawAll().catch((error) => toast(error.message, true));
  }

  return {
    element: card(null, h(".row.apart", {}, h("h2", {}, "Trends ", h("small", {}, "Drag across one to zoom")), buttons), plots),
    refresh: () => !zoomed && isDue(drawnAt, span) && drawAll(),
  };
}

function controlChart(line, signal) {
  const [head, plot] = [h(".row.apart"), h(".plot")];
  const target = { line: line.name, signal: signal.name };
  const of = (name) => liveOf(line).values[`${signal.name}.Chart.${name}`] ?? null;
  const proposal = () => [of("ProposedCenter"), of("ProposedSigma"), liveOf(line).values.Product];
  let [drawnAt, drawnFor] = [0, null];
  function accept() {
    const shown = proposal();
    async function submit() {
      requireSame(shown, proposal());
      await act("accept-limits", target);
    }
    ask(`Accept new limits for ${line.name}.${signal.name}?`, "Accept", submit, h("p", {}, `Centre ${number(shown[0])}, sigma ${number(shown[1])}.`));
  }
  const relearn = () => act("relearn-limits", target).then(() => toast("Learning. The present limits stay until you accept the new ones."));
  return {
    element: card(null, head, plot),
    update: () => redraw(head, [of("State"), of("ProposedCenter")], () => [
      h("h2", {}, `${signal.name} control chart `, of("State") && (["high", "low"].includes(of("State")) ? tag(`◆ ${of("State")}`, "low") : tag(of("State")))),
      of("ProposedCenter") === null ? button("Relearn limits", "engineer", relearn) : button("Accept new limits", "engineer", accept),
    ]),
    async refresh() {
      const [range, standing] = [last(SPANS.Shift), String(["State", "Lower", "Upper"].map(of))];
      if (standing === drawnFor && !isDue(drawnAt, SPANS.Shift)) return;
      const name = ["Statistic", "Center", "Lower", "Upper"].map((part) => `${signal.name}.Chart.${part}`);
      await drawChart(plot, { signal, range, changes: await get("changes", { line: line.name, name, ...range }) });
      [drawnAt, drawnFor] = [range.end, standing];
    },
  };
}

function isothermCard(line, sensor) {
  const plot = h(".plot.tall");
  const input = line.inputs.find(({ name }) => name === sensor.moisture);
  let isotherm = {};
  function update() {
    const { signal, values } = liveOf(line);
    const now = { ...signal(sensor.name), moisture: signal(input.name).value };
    const [low, high] = ["SpecLow", "SpecHigh"].map((name) => values[`${sensor.name}.${name}`] ?? null);
    return drawIsotherm(plot, { sensor, input, isotherm, now, low, high });
  }
  return {
    element: card(`${sensor.name} isotherm`, plot),
    update: () => window.Plotly && update(),
    refresh: async () => update((isotherm = await get("isotherm", { line: line.name, sensor: sensor.name }))),
  };
}

export function line(name) {
  const { lines } = state.plant;
  const shown = lines.find((each) => each.name === name) ?? lines[0];
  const charted = [...shown.sensors, ...shown.inputs].filter((signal) => (liveOf(shown).values[`${signal.name}.Chart.State`] ?? "off") !== "off");
  const [face, trend] = [h("section.card"), trends(shown)];
  const isotherms = shown.sensors.filter((sensor) => sensor.moisture).map((sensor) => isothermCard(shown, sensor));
  const charts = charted.map((signal) => controlChart(shown, signal));
  const parts = [trend, ...isotherms, ...charts];
  const chooser = select(lines.map((each) => [each.name]), {
    value: shown.name, ariaLabel: "Line", onchange: ({ target }) => (location.hash = `#/line/${encodeURIComponent(target.value)}`),
  });
  const element = h(".stack", {},
    h(".row.apart", {}, h(".row", {}, chooser, h("span.soft", {}, shown.description)), contextButton(shown)),
    h(".grid", {}, face, isotherms.map((each) => each.element)), trend.element, h(".grid", {}, charts.map((each) => each.element)));
  return {
    element,
    update() {
      redraw(face, [state.live?.lines[shown.name], state.live?.alarms], () =>
        [shown.sensors.map((sensor) => sensorFace(shown, sensor)), inputFacts(shown), contextFacts(shown), lineAlarms(shown)]);
      for (const part of parts) part.update?.();
    },
    async refresh() {
      for (const part of parts) if (state.live) await part.refresh();
    },
    close: () => element.querySelectorAll(".plot").forEach(erase),
  };
}
