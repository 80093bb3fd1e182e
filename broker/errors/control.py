"""The failures of inspecting, routing and capturing."""

from . import BrokerError


class NoSuchRequest(BrokerError):
    template = "request {id} is not held. See `session inspect network`."


class NoSuchDownload(BrokerError):
    template = "no finished download is named {name}. See `session inspect downloads`."


class NoSuchRoute(BrokerError):
    template = "no route has the pattern {pattern}. Nothing was done. See `session route list`."


class NoDeviceList(BrokerError):
    template = (
        "Playwright did not give its list of devices. Nothing was done. Check that "
        "`python -m playwright --version` works where the broker runs, or give --viewport and "
        "--user-agent instead."
    )


class CookieRefused(BrokerError):
    template = (
        "the browser refused the cookie {name}. Nothing was set. Check its characters and domain; "
        "SameSite=None and names that begin with __Secure- or __Host- need --secure."
    )


class CaptureFailed(BrokerError):
    template = (
        "the browser could not draw the page: {cause}. Nothing was saved. Try a smaller part."
    )


class Unreadable(BrokerError):
    template = "{name} cannot be read as text: {cause}. Save it, and open it with another program."


class AlreadyRecording(BrokerError):
    template = (
        "a recording of {name} has not been saved yet. Nothing was done. "
        "Save it with `session -s {name} record stop FILE`."
    )


class NoRecording(BrokerError):
    template = (
        "there is no recording of {name}. Nothing was saved. `session record start` begins one."
    )


class VideoFailed(BrokerError):
    template = "the video was not saved: {cause}. The recording is kept. {fix}"
