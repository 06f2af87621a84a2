"""Start the installed server, and fetch a page of its console."""

import json
import os
import subprocess
import sys
import urllib.request

TOKEN = os.urandom(16).hex()
command = [sys.executable, "-m", "kontextual", "serve", "--port", "0", "--json"]
environment = os.environ | {"KONTEXTUAL_TOKEN": TOKEN}
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
opener.addheaders = [("Authorization", f"Bearer {TOKEN}")]

with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as server:
    try:
        url = json.loads(server.stdout.readline())["url"]
        page = opener.open(url).read().decode()
    finally:
        server.terminate()
assert 'aria-current="page"' in page, page
print("The console is served.")
