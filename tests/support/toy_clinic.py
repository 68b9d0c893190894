"""A clinic with a third pipeline, which takes photos. Run as a program, since the list is read at import."""

import json
import sys
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict

from pipelines.findings import Algorithm, Concept, Findings, Measure, Measurement, Panel, Skip
from pipelines.images import Photo
from pipelines.interface import Pipeline
from pipelines.registry import PIPELINES
from pipelines.sites import Quantity


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    least_level: int = 200


class Shade(Pipeline[Settings]):
    """How much of a photo is blue. Its own photos are those of a blue card."""

    name, title, takes, settings_type = "shade", "Shade card", Photo, Settings
    quantities = (Quantity("blue_points"),)

    def analyse(self, image, settings, context):
        if not (context.declared or tuple(image.rgb[0, 0]) == (0, 0, 255)):
            return Skip("This is no shade card.")
        percent = round(100 * float((image.rgb[..., 2] >= settings.least_level).mean()), 1)
        blue = Measurement(Measure("blue", "Blue share", "%"), Concept("card", "The card"), percent)
        return Findings(Algorithm("Shade", "1"), (blue,), {"blue": percent}, (Panel(image.rgb, "The card"),))

    def mouth_means(self, measured, teeth):
        return [{"cards": len(measured)}]


PIPELINES["shade"] = Shade()  # at the top, so that a spawned child has it too

PROFILE = """
[[profiles]]
name = "cards"
sender = "CARDS"
pipeline = "shade"
shade = {least_level = 0}
repeatability = {blue_points = 2}
"""


def main(folder):
    """Prints what became of a plaque photo, a card, and a plaque photo from the cards' camera."""
    from dataclasses import replace

    from dicom_io.instances.wrapping import wrap
    from node.config.site_file import load_config
    from node.demo.samples import SUBJECT
    from pipelines.teeth import Tooth
    from tests.support.clinic import Clinic, small_peers
    from tests.support.datasets import photo_dataset
    from tests.support.reports import observation_values, report_values
    from tests.support.review import open_web, read, reject, result_ids, save

    card = np.zeros((100, 200, 3), np.uint8)
    card[:, :50, 2] = 255
    with small_peers(folder) as (ehr, site_file):
        site_file.write_text(site_file.read_text() + PROFILE)
        clinic = Clinic(folder, ehr, load_config(site_file))
        clinic.receive(photo_dataset(1), wrap(Photo(card), replace(SUBJECT, tooth=Tooth("FDI", 11))))
        clinic.receive(photo_dataset(2), sender="CARDS")
        clinic.finish()
        with open_web(clinic) as web:
            client = web.client()
            seen = {
                "titles": [read(client, each)["row"]["title"] for each in result_ids(client)],
                "filtered": result_ids(client, pipeline="shade"),
                "sr": [value for each in clinic.in_pacs("SR") for value in report_values(each)],
                "fhir": observation_values(ehr.find("Observation")),
                "correction": save(client, 2, {"surface": "buccal"}).json(),
            }
            paths = ("/", "/results/2", "/visits/1", "/visits/1/history", "/api/export/values.csv")
            seen |= {path: client.get(path).raise_for_status().text for path in paths}
            seen["history"] = client.get("/api/visits/1/history").json()
            client.get("/api/results/2/files/preview.jpg").raise_for_status()
            if len(sys.argv) > 2:
                seen["page"] = sign_in_browser(web)
            else:
                save(client, 2, read(client, 2)["analysis"]["corrections"], sign=True).raise_for_status()
            reject(client, 3).raise_for_status()
            clinic.finish()
            shades = [each for each in ehr.find("Observation") if each["code"]["coding"][0]["code"] == "blue"]
            seen["statuses"] = sorted(each["status"] for each in shades)
    print(json.dumps(seen))


def sign_in_browser(web):
    from tests.support.browser import chromium, logged_in

    with chromium() as browser, logged_in(browser, web.url) as page:
        page.goto("/results/2")
        shown = {
            "headline": page.inner_text("#headline"),
            "width_px": page.evaluate("document.querySelector('img.stored').naturalWidth"),
            "remark": page.text_content("#remark"),
        }
        page.click("#sign")
        page.wait_for_url("**/results/3")
        return shown


if __name__ == "__main__":
    main(Path(sys.argv[1]))
