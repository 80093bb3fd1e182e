"""A connection of the oracle's own to a session's tab."""

import base64
import contextlib
import io
import itertools
import json

from PIL import Image
from websockets.sync.client import connect


class DevToolsError(Exception):
    pass


class DevTools:
    def __init__(self, socket):
        self._socket = socket
        self._ids = itertools.count(1)
        self._session = {}
        targets = self("Target.getTargets")["targetInfos"]
        tab = next(one["targetId"] for one in targets if one["type"] == "page")
        attached = self("Target.attachToTarget", targetId=tab, flatten=True)
        self._session = {"sessionId": attached["sessionId"]}
        self._frame = tab

    def __call__(self, method, **params):
        call = next(self._ids)
        message = {"id": call, "method": method, "params": params} | self._session
        self._socket.send(json.dumps(message))
        while (reply := json.loads(self._socket.recv(timeout=120))).get("id") != call:
            pass
        if problem := reply.get("error") or reply["result"].get("exceptionDetails"):
            raise DevToolsError(f"{method}: {problem}")
        return reply["result"]

    def call_on(self, node, function):
        """The value of a function whose `this` is the node with this backend id."""
        handle = self("DOM.resolveNode", backendNodeId=node)["object"]["objectId"]
        reply = self(
            "Runtime.callFunctionOn",
            objectId=handle,
            functionDeclaration=function,
            returnByValue=True,
            awaitPromise=True,
        )
        return reply["result"].get("value")

    def screenshot(self):
        shot = self("Page.captureScreenshot", optimizeForSpeed=True)["data"]
        return Image.open(io.BytesIO(base64.b64decode(shot))).convert("RGB")

    def closed_shadow_roots(self):
        """The backend ids of those in the top document."""
        nodes = [self("DOM.getDocument", depth=-1, pierce=True)["root"]]
        self("DOM.disable")
        for node in nodes:
            nodes += node.get("children", []) + node.get("shadowRoots", [])
        return [node["backendNodeId"] for node in nodes if node.get("shadowRootType") == "closed"]

    def frames(self):
        """The ids of the frames in the tab's own process, its main one first."""
        trees = [self("Page.getFrameTree")["frameTree"]]
        for tree in trees:
            trees += tree.get("childFrames", [])
        return [tree["frame"]["id"] for tree in trees]

    def evaluate(self, frame, world, expression, **options):
        context = self("Page.createIsolatedWorld", frameId=frame, worldName=world)
        options |= {"expression": expression, "contextId": context["executionContextId"]}
        return self("Runtime.evaluate", **options)["result"]

    def numbered_nodes(self, frame=None):
        """Backend node ids, by the numbers of a frame, or of the top document.

        This is the oracle's one look inside the product. `session eval` would tell the same, at
        ten round trips for each element.
        """
        frame = frame or self._frame
        pairs = self.evaluate(
            frame,
            "browserd" if frame == self._frame else f"browserd {frame}",
            "[...globalThis.browserdStore?.entries ?? []].map(([n, {ref}]) => [n, ref.deref()])",
            serializationOptions={"serialization": "deep"},
        )["deepSerializedValue"]["value"]
        return {
            number["value"]: node["value"]["backendNodeId"]
            for number, node in (pair["value"] for pair in pairs)
            if "value" in node
        }


@contextlib.contextmanager
def devtools(cdp_url):
    with connect(cdp_url.strip(), max_size=None, proxy=None) as socket:
        yield DevTools(socket)
