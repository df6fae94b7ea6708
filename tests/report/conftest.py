import base64
import re
from html import unescape
from xml.etree import ElementTree

import pytest

from tests.report.handmade import handmade


class Page:
    def __init__(self, path):
        self.path, self.html = path, path.read_text(encoding="utf-8")
        body = re.sub(r"<(style|script)>.*?</\1>", "", self.html, flags=re.S)
        self.text = " ".join(unescape(re.sub(r"<[^>]+>", " ", body)).split())

    @property
    def plots(self):
        """The labels in each plot. Parsing also shows that each is well formed."""
        images = map(base64.b64decode, re.findall(r'svg\+xml;base64,([^"]+)"', self.html))
        return [[each.text for each in ElementTree.fromstring(svg).findall(".//{*}text")] for svg in images]


@pytest.fixture
def report(tmp_path):
    def write(result, **options):
        result.report(tmp_path / "report.html", **options)
        return Page(tmp_path / "report.html")

    return write


@pytest.fixture(scope="session")
def biased():
    """item1 is much harder for the focal group, item2 a trace easier, and little is known about item3."""
    return handmade(
        people=4000, dif={0: 0.6, 1: -0.06}, impact=-0.5, sd=[0.03, 0.008, 0.3, *[0.01] * 5], simulate={"focal_sd": 1.3}
    )


@pytest.fixture(scope="session")
def fair_test():
    return handmade(items=6, sd=0.02)
