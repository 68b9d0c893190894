"""`gumline fetch`."""

from typing import TYPE_CHECKING, Annotated

import typer

from dicom_io.errors import InputError
from node.base.console import console
from node.cli.options import DEFAULT_SITE_FILE, Since, SiteFile, Until, open_store, read_config

if TYPE_CHECKING:
    from dicom_io.messages.query import Study
    from node.config.site_file import Config, DicomDestination


def fetch(
    site_file: SiteFile = DEFAULT_SITE_FILE,
    destination: Annotated[
        str | None, typer.Option("--from", metavar="NAME", help="The PACS, if there are several.")
    ] = None,
    patient: Annotated[str, typer.Option(metavar="ID", help="The patient's id, exactly.")] = "",
    accession: Annotated[str, typer.Option(metavar="NUMBER", help="The accession number, exactly.")] = "",
    study: Annotated[str, typer.Option(metavar="UID", help="The study's UID.")] = "",
    since: Since = None,
    until: Until = None,
    only_list: Annotated[bool, typer.Option("--list", help="Show the studies, and fetch nothing.")] = False,
    move: Annotated[
        bool | None, typer.Option("--move/--get", help="C-MOVE or C-GET. Default: C-GET where it is offered.")
    ] = None,
) -> None:
    """Pull earlier studies from a PACS. They are analysed, and their results sent, like any others."""
    from dicom_io.messages.query import Query
    from node.receive.query import find_studies

    config = read_config(site_file)
    pacs = _chosen_pacs(config, destination)
    days = (since.date() if since else None, until.date() if until else None)
    query = Query(_typed(patient), _typed(accession), _typed(study), *days)
    studies = find_studies(config.dicom.ae_title, pacs, query)
    console().print(f"Studies that match in {pacs.name}: {len(studies)}.")
    if only_list:
        for each in studies:
            console().print(_describe(each))
    elif studies and not _retrieve(config, pacs, studies, move):
        raise typer.Exit(1)


def _typed(value: str) -> str:
    if value and not value.strip():  # it would match everyone
        raise InputError("An id, a number or a UID cannot be blank.")
    return value.strip()


def _chosen_pacs(config: "Config", name: str | None) -> "DicomDestination":
    known = [each for each in config.destinations if each.kind == "dicom"]
    if not known:
        raise InputError('The site file has no destination with kind = "dicom" to fetch from.')
    if len(chosen := [each for each in known if name in (None, each.name)]) != 1:
        raise InputError(f"Give --from with one of: {', '.join(each.name for each in known)}.")
    return chosen[0]


def _retrieve(config: "Config", pacs: "DicomDestination", studies: list["Study"], move: bool | None) -> bool:
    """Whether all of them came whole."""
    from node.receive.retrieval import get_study, move_study, offers_get
    from node.store import audit

    store, is_whole = open_store(config), True
    move = not offers_get(config, pacs) if move is None else move
    for study in studies:
        with store.database.writing() as session:
            audit.add(session, audit.command_line_user(), "fetched", f"destination {pacs.name}", study.uid)
        outcome = move_study(config, pacs, study.uid) if move else get_study(store, pacs, study.uid)
        console().print(f"{_describe(study)} · fetched: {outcome.instances}")
        if outcome.problem:
            console(stderr=True).print(f"  {outcome.problem}", style="red")
            is_whole = False
    return is_whole


def _describe(study: "Study") -> str:
    patient = f"{study.patient.id} ({study.patient.issuer})" if study.patient.issuer else study.patient.id
    count = "" if study.instances is None else f"instances: {study.instances}"
    fields = (study.day, patient, study.patient_name, study.accession, study.description, count, study.uid)
    return "".join(filter(str.isprintable, " · ".join(filter(None, fields))))
