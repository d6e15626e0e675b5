import html
import re

from agmodel.ui.glossary import GLOSSARY, explained


def test_the_first_use_of_a_term_is_explained_and_text_stays_text():
    text = "Oracle baseline <img>: 3 seeds, one seed, ahead of the oracle."
    markup = explained(text)
    assert re.findall(r">(\w+)</dfn>", markup) == ["Oracle", "baseline", "seeds"]
    assert html.escape(GLOSSARY["oracle"]) in markup
    assert html.unescape(re.sub("<.*?>", "", markup)) == text
