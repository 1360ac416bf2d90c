"""Line formats: examples, properties and fuzzing. The presets' lines follow their makers' manuals."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hygra.sensors import build_adapters
from hygra.sensors.serial import framing
from hygra.sensors.serial.framing import ENDLESS, MAX_LINE, Framer
from tests.sensors.rig import plant_with, shown

ROTRONIC = (
    b"{F00rdd 001; 41.18;%rh;000;-; 21.83;\xb0C;000;=;nc;---.- ;\xb0C;000; ;001;V2.0-2;0061114634;"
    b"HC2         ;000;4"
)
BAD, ERROR = "BadDecodingError", "BadDeviceFailure"


def signed(old, new):
    body = ROTRONIC[:-1].replace(old, new)
    return body + bytes([sum(body) % 64 + 32])


FORMATS = {
    "plain": "",
    "comma": ', decimal = ","',
    "unit": ', unit = "g"',
    "field": ", field = 2, fields = 3",
    "pattern": r", pattern = 'M=.?(\d\.\d+)', errors = '^OL', ignore = '^#'",
    "rotronic": ', preset = "rotronic", label = "humidity"',
    "sartorius": ', preset = "sartorius", label = "Moist", unit = "%M"',
    "balance": ', preset = "sartorius", label = "", unit = "g"',
    "mt-sics": ', preset = "mt-sics", unit = "g"',
    "vaisala": """, preset = "vaisala", label = "T", unit = "'C" """,
}
LINES = {
    "plain": {b"7.25": 7.25, b"-  1.5 %": -1.5, b"\x02+007.5": 7.5, b"E04": ERROR, b"ERROR 3": ERROR}
    | dict.fromkeys([b"7,25", b"7.", b"7.17.25", b"7 25", b"nan", b"1_0", b"7.2\x005", "٧".encode()], BAD),
    "comma": {b"7,25": 7.25, b"7.250": BAD},
    "unit": {b"7.25 g": 7.25, b"7.25": BAD, b"7.25 kg": BAD},
    "field": {
        b"a, 7.5 ,c": 7.5,
        b"a\t7.5\tc": 7.5,
        b"a  7.5 c": 7.5,
        b"a,7": BAD,
        b"a,,c": BAD,
        b"a,7,5,c": BAD,
    },
    "pattern": {
        b"M= 7.5": 7.5,
        b"M=-7.5": BAD,
        b"M=17.5": BAD,
        b"OL M= 9.9": ERROR,
        b"# M= 1.0": None,
        b"x": BAD,
    },
    "rotronic": {
        ROTRONIC: 41.18,
        signed(b" 41.18", b"---.--"): "BadSensorFailure",
        signed(b" ;000;", b" ;064;"): "BadOutOfService",
        signed(b" ;000;", b" ;032;"): "BadSensorFailure",
        b"{F99RDD}": None,
    },
    "sartorius": {
        b"Moist +       22 %M ": 22,
        b"Moist +       22    ": "BadNoData",
        b"Moist +       78 %S ": "BadConfigurationError",
        b"10:23 +    0.23 %M/S": None,
        b"N     +    67.87 g  ": None,
        b"Stat     ERR 101    ": ERROR,
        b"Stat        H       ": "BadOutOfRange",
    },
    "balance": {b"+   1255.7 g  ": 1255.7, b"-  123.5[6]g  ": -123.56, b"+   125.7 g  ": None},
    "mt-sics": {
        b"S S     100.00 g": 100,
        b"S D     100.00 g": "BadNoData",
        b"S S  Error 10b": ERROR,
        b"S +": "BadOutOfRange",
        b"ES": ERROR,
    },
    "vaisala": {
        b"RH= 98.4 %RH T= 31.1 'C": 31.1,
        b">RH= 16.03%RH T=-1.5'C ": -1.5,
        b"RH= 98.4 %RH T= 88.0 'F": "BadConfigurationError",
        b"RH= 98.4 %RH T= ***.* 'C": "BadSensorFailure",
        b"RH= 98.4 %RH T= 31.1 'C H": BAD,
    },
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    formats = {
        name: build_adapters(plant_with(folder, Moisture='type = "serial", port = "COM3"' + keys))[0].format
        for name, keys in FORMATS.items()
    }
    return lambda name, line: next((shown(f.reading(raw, 1)) for f, raw in formats[name].read(line)), None)


def is_good(value):
    return isinstance(value, float)


@pytest.mark.parametrize("name", LINES)
def test_lines_give_their_values_or_faults(read, name):
    assert {line: read(name, line) for line in LINES[name]} == LINES[name]


@pytest.mark.parametrize("name", ["unit", "rotronic", "sartorius", "balance", "mt-sics", "vaisala"])
def test_no_line_that_lost_its_end_is_good(read, name):
    line = next(iter(LINES[name]))
    assert not any(is_good(read(name, line[:end])) for end in range(len(line)))


@pytest.mark.parametrize("name", ["rotronic", "sartorius", "balance"])
def test_no_line_of_fixed_width_or_with_a_checksum_is_misread_after_losing_a_byte(read, name):
    line = next(iter(LINES[name]))
    assert not any(is_good(read(name, line[:at] + line[at + 1 :])) for at in range(len(line)))


def test_no_flipped_bit_changes_a_rotronic_value(read):
    """The checksum is blind to a byte's top two bits, but a number with one of them flipped is no number."""
    for at in range(len(ROTRONIC)):
        for bit in range(8):
            value = read("rotronic", ROTRONIC[:at] + bytes([ROTRONIC[at] ^ 1 << bit]) + ROTRONIC[at + 1 :])
            assert not is_good(value) or (bit >= 6 and value == 41.18)


