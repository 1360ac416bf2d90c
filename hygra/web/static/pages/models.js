import { act, button, get, requireSame, state } from "../api.js";
import { ask, card, facts, h, redraw, table, toast } from "../dom.js";
import { DASH, percent, time } from "../format.js";

const error = (rmse) => rmse?.toPrecision(3) ?? DASH;

function version(title, model, later, action) {
  if (!model) return h(".stack.tight", {}, h(".row.apart", {}, h("h3.soft", {}, `${title}: none`)));
  return h(".stack.tight", {},
    h(".row.apart", {}, h("h3", {}, `${title}: v${model.version}`), action),
    facts([
      later && ["Recent RMSE", error(later.rmse)],
      ["Validated RMSE", error(model.rmse)], ["Interval coverage", percent(model.coverage)], ["Family", model.family], ["Samples", model.rows],
    ]),
    h("small", {}, `${model.step} by ${model.by}, `, time(model.at), model.summary && `. ${model.summary}.`));
}

const ownedBy = (target) => ({ line, sensor }) => line === target.line && sensor === target.sensor;

function product(target, name, versions) {
  const [barred, active, candidate] = ["out of service", "in service", "candidate"].map((wanted) => versions.find((each) => each.state === wanted));
  const serving = active ?? barred;
  const met = candidate?.comparison;
  const id = `${target.line}.${target.sensor}`;
  async function decide(verb, choice) {
    const now = (await get("models")).filter(ownedBy(target)).filter((each) => each.product === name);
    requireSame(versions, now);
    await act(verb, { ...target, ...choice });
  }
  const approve = () => ask(`Put v${candidate.version} in service on ${id}?`, "Approve", () => decide("approve-model", { version: candidate.version }),
    h("p", {}, "Your name goes into the audit trail. The lab bias starts again from zero."));
  const rollBack = () => ask(`Take v${serving.version} out of service on ${id}?`, "Roll back", () => decide("roll-back-model", { product: name }),
    h("p", {}, "The version before it goes back in service."));
  return h(".ruled", {}, name && h("h2", {}, name),
    h(".grid", { style: { columnGap: "3rem" } },
      version(barred ? "Out of service" : "In service", serving, met && { ...met, rmse: met.rival_rmse }, versions.some((each) => each.state === "retired") && button("Roll back", "engineer", rollBack)),
      version("Candidate", candidate, met, button("Approve", "engineer", approve, "main"))));
}

function sensorCard(target, all) {
  const versions = all.filter(ownedBy(target));
  async function retrain() {
    toast("Fitting. This can take a minute.");
    toast((await act("retrain", target)).results.map((result) => `${result.product} ${result.summary}.`).join(" "));
  }
  const products = [...new Set(versions.map((each) => each.product))];
  return card(null,
    h(".row.apart", {}, h("h1", {}, `${target.line} · ${target.sensor}`), button("Retrain now", "engineer", retrain)),
    products.map((name) => product(target, name, versions.filter((each) => each.product === name))),
    h("details", { open: !versions.length }, h("summary.soft", {}, "All versions"), table(versions.toReversed(), {
      Version: (each) => `v${each.version}`, Product: (each) => each.product || DASH, State: (each) => each.state, Family: (each) => each.family,
      RMSE: (each) => error(each.rmse), Made: (each) => time(each.created), "Last step": (each) => `${each.step} by ${each.by}`,
    }, "No model yet. Enter lab samples, then retrain.")));
}

export function models() {
  const element = h(".stack");
  const targets = state.plant.lines.flatMap((line) => line.sensors.map((sensor) => ({ line: line.name, sensor: sensor.name })));
  if (!targets.length) return { element: card("Models", "This plant has no soft sensor.") };
  async function refresh() {
    const all = await get("models");
    redraw(element, all, () => targets.map((target) => sensorCard(target, all)));
  }
  return { element, refresh };
}
