"""Random bytes are told from the text of any language."""

from random import Random

import pytest

from kontextual_plugins.reading.noise import without_noise, without_wide_noise

TEXTS = {
    "cp1251": "Пресс открывается в \x1cпонедельник\x1d.\x1e Приносите ящики.\x1f",
    "cp949": "압착기는월요일에문을엽니다壓搾機상자를가져오세요",
    "gb18030": "压榨机星期一开放㐀㐁㐂㐃㐄㐅请带上箱子𠀀𠀁𠀂",
    "utf-8": "\x01Cox\x02Gala\x03 \x1b[32mÄpfel\x1b[0m 🍎🍏🍐🍎🍏🍐 \uf0b7\uf0a7",
}


@pytest.mark.parametrize("encoding", TEXTS)
def test_text_is_no_noise(encoding):
    narrow, wide = (TEXTS[encoding].encode(name) * 20 for name in (encoding, "utf-16-le"))
    assert (without_noise(narrow), without_wide_noise(wide)) == (narrow, wide)


@pytest.mark.parametrize(
    "text",
    [
        "佢哋話㗎啦，𠮩嘢\ue01a喎，係㗎，唔好𨋢口等。",
        "나랏말\ue537미中國에달아文字와로서르\ue1a7디아니㐀할씨",
        "오늘도화이팅😀😀\ue056감사합니다",
    ],
)
def test_a_language_that_mixes_rare_ranges_is_no_noise(text):
    wide = text.encode("utf-16-le")
    assert without_wide_noise(wide) == wide


@pytest.mark.parametrize(
    ("cleaned", "encoding"), [(without_noise, "ascii"), (without_wide_noise, "utf-16-le")]
)
@pytest.mark.parametrize("seed", range(20))
def test_a_sector_of_noise_becomes_zeros_and_the_text_stays(cleaned, encoding, seed):
    text = "The press opens on Monday. ".encode(encoding)
    found = cleaned(text + Random(seed).randbytes(512) + text)
    assert found.startswith(text) and found.endswith(text)
    assert found[len(text) : -len(text)].count(0) > 400
