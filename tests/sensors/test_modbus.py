"""Modbus, against pymodbus's servers, and against a scripted device for what they will not do."""

import asyncio
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymodbus import FramerType
from pymodbus.server import ModbusSerialServer
from pymodbus.simulator import DataType, SimData, SimDevice

from hygra.sensors import Feed
from hygra.sensors.modbus.registers import MAX_COUNT, ModbusPoint, blocks, decode, width
from tests.sensors.counterparts import modbus_server, sim_devices
from tests.sensors.rig import Cable, listening, until
from tests.support import free_port

QUICK = "period_s = 0.01, timeout_s = 0.5, late_s = 0.1"
TWELVE = {
    "ABCD": [0x4145, 0x70A4],
    "CDAB": [0x70A4, 0x4145],
    "BADC": [0x4541, 0xA470],
    "DCBA": [0xA470, 0x4541],
}


def feed(points=None, **keys):
    return Feed(
        "L", "X", "spectrum" if points else "number", ModbusPoint(**{"address": 0} | keys), "", points
    )


def word(link, address, more=""):
    return f'{link}, address = {address}, data_type = "int16"{more}'


@pytest.mark.parametrize("order", TWELVE)
def test_each_word_order(order):
    assert decode(feed(data_type="float32"), TWELVE[order], order) == pytest.approx(12.34)
    spectrum = decode(feed(2, data_type="float32"), [*TWELVE[order], 0, 0], order)
    assert spectrum == pytest.approx((12.34, 0))


@given(st.sampled_from([("int16", 2), ("int32", 4), ("int64", 8)]), st.sampled_from(list(TWELVE)), st.data())
def test_integers_survive_any_order(kind, order, data):
    raw = data.draw(st.binary(min_size=kind[1], max_size=kind[1]))
    pairs = [raw[at : at + 2] for at in range(0, len(raw), 2)][:: -1 if order in ("CDAB", "DCBA") else 1]
    words = [int.from_bytes(pair, "little" if order in ("BADC", "DCBA") else "big") for pair in pairs]
    assert decode(feed(data_type=kind[0]), words, order) == int.from_bytes(raw, signed=True)
    assert decode(feed(data_type="u" + kind[0]), words, order) == int.from_bytes(raw)


@given(st.lists(st.tuples(st.integers(0, 300), st.sampled_from([None, 2, 40, 100])), min_size=1))
def test_blocks_cover_their_signals_and_nothing_else(places):
    feeds = [feed(points, address=address, data_type="float32") for address, points in places]
    assert sum(len(block.feeds) for block in blocks(feeds)) == len(feeds)
    for block in blocks(feeds):
        used = {f.point.address + i for f in block.feeds for i in range(width(f))}
        assert used == set(range(block.start, block.end))
        assert len(used) <= MAX_COUNT or len(block.feeds) == 1


@pytest.mark.parametrize("framer", [FramerType.SOCKET, FramerType.RTU])
async def test_every_kind_of_signal_shares_a_connection_that_is_lost_and_returns(tmp_path, framer):
    port, connections = free_port(), []
    link = f'type = "modbus-tcp", host = "127.0.0.1", port = {port}, {QUICK}'
    if framer == FramerType.RTU:
        link = f'type = "modbus-rtu", port = "socket://127.0.0.1:{port}", {QUICK}'
    sources = {
        "Product": word(link, 0, ', names = { 3 = "Adult Dog" }'),
        "Lot": f'{link}, address = 1, data_type = "text", registers = 2',
        "Running": f"{link}, address = 3, bit = 2",
        "Moisture": word(link, 4, ", scale = 0.001, span = [0, 20]"),
        "Spectrum": word(link, 5, ", scale = 0.5"),
        "Aw": word(link, 8, ", scale = 0.5"),
        "Absent": word(link, 9),
        "Temperature": word(link, 0, ', device = 2, table = "input"'),
    }
    devices = {1: [3, 0x4137, 0x3700, 4, 12000, 2, 4, 6, 1], 2: [0xFFFB]}
    good = {"Product": "Adult Dog", "Lot": "A77", "Running": True, "Moisture": 10, "Spectrum": [1, 2, 3]}
    async with listening(tmp_path, **sources) as heard:
        await heard.shows(Moisture="BadNotConnected")
        async with modbus_server(port, devices, framer, trace_connect=connections.append) as server:
            await heard.shows(**good, Temperature=-5, Absent="BadConfigurationError")
            for current_ua, value in [
                (3500, "BadSensorFailure"),
                (3900, "UncertainEngineeringUnitsExceeded"),
            ]:
                await server.async_setValues(1, 16, 4, [current_ua])
                await heard.shows(Moisture=value)
            await server.async_setValues(1, 16, 8, [2])
            await heard.shows(Aw=1)
            assert connections == [True]
        await heard.shows(Moisture="BadNotConnected", Product="BadNotConnected")
        devices[1][8] = 2
        async with modbus_server(port, devices, framer):
            await heard.shows(**good)
            await heard.more(6)
    assert heard.values("Aw") == [1]


