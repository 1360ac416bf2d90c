// A reading goes in; a prediction, an alarm and history come out.
import { AttributeIds, BrowseDirection, DataChangeFilter, DataChangeTrigger, StatusCodes } from "node-opcua";
import { check, eventually, expect, expectClose, expectEqual, QUIET_MS, sleep } from "../lib/check.mjs";
import { describe, quality, standard, statusName, timeOf, valueOf } from "../lib/client.mjs";
import { AlarmWatch } from "../lib/events.mjs";
import { stored } from "../lib/history.mjs";
import { NORMAL, OPEN_SERVER, RANGE, UNSEEN, WET } from "../lib/plant.mjs";

export const settings = { server: OPEN_SERVER };

const OUTPUTS = ["Aw", "Aw.Lower", "Aw.Upper"];
const PERCENT_UNIT_ID = 20529;

const expectQuality = (what, dataValue, wanted) =>
  expect(quality(dataValue.statusCode) === wanted, `${what} to be ${wanted}`, describe(dataValue));

/** The server may refuse the write. If it takes the reading, the prediction must be Bad. Then it must recover. */
async function expectNoGoodPrediction(ua, value, statusCode) {
  const before = await ua.predict(NORMAL);
  expectQuality("the prediction from a sound reading", before, "Good");
  const { at, status } = await ua.offer(value, { statusCode });
  if (status.startsWith("Bad")) {
    await sleep(QUIET_MS);
    const after = await ua.read(ua.id("Aw"));
    expect(timeOf(after) === timeOf(before) || quality(after.statusCode) === "Bad", "no prediction from a refused write", describe(after));
  } else {
    expectQuality(`the prediction from ${value}`, await ua.output(at), "Bad");
    for (const name of ["Aw.Lower", "Aw.Upper"]) await eventually(async () => expectQuality(name, await ua.read(ua.id(name)), "Bad"));
  }
  expectQuality("the prediction from the next sound reading", await ua.predict(NORMAL + 0.1), "Good");
}

