"""A small FHIR endpoint, in memory: search by identifier, read, create and update."""

import re
import uuid
from typing import Annotated, Any
from urllib.parse import parse_qs

from fastapi import Body, FastAPI, Header
from fastapi.responses import JSONResponse

from node.results.fhir.terminology import Json


class Ehr:
    def __init__(self) -> None:
        self.resources: dict[str, Json] = {}
        self.app = FastAPI(openapi_url=None)
        self.app.get("/fhir/{resource_type}")(self._search)
        self.app.get("/fhir/{resource_type}/{resource_id}")(self._read)
        self.app.post("/fhir/{resource_type}")(self._create)
        self.app.put("/fhir/{resource_type}/{resource_id}")(self._update)

    def add(self, resource: Json, version: int = 1) -> Json:
        stored: Json = {"id": str(uuid.uuid4())} | resource | {"meta": {"versionId": str(version)}}
        self.resources[stored["id"]] = stored
        return stored

    def find(self, resource_type: str, identifier: str | None = None) -> list[Json]:
        wanted = identifier and re.sub(r"\\(.)", r"\1", identifier)
        return [
            resource
            for resource in list(self.resources.values())
            if resource["resourceType"] == resource_type
            and (
                not wanted
                or wanted in (f"{each['system']}|{each['value']}" for each in resource["identifier"])
            )
        ]

    async def _search(self, resource_type: str, identifier: str | None = None) -> Any:
        entries = [{"resource": resource} for resource in self.find(resource_type, identifier)]
        return {"resourceType": "Bundle", "type": "searchset", "total": len(entries), "entry": entries}

    async def _read(self, resource_id: str) -> JSONResponse:
        found = self.resources.get(resource_id)
        return JSONResponse(found) if found else JSONResponse({"resourceType": "OperationOutcome"}, 404)

    async def _create(
        self,
        resource_type: str,
        resource: Annotated[Json, Body()],
        if_none_exist: Annotated[str, Header()] = "",
    ) -> JSONResponse:
        if if_none_exist and (found := self.find(resource_type, parse_qs(if_none_exist)["identifier"][0])):
            return JSONResponse(found[0])
        return JSONResponse(self.add(resource), 201)

    async def _update(
        self, resource_id: str, resource: Annotated[Json, Body()], if_match: Annotated[str, Header()]
    ) -> JSONResponse:
        version = self.resources[resource_id]["meta"]["versionId"]
        if if_match != f'W/"{version}"':
            return JSONResponse(
                {"resourceType": "OperationOutcome", "issue": [{"severity": "error", "code": "conflict"}]},
                412,
            )
        return JSONResponse(self.add(resource, int(version) + 1))
