"""A `docker` that records its calls and runs the real review on this machine."""

import sys

_PROGRAM = f"""#!{sys.executable}
import json, os, pathlib, sys
words = sys.argv[1:]
values = lambda flag: [word.partition("=")[2] for word in words if word.startswith(flag + "=")]
mounts = {{volume.split(":")[1]: volume.split(":")[0] for volume in values("--volume")}}
seen = [*values("--file"), *(path for top in mounts.values() for path in pathlib.Path(top).glob("[A-Z]*"))]
seen += [mounts["/job"] + "/repo/.git/config"] if "/job" in mounts else []
files = {{os.path.basename(path): open(path).read() for path in seen}}
with open(os.environ["CALLS"], "a") as calls:
    print(json.dumps({{"words": words, "files": files}}), file=calls)
if words[0] in os.environ["FAILS"].split():
    sys.exit("it went wrong")
if words[:2] == ["image", "inspect"]:
    print("sha256:" + "a" * 64)
if "--entrypoint=rerunner" in words:
    outside = {{"/job/repo": mounts["/job"] + "/repo", **mounts}}
    review = [outside.get(word, word) for word in words[words.index("--entrypoint=rerunner") + 2 :]]
    env = {{name: os.environ[name] for name in ("PATH", "HOME", *values("--env")) if "=" not in name}}
    review += [] if "--untrusted" in review else ["--isolation=process"]
    os.execve(sys.executable, [sys.executable, "-m", "rerunner", *review], env)
"""


def put_docker(folder, fails=""):
    """Returns the variables that it needs. It fails for the verbs in `fails`."""
    (folder / "docker").write_text(_PROGRAM)
    (folder / "docker").chmod(0o755)
    return {"CALLS": str(folder / "calls"), "FAILS": fails}
