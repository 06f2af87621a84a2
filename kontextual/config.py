"""`kontextual.toml`. Relative paths in it are taken from the folder that it lies in."""

import os
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from kontextual.model.errors import KontextualError
from kontextual.model.options import Count, Options, Seconds, parse_options

T = TypeVar("T")


class Running(Struct, frozen=True):
    """The keys of `[ingest]` that belong to the process rather than to the job."""

    workers: Count | None = None
    executor: str | None = None
    actor: str | None = None
    lease: Seconds = 30.0
    index: bool = False


class Watching(Struct, frozen=True, forbid_unknown_fields=True):
    settle: Annotated[float, Meta(ge=0, le=1e9)] = 1.0
    poll: bool = False
    rescan: Seconds | None = None


class FlowTable(Struct, frozen=True, forbid_unknown_fields=True):
    source: dict[str, Any]
    sink: dict[str, Any]


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    workspace: str | None = None
    plugins: list[str] = []
    disable: list[str] = []
    ingest: dict[str, Any] = {}
    watch: Watching = Watching()
    options: dict[str, dict[str, Any]] = {}
    flows: dict[str, FlowTable] = {}

    def job_options(self, given: dict[str, Any]) -> Options:
        """The options of `[ingest]`, under those that were `given`."""
        own = {k: v for k, v in self.ingest.items() if k not in Running.__struct_fields__}
        return parse_options(own | given)


def convert(values: dict[str, Any], shape: type[T], **given: object) -> T:
    """Settings from the config file, under those that were `given` and are not None."""
    try:
        return msgspec.convert(values | {k: v for k, v in given.items() if v is not None}, shape)
    except msgspec.ValidationError as error:
        raise KontextualError("config.invalid", f"Wrong option: {error}.") from error


def load(path: str | os.PathLike[str]) -> Config:
    import tomllib

    hint = None
    try:
        with open(path, encoding="utf-8-sig") as file:
            values = tomllib.loads(file.read())
        if misplaced := values.keys() & {*Options.__struct_fields__, *Running.__struct_fields__}:
            hint = f"Put `{min(misplaced)}` under [ingest]."
        if isinstance(ingest := values.get("ingest"), dict):  # As flags or as keywords.
            values["ingest"] = {key.replace("-", "_"): value for key, value in ingest.items()}
        config = msgspec.convert(values, Config)
        msgspec.convert(config.ingest, Running)
        config.job_options({})
    except KontextualError as error:
        raise KontextualError("config.invalid", f"{path}: {error}", error.diagnostic.hint) from None
    except (OSError, ValueError, msgspec.ValidationError) as error:
        cause = getattr(error, "strerror", None) or error
        cause = "it is not saved as UTF-8" if isinstance(error, UnicodeError) else cause
        raise KontextualError("config.invalid", f"{path} cannot be read: {cause}.", hint) from error
    folder = os.path.dirname(os.path.abspath(path))
    workspace = config.workspace
    if passwords := config.ingest.get("password_file"):
        config.ingest["password_file"] = _from(folder, passwords)
    return msgspec.structs.replace(
        config,
        workspace=workspace if not workspace or "://" in workspace else _from(folder, workspace),
        plugins=[_from(folder, name) if name.endswith(".py") else name for name in config.plugins],
        flows={
            name: FlowTable(anchored(flow.source, folder), anchored(flow.sink, folder))
            for name, flow in config.flows.items()
        },
    )


def anchored(settings: dict[str, Any], folder: str) -> dict[str, Any]:
    """A source's or sink's settings, with files named so that they are found from anywhere."""
    settings = dict(settings)
    path, url = settings.get("path"), settings.get("url")
    if isinstance(path, os.PathLike) or (isinstance(path, str) and "://" not in path):
        settings["path"] = _from(folder, os.fspath(path))
    if isinstance(url, str) and url.startswith("sqlite:///"):
        settings["url"] = "sqlite:///" + _from(folder, url.removeprefix("sqlite:///"))
    return settings


def _from(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, os.path.expanduser(path)))
