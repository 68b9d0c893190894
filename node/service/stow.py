"""DICOMweb STOW-RS from listed senders."""

from fastapi import APIRouter

from node.service.parts import Parts


def router(parts: Parts) -> APIRouter:
    return APIRouter()
