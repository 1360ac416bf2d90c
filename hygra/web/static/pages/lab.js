import { act, button, get, may, post, query, state } from "../api.js";
import { ask, card, facts, field, form, h, redraw, select, table, tag, toast } from "../dom.js";
import { liveOf } from "../faceplate.js";
import { DASH, local, number, percent, signed, time } from "../format.js";

const resultField = (more) => field("Result", h("input", { name: "value", inputMode: "decimal", autocomplete: "off", size: 7, ...more }));

function verdict({ value, score }) {
  if (value === null) return "Awaits its result";
  if (!score) return h("span.soft", {}, "Waits for its readings");
  const outside = score.predicted !== null && (value < score.lower || value > score.upper);
  return [outside ? tag("◆ Outside the interval", "low") : score.predicted !== null && "Within the interval", score.reason && h("p", {}, h("small", {}, score.reason))];
}

/** The address names the soft sensor, so that a reload or a new login does not choose another. */
export function lab(lineName, sensorName) {
  const sensors = state.plant.lines.flatMap((line) => line.sensors.map((sensor) => ({ line, sensor: sensor.name })));
  if (!sensors.length) return { element: card("Lab", "This plant has no soft sensor.") };
  const [agreement, list] = [h(""), h("")];
  const index = Math.max(sensors.findIndex(({ line, sensor }) => line.name === lineName && sensor === sensorName), 0);
  const { line, sensor } = sensors[index];
  const [chosen, id] = [{ line: line.name, sensor }, `${line.name}.${sensor}`];
  const choose = (each) => (location.hash = `#/lab/${encodeURIComponent(each.line.name)}/${encodeURIComponent(each.sensor)}`);
  const chooser = select(sensors.map((each, i) => [i, `${each.line.name} · ${each.sensor}`]), {
    value: index, ariaLabel: "Soft sensor", onchange: ({ target }) => choose(sensors[target.value]),
  });

  async function enter(sample, element) {
    const { result } = await post("lab", { ...chosen, ...sample });
    toast({ added: `Recorded for ${id}.`, corrected: `Correction recorded for ${id}.`, known: "That is on record already." }[result]);
    element?.reset();
    await refresh();
  }

  async function upload({ file }, element) {
    const { added, corrected, known } = await post(`lab/upload?${query({ name: file.name, line: line.name })}`, file);
    toast(`${added} added, ${corrected} corrected, ${known} known already.`);
    element.reset();
    await refresh();
  }

  function resultButton({ taken, sample_id, value, time: ms }) {
    const type = () => ask(`Sample ${sample_id} of ${local(ms)}`, "Save", (given) => enter({ time: taken, sample_id, ...given }), resultField({ required: true }));
    return value === null ? button("Enter result", "operator", type, "main") : button("Correct", "operator", type);
  }

  async function refresh() {
    const samples = await get("lab", chosen);
    redraw(list, samples, () => table(samples, {
      Taken: (sample) => time(sample.time), Sample: (sample) => sample.sample_id || DASH,
      Result: ({ value }) => h("strong", {}, number(value)),
      Predicted: ({ score }) => [number(score?.predicted), typeof score?.lower === "number" && h("p", {}, h("small", {}, `${number(score.lower)} to ${number(score.upper)}`))],
      Difference: ({ value, score }) => signed(typeof score?.predicted === "number" ? value - score.predicted : null, value),
      Verdict: verdict, By: ({ user }) => user, "": resultButton,
    }, "No samples yet."));
  }

  const submit = (text, kind = "") => h(`button.${kind}`, { disabled: !may("operator") }, text);
  const idField = () => field("Sample id", h("input", { name: "sample_id", size: 9, maxLength: 200, autocomplete: "off" }));
  const recalibrated = () => ask(`Was the gauge of ${id} recalibrated?`, "Reset the bias", () => act("reset-bias", chosen),
    h("p", {}, "The bias that earlier lab results gave will no longer be applied."));
  return {
    element: h(".stack", {}, h(".row", {}, chooser),
      h(".grid", {},
        card("Take a sample",
          form("row.fields", enter, idField(), submit("Sample taken", "main")),
          h("small", {}, "Press it as you take the sample. Enter the result below when the meter has it."),
          form("row.fields.ruled", enter, field("Or one taken earlier", h("input", { name: "time", type: "datetime-local", required: true })), idField(), resultField({ required: true }), submit("Add"))),
        card(null, h(".row.apart", {}, h("h2", {}, "Agreement with the lab"), button("Gauge recalibrated", "operator", recalibrated)), agreement,
          form("row.fields.ruled", upload, field("Results from a file (CSV or xlsx)", h("input", { name: "file", type: "file", required: true })), submit("Upload")))),
      card("Samples", list)),
    update() {
      const [count, bias, rmsep, coverage] = ["Count", "Bias", "Rmsep", "Coverage"].map((name) => liveOf(line).values[`${sensor}.Lab.${name}`]);
      redraw(agreement, [count, bias, rmsep, coverage], () =>
        facts([["Recent results", count ?? DASH], ["Bias", signed(bias)], ["RMSEP", number(rmsep)], ["Within the interval", percent(coverage)]], "large"));
    },
    refresh,
  };
}