export const checks = [
  check("the line and its signals can be browsed from Objects", async ({ connect }) => {
    const ua = await connect();
    const mine = (nodeId) => `${nodeId}.`.startsWith(`${ua.id()}.`);
    const enter = (nodeId) => !nodeId.startsWith("ns=0;") && (!/;s=Line\d/.test(nodeId) || (mine(nodeId) && nodeId.split(".").length < 3));
    const found = await ua.reachable(standard("ObjectsFolder"), { enter });
    const missing = ["", "Moisture", ...OUTPUTS].map((name) => ua.id(name)).filter((nodeId) => !found.has(nodeId));
    expect(!missing.length, "a hierarchical path to each", { missing });
  }),

  check("signals are Doubles with EURange and EngineeringUnits", async ({ connect }) => {
    const ua = await connect();
    const property = async (name, path) => ua.value(await ua.child(ua.id(name), path));
    for (const name of ["Moisture", "Aw"])
      expectEqual(`DataType of ${name}`, String(await ua.value(ua.id(name), AttributeIds.DataType)), standard("Double"));
    const range = await property("Moisture", "EURange");
    expectEqual("EURange of Moisture", [range?.low, range?.high], RANGE);
    const unit = await property("Moisture", "EngineeringUnits");
    expect(unit?.unitId === PERCENT_UNIT_ID || unit?.displayName?.text === "%", "Moisture in percent", [unit?.unitId, unit?.displayName?.text]);
    const awRange = await property("Aw", "EURange");
    expect(awRange?.low < awRange?.high, "an EURange on Aw", [awRange?.low, awRange?.high]);
    const awUnit = await property("Aw", "EngineeringUnits");
    expect(Number.isInteger(awUnit?.unitId), "an EUInformation on Aw", awUnit);
  }),

  check("outputs are BadWaitingForInitialData before the first reading", async ({ connect }) => {
    const ua = await connect();
    for (const name of OUTPUTS) expectEqual(name, statusName((await ua.read(ua.id(name))).statusCode), "BadWaitingForInitialData");
  }),

  check("a reading gives the result of `hygra predict` under the reading's SourceTimestamp", async ({ plant, connect }) => {
    const moistures = [6, 7.25, 8.5];
    const rows = await plant.predict(moistures);
    const ua = await connect();
    for (const [i, moisture] of moistures.entries()) {
      const at = await ua.feed(moisture);
      const outputs = await Promise.all(OUTPUTS.map((name) => ua.output(at, name)));
      outputs.forEach((output, k) => expectQuality(OUTPUTS[k], output, "Good"));
      const [aw, lower, upper] = outputs.map(valueOf);
      expectClose(`Aw, Lower and Upper at ${moisture} %`, [aw, lower, upper], [rows[i].prediction, rows[i].lower, rows[i].upper].map(Number), 1e-4);
      expect(lower < aw && aw < upper, "Lower < Aw < Upper", [lower, aw, upper]);
      expectClose(`Aw near the isotherm at ${moisture} %`, [aw], [[0.367, 0.479, 0.571][i]], 0.03);
    }
  }, { timeoutS: 40 }),

  check("a repeated value yields a prediction each time", async ({ connect }) => {
    const ua = await connect();
    const filter = new DataChangeFilter({ trigger: DataChangeTrigger.StatusValueTimestamp });
    const aw = await ua.monitor(await ua.subscribe(), ua.id("Aw"), { filter });
    for (let i = 0; i < 3; i++) {
      const at = await ua.feed(NORMAL);
      await eventually(() => expect(aw.seen.some((v) => timeOf(v) === at), `a notification for reading ${i + 1}`, aw.seen.map(describe)));
    }
  }),

  check("a write with no timestamp is stamped, and ServerTimestamp is set", async ({ connect }) => {
    const ua = await connect();
    const aw = await ua.monitor(await ua.subscribe(), ua.id("Aw"));
    const recent = (time) => Math.abs(time - Date.now()) < 10000;
    expectEqual("the write to be", await ua.write(ua.id("Moisture"), NORMAL), "Good");
    const reading = await eventually(async () => {
      const dataValue = await ua.read(ua.id("Moisture"));
      expect(valueOf(dataValue) === NORMAL && recent(timeOf(dataValue)), "the reading with the time of the write", describe(dataValue));
      return dataValue;
    });
    const prediction = await ua.output(timeOf(reading));
    await eventually(() => expect(aw.seen.some((v) => timeOf(v) === timeOf(reading)), "a notification of Aw", aw.seen.map(describe)));
    for (const [what, { serverTimestamp }] of Object.entries({ reading, prediction, notification: aw.seen.at(-1) }))
      expect(recent(serverTimestamp), `a recent ServerTimestamp on the ${what}`, serverTimestamp);
  }),

  check("a Bad reading never gives a Good prediction", async ({ connect }) => {
    await expectNoGoodPrediction(await connect(), NORMAL + 0.2, StatusCodes.BadSensorFailure);
  }),

  check("a reading that is out of range or NaN never gives a Good prediction", async ({ connect }) => {
    const ua = await connect();
    for (const value of [RANGE[1] + 5, RANGE[0] - 1, NaN, Infinity]) await expectNoGoodPrediction(ua, value);
  }),

  check("a reading that is outside the model's domain or Uncertain gives an Uncertain prediction", async ({ plant, connect }) => {
    expectEqual(`in_domain at ${NORMAL} and ${UNSEEN} %`, (await plant.predict([NORMAL, UNSEEN])).map((row) => row.in_domain), ["true", "false"]);
    const ua = await connect();
    expectQuality(`the prediction at ${NORMAL} %`, await ua.predict(NORMAL), "Good");
    const { at, status } = await ua.offer(NORMAL + 0.1, { statusCode: StatusCodes.UncertainSensorNotAccurate });
    if (status !== "BadWriteNotSupported") expectQuality("the prediction from an Uncertain reading", await ua.output(at), "Uncertain");
    expectQuality(`the prediction at ${UNSEEN} %`, await ua.predict(UNSEEN), "Uncertain");
  }, { timeoutS: 40 }),

  check("a stale input goes Bad, and so does the prediction, until the next reading", async ({ connect }) => {
    const ua = await connect();
    const fed = Date.now();
    expectQuality("a fresh prediction", await ua.predict(NORMAL), "Good");
    for (const name of ["Moisture", "Aw"]) {
      await eventually(async () => expectQuality(`stale ${name}`, await ua.read(ua.id(name)), "Bad"), 7000);
      expect(Date.now() - fed > 1800, `${name} to last for stale_after_s = 2`, `Bad after ${Date.now() - fed} ms`);
    }
    await sleep(100);
    expectQuality("the prediction from the next reading", await ua.predict(NORMAL + 0.1), "Good");
  }, { line: { staleAfterS: 2 } }),

  check("outputs cannot be written", async ({ connect }) => {
    const ua = await connect();
    const at = await ua.feed(NORMAL);
    for (const name of OUTPUTS) {
      const before = valueOf(await ua.output(at, name));
      const status = await ua.write(ua.id(name), 0.123);
      expect(status.startsWith("Bad"), `a write to ${name} to be refused`, status);
      expectEqual(`${name} to stay`, await ua.value(ua.id(name)), before);
      const level = await ua.value(ua.id(name), AttributeIds.AccessLevel);
      expect((level & 3) === 1, `AccessLevel of ${name} with CurrentRead and without CurrentWrite`, level);
    }
  }),

  check("the specification alarm reaches Server with its ConditionId, and clears", async ({ connect }) => {
    const ua = await connect();
    const alarm = await AlarmWatch.open(ua);
    await ua.predict(NORMAL);
    await sleep(QUIET_MS);
    expect(!alarm.events.some((event) => event.active), "no alarm within the specification", alarm.current);
    const event = await alarm.raise(WET);
    const types = await ua.reachable(event.type, { referenceType: "HasSubtype", direction: BrowseDirection.Inverse });
    expect(types.has(standard("ExclusiveLevelAlarmType")), "ExclusiveLevelAlarmType or a subtype", event.type);
    const complete = event.eventId && event.source && event.message && event.retain && event.enabled;
    expect(complete, "EventId, SourceNode, Message, Retain and EnabledState", event);
    expect(event.severity >= 1 && event.severity <= 1000, "a Severity from 1 to 1000", event.severity);
    expect(Math.abs(event.time - Date.now()) < 10000, "a recent Time", event.time);
    expect((await alarm.clear()).eventId !== event.eventId, "a new EventId on clearing", event.eventId);
  }),

  check("history holds every reading of a burst and its prediction", async ({ connect }) => {
    const ua = await connect();
    const moistures = Array.from({ length: 30 }, (_, i) => 6 + Math.floor(i / 2) / 8); // each value twice
    const stamps = [];
    for (const moisture of moistures) stamps.push(await ua.feed(moisture));
    const last = await ua.output(stamps.at(-1));
    expectClose("history of Moisture", (await stored(ua, "Moisture", stamps)).map(valueOf), moistures);
    const predictions = (await stored(ua, "Aw", stamps)).map(valueOf);
    expectClose("the last stored prediction", predictions.slice(-1), [valueOf(last)]);
    expect(predictions[0] < predictions.at(-1), "stored predictions that rise with moisture", predictions);
  }),

  check("history survives SIGTERM and a restart", async ({ plant, connect }) => {
    let ua = await connect();
    const moistures = [6.5, 7, 7.5];
    const predictions = [];
    for (const moisture of moistures) predictions.push(await ua.predict(moisture));
    await plant.restart("SIGTERM");
    ua = await connect();
    const stamps = predictions.map(timeOf);
    expectClose("history of Moisture", (await stored(ua, "Moisture", stamps)).map(valueOf), moistures);
    expectClose("history of Aw", (await stored(ua, "Aw", stamps)).map(valueOf), predictions.map(valueOf));
  }, { timeoutS: 120 }),
];
