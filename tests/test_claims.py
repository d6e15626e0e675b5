from agmodel.analysis import claims
from agmodel.analysis.claim_checks import Measured
from agmodel.runs.catalog import Catalog, Group, read_catalog
from tests.conftest import ROOT
from tests.test_pages import charts, visit, words


def test_verdicts_follow_the_runs():
    shipped = read_catalog().groups
    names = {"lookup-guided": "lookup-gumbel", "lookup-gumbel": "lookup-guided"}
    swapped = tuple(Group(names.get(g.name, g.name), g.runs, True) for g in shipped)
    tables = [
        claims.judge(Catalog(groups, ())).set_index("section").verdict
        for groups in (shipped, swapped, ())
    ]
    assert [table["6.2"] for table in tables] == ["holds", "does not hold", "not measured"]
    assert {"holds", "holds in part", "does not hold"} == set(tables[0])
    assert str(Measured("Score", [0.5, 1.0])) == "Score: 75% (2 runs, 50% to 100%)"


def test_every_section_of_the_paper_page():
    app = visit("paper")
    assert "Does not hold" in words(app)
    for section in app.segmented_control[0].options[1:]:
        app.segmented_control[0].set_value(section).run()
        assert not app.exception and not app.info and charts(app), section
        assert (ROOT / app.code[0].value.split()[2]).is_file()
