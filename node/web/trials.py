from fastapi import APIRouter

api, pages = APIRouter(), APIRouter()
