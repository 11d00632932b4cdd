import pytest

from tests.manual.pages import PAGES, ROOT, anchors, links


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md", "benchmarks/results/README.md"])
def test_every_link_leads_somewhere(page):
    for link in links(page):
        if not link.startswith("https://"):
            name, _, anchor = link.partition("#")
            target = (ROOT / page).parent / name if name else ROOT / page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


def test_the_manual_lists_every_page():
    listed = {f"docs/{each}" for each in links("docs/README.md")}
    assert set(PAGES) - listed == {"README.md", "docs/README.md"}
