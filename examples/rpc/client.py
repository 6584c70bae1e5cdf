"""A whole client of `hutch rpc`, with one host function."""
import json
import os
import subprocess

FUNCTIONS = {"math.double": lambda n: n * 2}

command = [os.environ.get("HUTCH_BIN", "hutch"), "rpc"]
with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as hutch:

    def send(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=hutch.stdin, flush=True)

    names = [{"name": name} for name in FUNCTIONS]
    send(id=1, method="run", params={"code": "return await math.double(21)", "functions": names})
    for message in map(json.loads, hutch.stdout):
        if "method" not in message:
            print(message.get("result") or message["error"])
            break
        if message["method"] == "call":
            call = message["params"]
            try:
                send(id=message["id"], result={"value": FUNCTIONS[call["fn"]](call.get("input"))})
            except Exception as error:
                send(id=message["id"], error={"code": -32000, "message": str(error)})
