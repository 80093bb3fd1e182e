"""The client hints, such as Sec-CH-UA-Mobile, that go with an emulated User-Agent."""

import re

from ...cdp.connection import Json

# Each row has a pattern that captures the version, the hint's name for the platform, and
# `navigator.platform`.
_PLATFORMS = (
    (r"Android ?([\d.]*)", "Android", "Linux armv81"),
    (r"Windows NT ([\d.]+)", "Windows", "Win32"),
    (r"Mac OS X ([\d_.]+)", "macOS", "MacIntel"),
    (r"CrOS \S+ ([\d.]+)", "Chrome OS", "Linux x86_64"),
    (r"Linux()", "Linux", "Linux x86_64"),
)


def matching(user_agent: str) -> Json:
    """Returns the further parameters of `Network.setUserAgentOverride` that fit a User-Agent.

    Only browsers that are based on Chromium send hints.
    """
    if apple := re.search(r"\((iPhone|iPad)", user_agent):
        return {"platform": apple[1]}
    systems = ((re.search(pattern, user_agent), *names) for pattern, *names in _PLATFORMS)
    system, name, platform = next((row for row in systems if row[0]), (None, "", ""))
    if not (chrome := re.search(r"Chrome/([\d.]+)", user_agent)):
        return {"platform": platform}
    edge = re.search(r"EdgA?/([\d.]+)", user_agent)
    brand, version = ("Microsoft Edge", edge[1]) if edge else ("Google Chrome", chrome[1])
    versions = {"Chromium": chrome[1], brand: version, "Not.A/Brand": "99.0.0.0"}
    model = re.search(r"Android[^;)]*; (?:\w\w-\w\w; )?([ -~]+?)(?: Build/[^)]*)?\) ", user_agent)
    metadata = {
        "brands": [
            {"brand": label, "version": at.partition(".")[0]} for label, at in versions.items()
        ],
        "fullVersionList": [{"brand": label, "version": at} for label, at in versions.items()],
        "platform": name,
        "platformVersion": system[1].replace("_", ".") if system else "",
        "architecture": "" if name == "Android" else "x86",
        "model": model[1] if model else "",
        "mobile": " Mobile" in user_agent,
    }
    return {"platform": platform, "userAgentMetadata": metadata}
