// Runs the indexing line through node-opcua, by logic that was written from the I/O list alone.
const { AttributeIds, ClientMonitoredItemGroup, DataType, OPCUAClient, TimestampsToReturn } = require("node-opcua-client");

const STATIONS = ["st1", "st2", "st3"];
const BELTS = ["infeed/belt", "bend", "outfeed/belt", ...STATIONS.map((station) => `${station}/belt`)];
const INPUTS = [
  "plc.synced",
  "feeder.done",
  ...BELTS.map((belt) => `${belt}.done`),
  ...STATIONS.flatMap((station) => ["present", "press/down", "press/up"].map((name) => `${station}/${name}`)),
];
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const inputs = {};
let session;
let sync = false;

async function until(holds) {
  while (!holds()) await sleep(2);
}

async function write(values) {
  const items = Object.entries(values).map(([name, value]) => ({
    nodeId: `ns=2;s=${name}`,
    attributeId: AttributeIds.Value,
    value: { value: { dataType: typeof value === "boolean" ? DataType.Boolean : DataType.Float, value } },
  }));
  for (const status of await session.write(items)) if (!status.isGood()) throw new Error(status.toString());
}

// Returns once the inputs show what these outputs have done.
async function command(values) {
  sync = !sync;
  await write({ ...values, "plc.sync": sync });
  await until(() => inputs["plc.synced"] === sync);
}

const each = (names, port, value) => Object.fromEntries(names.map((name) => [`${name}${port}`, value]));

async function stroke(stations, stop) {
  await command(each(stations, `/press.move_to.${stop}`, true));
  await write(each(stations, `/press.move_to.${stop}`, false));
  await until(() => stations.every((station) => inputs[`${station}/press/${stop}`]));
}

async function beat(feeds) {
  if (feeds) {
    await command({ "feeder.run": true });
    await until(() => inputs["feeder.done"]);
  }
  await command({ ...each(BELTS, ".advance", 1.0), "feeder.run": false });
  await write(each(BELTS, ".advance", 0.0));
  await until(() => BELTS.every((belt) => inputs[`${belt}.done`]));
  const loaded = STATIONS.filter((station) => inputs[`${station}/present`]);
  if (loaded.length) {
    await stroke(loaded, "down");
    await sleep(500);
    await stroke(loaded, "up");
  }
}

async function main(url) {
  const client = OPCUAClient.create({ connectionStrategy: { maxRetry: 0 } });
  await client.connect(url);
  session = await client.createSession();
  const subscription = await session.createSubscription2({ requestedPublishingInterval: 20, publishingEnabled: true });
  const items = INPUTS.map((name) => ({ nodeId: `ns=2;s=${name}`, attributeId: AttributeIds.Value }));
  const group = ClientMonitoredItemGroup.create(subscription, items, { samplingInterval: 0 }, TimestampsToReturn.Both);
  group.on("changed", (_, data, place) => (inputs[INPUTS[place]] = data.value.value));
  await until(() => INPUTS.every((name) => name in inputs));
  const heartbeat = setInterval(() => session.read({ nodeId: "ns=2;s=plc.time" }), 500);
  for (let count = 0; count < 10; count++) await beat(count < 6);
  clearInterval(heartbeat);
  await session.close();
  await client.disconnect();
}

main(process.argv[2]).catch((error) => {
  console.error(error);
  process.exit(1);
});
