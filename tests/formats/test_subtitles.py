import pytest

from kontextual_plugins.extractors.subtitles import Subtitles
from tests.formats.support import extract

SAID = ["Anna: Pick the Cox first, bitte schön.", "12", "If a < b & <inaudible>"]
SRT = """1
00:00:01,000 --> 00:00:04,000
{\\an8}Anna: <i>Pick</i> the Cox first,
<font color="red">bitte schön.</font>

2
00:00:05,000 --> 00:00:06,000
12

3
00:00:07,000 --> 00:00:08,000 X1:40
If a < b & <inaudible>
"""
VTT = """WEBVTT
Kind: captions

STYLE
::cue { color: red }

NOTE not shown

first cue
00:01.000 --> 00:04.000 align:start
<v.loud Anna>Pick the Cox first,
<c.de>bitte schön.</c></v>

00:05.000 --> 00:06.000
12

00:07.000 --> 00:08.000
If a &lt; b &amp; &lt;inaudible&gt;
"""
ASS = r"""[Script Info]
Title: Picking

[Events]
Format: Layer, Start, End, Style, Name, Text
Dialogue: 0,0:00:01.00,0:00:04.00,Default,Anna,{\i1}Pick{\i0} the Cox first,\Nbitte schön.
Comment: 0,0:00:01.00,0:00:04.00,Default,,not shown
Dialogue: 0,0:00:05.00,0:00:06.00,Default,,{\p1}m 0 0 l 9 9{\p0}12
Dialogue: 0,0:00:07.00,0:00:08.00,Default,,If a < b & <inaudible>
"""


@pytest.mark.parametrize(
    "data",
    [
        *(SRT, VTT, ASS),
        SRT.replace("\n", "\r\n").encode("utf-16"),
        SRT.replace("\n\n", "\n"),
        SRT.replace("\n", "\n\n").replace("first,\n\n", "first, "),
        SRT.replace("\n\n", "\n \n").replace(",000 --> ", ".0-->"),
        "\n" + VTT,
    ],
    ids=["srt", "vtt", "ass", "windows", "no gaps", "double gaps", "typed", "late header"],
)
def test_what_is_said_without_times_and_tags(data):
    assert extract(Subtitles(), data).texts("paragraph") == SAID


def test_a_cue_is_located_with_its_times():
    blocks = extract(Subtitles(), SRT).document.blocks
    assert [block.locator.lines for block in blocks] == [(2, 4), (7, 8), (11, 12)]


def test_rolling_captions_are_not_repeated():
    cues = [" \nPick<00:00:01.500><c> the Cox</c>", "Pick the Cox\n ", "Pick the Cox\nfirst"]
    data = "WEBVTT\n\n" + "".join(f"00:01.000 --> 00:02.000\n{cue}\n\n" for cue in cues)
    assert extract(Subtitles(), data).texts("paragraph") == ["Pick the Cox", "first"]


def test_struck_words_do_not_read_as_if_they_stood():
    cue = "1\n00:00:01,000 --> 00:00:02,000\n<s>45</s>60 pounds\n"
    assert extract(Subtitles(), cue).document.text == "~~45~~60 pounds"
