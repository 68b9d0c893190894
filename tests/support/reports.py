"""Read results back, as a PACS or an EHR would."""

from dicom_io.codes import PRIVATE_SCHEME


def content_items(dataset):
    for each in dataset.get("ContentSequence", []):
        yield each
        yield from content_items(each)


def report_values(report):
    """Sorted (measure, region, value, unit)."""
    values = []
    for number in content_items(report):
        name = number.get("ConceptNameCodeSequence")
        if number.ValueType == "NUM" and name[0].CodingSchemeDesignator == PRIVATE_SCHEME:
            (region,) = (
                each.ConceptCodeSequence[0].CodeValue
                for each in content_items(number)
                if each.ValueType == "CODE"
                and each.ConceptCodeSequence[0].CodingSchemeDesignator == PRIVATE_SCHEME
                if not each.ConceptCodeSequence[0].CodeValue.startswith("triadan")
            )
            measured = number.MeasuredValueSequence[0]
            unit = measured.MeasurementUnitsCodeSequence[0].CodeValue
            values.append((name[0].CodeValue, region, float(measured.NumericValue), unit))
    return sorted(values)


def observation_values(resources):
    """The same, from FHIR."""
    return sorted(
        (
            each["code"]["coding"][0]["code"],
            each["component"][0]["valueCodeableConcept"]["coding"][0]["code"],
            each["valueQuantity"]["value"],
            each["valueQuantity"]["code"],
        )
        for each in resources
        if each["resourceType"] == "Observation" and "valueQuantity" in each
    )


def resources_in(bundle):
    return [entry["resource"] for entry in bundle.get("entry", [])]
