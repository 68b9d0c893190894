from node.checks import check_site
from tests.support.processes import free_port


def problems(clinic):
    return {each.subject: each.problem for each in check_site(clinic.site) if each.problem}


def test_a_sound_site_passes_and_is_sent_nothing(clinic):
    assert problems(clinic) == {}
    assert (clinic.in_pacs(), len(clinic.ehr.resources)) == ([], 1)


def test_each_failure_says_what_to_mend(clinic):
    clinic.change_destination("pacs", port=(port := free_port()))
    clinic.change_destination("ehr", url=f"{clinic.site.destinations[1].url}/wrong")
    clinic.site = clinic.site.model_copy(
        update={"sources": (), "data_dir": clinic.folder / "gumline.toml" / "data"}
    )
    found = problems(clinic)
    assert f"listens on 127.0.0.1:{port}" in found["Destination pacs"]
    assert "Check the url" in found["Destination ehr"]
    assert "[[sources]]" in found["Sources"]
    assert "data_dir" in found["Data folder"]
