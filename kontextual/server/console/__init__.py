"""The pages for people. They are rendered here, and load nothing from anywhere else."""

from fastapi import APIRouter, Depends

from kontextual.server.console import asking, documents, files, operations, signing, upkeep
from kontextual.server.console.signing import refusal
from kontextual.server.site import administrator

__all__ = ["refusal", "router"]

router = APIRouter(include_in_schema=False)
for pages in (signing, asking, files, documents):
    router.include_router(pages.router)
for pages in (operations, upkeep):
    router.include_router(pages.router, dependencies=[Depends(administrator)])
