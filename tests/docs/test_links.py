import re
from itertools import pairwise
from urllib.parse import urlsplit

import pytest
from docs.manual import PAGES, README, page_name, spans, tokens


def links(page):
    """The file and the anchor of each link that stays in the repository."""
    targets = [urlsplit(span.attrGet("href") or span.attrGet("src")) for span in spans(page, "link_open", "image")]
    return [((page.parent / to.path).resolve() if to.path else page, to.fragment) for to in targets if not to.scheme]


def anchors(page):
    """As GitHub makes them from the headings."""
    titles = [text.content for opening, text in pairwise(tokens(page)) if opening.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_resolve(page):
    assert [
        (to, anchor) for to, anchor in links(page) if not to.exists() or (anchor and anchor not in anchors(to))
    ] == []


def test_the_readme_leads_to_every_page():
    assert {page.resolve() for page in PAGES[1:]} - {to for to, _ in links(README)} == set()
