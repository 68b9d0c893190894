"""The stages that run the networks: from a prepared region to its survey."""

from pipelines.periodontal.measure.survey import Survey, survey_lines
from pipelines.periodontal.prepare.calibration import Calibration
from pipelines.periodontal.prepare.region import Region
from pipelines.periodontal.segment.lines import trace_lines
from pipelines.periodontal.segment.network import Networks
from pipelines.periodontal.segment.projection import project, trace_gumline
from pipelines.periodontal.segment.slices import segment


def survey_region(region: Region, networks: Networks, calibration: Calibration) -> Survey:
    projection = project(region)
    segmentation = segment(region, networks.slices)
    lines = trace_lines(region, segmentation, trace_gumline(projection, networks.projection))
    return survey_lines(region, projection, segmentation, lines, calibration)