async def test_a_serial_bus_is_unplugged_and_returns(tmp_path, cable):
    far = Cable(tmp_path / "far")
    far.on_data(lambda data: cable.ends and cable.send(data))
    cable.on_data(far.send)
    bits = [SimData(0, values=[False, True] + [False] * 14, datatype=DataType.BITS)]
    words = [SimData(0, values=[0], datatype=DataType.REGISTERS)]
    server = ModbusSerialServer(
        [SimDevice(1, (bits, bits, words, words)), *sim_devices({2: [8]})],
        port=str(far.path),
        ignore_missing_devices=True,
    )
    await server.serve_forever(background=True)
    link = f'type = "modbus-rtu", port = "{cable.path}", {QUICK}'
    sources = {"Running": f'{link}, table = "coil", address = 1', "Moisture": word(link, 0, ", device = 2")}
    try:
        async with listening(tmp_path, **sources) as heard:
            await heard.shows(Moisture=8, Running=True)
            cable.unplug()
            await heard.shows(Moisture="BadNotConnected")
            cable.plug()
            cable.on_data(far.send)
            await heard.shows(Moisture=8, Running=True)
    finally:
        await server.shutdown()
        far.unplug()


def frame(body):
    crc = 0xFFFF
    for byte in body:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0xA001 * (crc & 1)
    return body + struct.pack("<H", crc)


def reply_to(request):
    """Each register holds its address, plus 100 times the device's number."""
    device, _, address = struct.unpack(">BBH", request[:4])
    return frame(struct.pack(">BBBH", device, 3, 2, 100 * device + address))


async def test_a_late_reply_is_not_taken_for_the_next(tmp_path, cable):
    requests, loop, free_at = [], asyncio.get_running_loop(), {1: 0, 2: 0}

    def answer(request):
        requests.append(request)
        device = request[0]
        free_at[device] = max(free_at[device], loop.time()) + (0.3 if len(requests) == 2 else 0.001)
        loop.call_at(free_at[device], lambda: cable.ends and cable.send(reply_to(request)))

    cable.on_data(answer)
    link = f'type = "modbus-rtu", port = "{cable.path}", period_s = 0.01, timeout_s = 0.2, late_s = 1'
    async with listening(
        tmp_path, A=word(link, 1), B=word(link, 5), C=word(link, 7, ", device = 2")
    ) as heard:
        await heard.shows(A=101, B=105, C=207)
    assert heard.values("B")[0] == "BadTimeout"
    assert [set(heard.good(name)) for name in "ABC"] == [{101}, {105}, {207}]
    assert len(heard.good("C")) > len(heard.good("A"))


async def test_no_cut_or_corrupted_frame_is_good_however_it_is_split(tmp_path, cable):
    wrong = frame(bytes([1, 3, 2, 0, 66]))
    script = [wrong[:end] for end in range(1, 7)]
    script += [
        wrong[:at] + bytes([wrong[at] ^ 1 << bit]) + wrong[at + 1 :] for at in range(7) for bit in range(8)
    ]
    script += [frame(bytes(body)) for body in ([2, 3, 2, 0, 66], [1, 4, 2, 0, 66], [1, 3, 4, 0, 66, 0, 66])]
    script.append(frame(bytes([1, 0x83, 4])))
    splits, loop = list(range(7)), asyncio.get_running_loop()

    def answer(request):
        at = splits.pop() if splits and not script else 7
        reply = script.pop(0) if script else reply_to(request)
        cable.send(reply[:at])
        loop.call_later(0.002, lambda: cable.ends and cable.send(reply[at:]))

    cable.on_data(answer)
    link = f'type = "modbus-rtu", port = "{cable.path}", period_s = 0.001, timeout_s = 0.02, late_s = 0'
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hygra.sensors.runner.LAST_RETRY_S", 0.001)
        patch.setattr("hygra.sensors.runner.FIRST_RETRY_S", 0.001)
        async with listening(tmp_path, Moisture=word(link, 1)) as heard:
            await until(lambda: not splits and len(heard.good()) >= 8)
    assert set(heard.good()) == {101}
    assert "BadInternalError" not in heard.values()


async def test_an_echoing_adapter_and_a_failing_device(tmp_path, cable):
    failing = []
    cable.on_data(lambda asked: cable.send(asked + (frame(b"\x01\x83\x04") if failing else reply_to(asked))))
    link = f'type = "modbus-rtu", port = "{cable.path}", echo = true, {QUICK}'
    async with listening(tmp_path, Moisture=word(link, 1)) as heard:
        await heard.shows(Moisture=101)
        failing.append(True)
        await heard.shows(Moisture="BadDeviceFailure")
    assert heard.of("Moisture")[-1].reason == "The device reports a failure (Modbus exception 4)"
