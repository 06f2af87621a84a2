"""Files and folders of this machine. It never writes to them."""

import sys

from kontextual import ConnectorInfo, hookimpl

if sys.platform == "win32":
    from kontextual_plugins.connectors.windows_files import Files
else:
    from kontextual_plugins.connectors.posix_files import Files


class LocalFiles(Files):
    info = ConnectorInfo(
        name="local",
        version="1",
        schemes=("file",),
        capabilities=("selects", "events", "permissions", "mounts"),
    )


@hookimpl
def kontextual_connectors() -> list[LocalFiles]:
    return [LocalFiles()]
