"""The serial source, against a pseudo-terminal and a TCP socket."""

import asyncio

import pytest

from hygra.sensors.serial import port
from hygra.sensors.serial.framing import Framer
from tests.sensors.rig import listening, until
from tests.support import free_port


@pytest.fixture
def silences(monkeypatch):
    """Grows each time that the adapter has found the port silent."""
    seen, silence = [], Framer.silence
    monkeypatch.setattr(Framer, "silence", lambda self: seen.append(1) or silence(self))
    return seen


@pytest.mark.parametrize("selectable", [True, False], ids=["event loop", "thread, as on Windows"])
async def test_a_gauge_is_read_through_faults_and_an_unplugging(
    tmp_path, cable, silences, monkeypatch, selectable
):
    monkeypatch.setattr(port, "SELECTABLE", selectable)
    async with listening(tmp_path, Moisture=f'type = "serial", port = "{cable.path}"') as heard:
        await until(lambda: silences)
        cable.send(b"7.25\r\n\xff\x00\r\nERR 12\r\n 7.5 %\r\n1")
        await until(lambda: len(heard.batches) == 5)
        assert heard.values() == [7.25, "BadDecodingError", "BadDeviceFailure", 7.5, "BadDecodingError"]
        assert heard.of("Moisture")[-1].reason == "Only part of a line arrived"
        cable.send(b"2.5\r\n8\r\n")
        await heard.shows(Moisture=8)
        cable.unplug()
        await heard.shows(Moisture="BadNotConnected")
        silences.clear()
        cable.plug()
        await until(lambda: silences)
        cable.send(b"9\n")
        await heard.shows(Moisture=9)
    assert heard.good() == [7.25, 7.5, 8, 9]


async def test_a_device_server_is_joined_mid_line_and_dropped_mid_line(tmp_path):
    scripts, number = [b".25\r\n7.5\r\n1", b"2.5\r\n8.5\r\n"], free_port()

    def serve(_, writer):
        writer.write(scripts.pop(0) if scripts else b"")
        writer.close()

    source = f'type = "serial", port = "socket://127.0.0.1:{number}", quiet_s = 20'
    async with (
        await asyncio.start_server(serve, "127.0.0.1", number),
        listening(tmp_path, Moisture=source) as heard,
    ):
        await until(lambda: 8.5 in heard.values())
    assert heard.values()[:3] == [7.5, "BadNotConnected", 8.5]


async def test_all_that_a_line_carries_arrives_together(tmp_path, cable, silences):
    link = f'type = "serial", port = "{cable.path}"'
    places = {"Product": 1, "Lot": 2, "Running": 3, "Moisture": 4, "Spectrum": 5, "Aw": 8}
    sources = {name: f"{link}, field = {place}" for name, place in places.items()}
    sources["Lot"] += ', separator = ";", decimal = ","'
    async with listening(tmp_path, **sources) as heard:
        await until(lambda: silences)
        cable.send(b"Adult Dog;007;1;7,25;1;2;3,5;\nAdult Dog;007;1;7,5;1;2;3,5;0,61\n")
        await heard.shows(Product="Adult Dog", Lot="007", Running=True, Spectrum=[1, 2, 3.5], Aw=0.61)
    assert [len(batch) for batch in heard.batches] == [5, 6]
    assert [len({reading.time for reading in batch}) for batch in heard.batches] == [1, 1]


async def test_a_polled_instrument_echoes_falls_silent_and_holds_its_lab_result(tmp_path, cable):
    reply = [b"M=7.5\r\nAW=0.60\r\n"]
    cable.on_data(lambda request: cable.send(request + reply[0]))
    link = f'type = "serial", port = "{cable.path}", request = "Q\\r\\n", period_s = 0.01, timeout_s = 0.3'
    sources = {"Moisture": f"{link}, pattern = '^M=(.*)'", "Aw": f"{link}, pattern = '^AW=(.*)'"}
    async with listening(tmp_path, **sources) as heard:
        await heard.shows(Moisture=7.5)
        reply[0] = b"M=7.5\r\nAW=0.62\r\n"
        await heard.shows(Aw=0.62)
        reply[0] = b""
        await heard.shows(Moisture="BadTimeout")
        reply[0] = b"M=8\r\nAW=0.62\r\n"
        await heard.shows(Moisture=8)
        await heard.more()
    assert heard.values("Aw") == [0.62]
    assert set(heard.values()) == {7.5, "BadTimeout", 8}