@settings(max_examples=400)
@given(st.sampled_from(list(LINES)), st.data())
def test_fuzzed_lines_raise_nothing_and_control_bytes_are_never_good(read, name, data):
    line = data.draw(st.sampled_from(list(LINES[name])))
    at, cut = data.draw(st.integers(0, len(line))), data.draw(st.integers(0, 30))
    noise = data.draw(st.binary(max_size=8) | st.text("0123456789.,;-+e =[]²", max_size=8).map(str.encode))
    value = read(name, line[:at] + noise + line[at + cut :])
    assert value is None or is_good(value) or value.startswith("Bad")
    assert not is_good(read(name, line[:at] + b"\0" + noise + line[at:]))


@pytest.mark.parametrize("name", LINES)
@pytest.mark.parametrize("filler", [b"1", b" ", b"a", b"a=1 ", b"*"])
def test_the_longest_line_does_not_hang_a_parser(read, name, filler):
    assert not is_good(read(name, filler * (MAX_LINE // len(filler) - 1) + b"x"))


def framed(terminator, stream, cuts, quiet=True):
    framer = Framer(terminator)
    if quiet:
        framer.silence()
    edges = sorted({0, len(stream), *(cut for cut in cuts if cut < len(stream))})
    return [line for start, end in pairwise(edges) for line in framer.feed(stream[start:end])]


CUTS = st.lists(st.integers(0, 80))
NUMBERS = st.lists(st.integers(0, 99999).map(lambda n: b"%.2f" % (n / 100)), min_size=2, max_size=8)


@settings(max_examples=300)
@given(st.sampled_from([None, b"\r\n", b"\x03"]), st.text("17.\r\n\x03", max_size=80), CUTS, st.booleans())
def test_lines_are_the_same_however_bytes_are_split(terminator, text, cuts, quiet):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(framing, "MAX_LINE", 6)
        whole = framed(terminator, text.encode() + (terminator or b"\n"), [], quiet)
        assert framed(terminator, text.encode() + (terminator or b"\n"), cuts, quiet) == whole


@given(NUMBERS, st.integers(0, 80), CUTS)
def test_joining_anywhere_gives_only_whole_lines(lines, joined, cuts):
    found = framed(None, b"".join(line + b"\r\n" for line in lines)[joined:], cuts, quiet=False)
    assert found == lines[len(lines) - len(found) :]


@given(NUMBERS, st.integers(1, 3), st.booleans())
def test_a_line_cut_by_silence_is_never_a_value(lines, kept, resumes):
    framer = Framer(None)
    framer.silence()
    rest = [lines[0][kept:], *lines[1:]] if resumes else lines[1:]
    found = framer.feed(lines[0][:kept]) + framer.silence() + framer.feed(b"\n".join([*rest, b""]))
    assert found == [framing.HALF_LINE, *rest[1:]]


def test_an_endless_line_is_not_kept():
    framer = Framer(None)
    framer.silence()
    assert [line for _ in range(20) for line in framer.feed(b"1" * 100_000)] == [ENDLESS]
    assert len(framer._pending) <= MAX_LINE
    assert framer.feed(b"1\n2\n") == [b"2"]
