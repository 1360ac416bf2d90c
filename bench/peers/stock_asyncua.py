"""Baseline: the job written the obvious way on stock asyncua and scikit-learn.

Usage: python stock_asyncua.py PORT LINES SAMPLES.csv

It keeps history in memory and has no alarm state machine, so it does less than the product.
"""

import asyncio
import sys

import pandas as pd
from asyncua import Server, ua
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel


class Handler:
    def __init__(self, server, model, outputs):
        self.server, self.model, self.outputs = server, model, outputs

    async def datachange_notification(self, node, moisture, data):
        (aw,), (sd,) = self.model.predict([[moisture]], return_std=True)
        stamp = data.monitored_item.Value.SourceTimestamp
        values = (aw, aw - 1.96 * sd, aw + 1.96 * sd)
        for out, value in zip(self.outputs[node.nodeid], values, strict=True):
            update = ua.DataValue(ua.Variant(float(value), ua.VariantType.Double), SourceTimestamp=stamp)
            await self.server.write_attribute_value(out.nodeid, update)


async def main(port, lines, samples):
    table = pd.read_csv(samples)
    model = GaussianProcessRegressor(ConstantKernel() * RBF() + WhiteKernel(), normalize_y=True)
    model.fit(table[["Moisture"]].to_numpy(), table["aw"])
    server = Server()
    await server.init()
    server.set_endpoint(f"opc.tcp://127.0.0.1:{port}")
    server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
    ns = await server.register_namespace("urn:hygra:plant")
    inputs, outputs = [], {}
    for k in range(1, lines + 1):
        line = await server.nodes.objects.add_object(ua.NodeId(f"Line{k}", ns), f"Line{k}")
        moisture, *outs = [
            await line.add_variable(ua.NodeId(f"Line{k}.{name}", ns), name, 0.0)
            for name in ("Moisture", "Aw", "Aw.Lower", "Aw.Upper")
        ]
        await moisture.set_writable()
        inputs.append(moisture)
        outputs[moisture.nodeid] = outs
    async with server:
        for node in [*inputs, *(out for outs in outputs.values() for out in outs)]:
            await server.historize_node_data_change(node, period=None, count=1000)
        subscription = await server.create_subscription(0, Handler(server, model, outputs))
        await subscription.subscribe_data_change(inputs, queuesize=1000)
        print("ready", flush=True)
        await asyncio.Event().wait()


asyncio.run(main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]))
