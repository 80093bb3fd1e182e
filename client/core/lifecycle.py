"""Starts, finds, lists and ends sessions. `StartOptions` is the one table of start options."""

from typing import Annotated, Literal, TypedDict

from browserd.v1 import event_pb2
from browserd.v1 import session_pb2 as api
from browserd.v1.approval_pb2 import ListWritesRequest
from browserd.v1.approval_pb2_grpc import ApprovalServiceStub

from ..transport.connection import END_ALL_SECONDS, Broker, connect, local_environment
from ..transport.errors import Exit, Failure, NoBroker, Usage
from ..transport.home import Home
from ..transport.invocation import Invocation
from ..transport.projects import DEFAULT
from . import attaching, projects, start_files, supplying, values
from .misuse import Misuse
from .parameters import Flag
from .rendering import sys_lines

_MAX_START_ATTEMPTS = 3
_BROKER_EXITING_REASONS = ("NO_BROKER", "BROKER_STOPPING", "BROKER_LOST")
_SCRIPTS = {
    None: None,
    "any": api.SCRIPT_POLICY_ANY,
    "read-only": api.SCRIPT_POLICY_READ_ONLY,
    "none": api.SCRIPT_POLICY_NONE,
}
_DOWNLOADS = {
    None: None,
    "allow": api.DOWNLOAD_POLICY_ALLOW,
    "ask": api.DOWNLOAD_POLICY_ASK,
    "deny": api.DOWNLOAD_POLICY_DENY,
}
_WRITES = {
    None: None,
    "allow": api.WRITE_POLICY_ALLOW,
    "ask": api.WRITE_POLICY_ASK,
    "deny": api.WRITE_POLICY_DENY,
}


class StartOptions(TypedDict, total=False):
    """The options of `start`, which `start_request` reads. None is the same as left out."""

    url: Annotated[
        str | None, Flag("--url URL", "The page to open, or a local file such as ./page.html.")
    ]
    share_folder: Annotated[
        bool | None, Flag("--share-folder", "Let that file's scripts read the files of its folder.")
    ]
    find: values.Find
    headed: Annotated[bool | None, Flag("--headed", "Show the browser's window.")]
    viewport: Annotated[
        tuple[int, int] | None,
        Flag("--viewport WxH", "The size of the page. Default: 1280x720.", parse=values.size),
    ]
    profile: Annotated[
        str | None,
        Flag("--profile P", "Keep logins and site data under this name."),
    ]
    from_profile: Annotated[
        str | None,
        Flag("--from-profile P", "Begin with a copy of a profile's logins."),
    ]
    idle: Annotated[
        str | None,
        Flag(
            "--idle TIME",
            "Hibernate after this long without a command, such as 90s, 2h or never. Default: 30m.",
        ),
    ]
    expire: Annotated[
        str | None, Flag("--expire TIME", "End after this long in hibernation. Default: 30d.")
    ]
    allow_hosts: Annotated[
        list[str] | None,
        Flag(
            "--allow-host H",
            "Let pages reach only these, such as '*.example.com' or localhost:8000. Repeatable.",
        ),
    ]
    block_private_network: Annotated[
        bool | None,
        Flag("--block-private-network", "Keep pages from loopback and private addresses."),
    ]
    scripts: Annotated[
        Literal["any", "read-only", "none"] | None,
        Flag("--scripts", "What your own scripts may do. Default: any."),
    ]
    downloads: Annotated[
        Literal["allow", "ask", "deny"] | None,
        Flag(
            "--downloads",
            "With ask, files are held for `session downloads approve`. Default: allow.",
        ),
    ]
    writes: Annotated[
        Literal["allow", "ask", "deny"] | None,
        Flag(
            "--writes",
            "Whether pages may send POST, PUT, DELETE and so on. With ask, a person approves each. "
            "Default: allow.",
        ),
    ]
    allow_writes: Annotated[
        list[str] | None,
        Flag(
            "--allow-write RULE",
            "Let these through all the same, such as 'POST example.com/login'. Repeatable.",
        ),
    ]
    attach: Annotated[
        str | None,
        Flag(
            "--attach WHERE",
            "Drive a browser that is running: chrome, chromium, edge or brave, its user-data "
            "folder, a port, or an http(s) or ws(s) URL.",
        ),
    ]
    attach_header_env: Annotated[
        list[str] | None,
        Flag("--attach-header-env NAME=VAR", "A header to attach with, from a variable."),
    ]
    proxy: Annotated[
        str | None,
        Flag("--proxy URL", "Such as http://USER:PASSWORD@HOST:PORT; also https and socks5."),
    ]
    proxy_env: Annotated[str | None, Flag("--proxy-env VAR", "The same, from a variable.")]
    proxy_bypass: Annotated[
        list[str] | None, Flag("--proxy-bypass H", "Reach this host directly. Repeatable.")
    ]
    trust_ca: Annotated[
        str | None, Flag("--trust-ca FILE", "Also trust this certificate authority.")
    ]
    insecure: Annotated[bool | None, Flag("--insecure", "Accept any certificate.")]
    extensions: Annotated[
        list[str] | None, Flag("--extension FOLDER", "Load an unpacked extension. Repeatable.")
    ]
    init_scripts: Annotated[
        list[str] | None,
        Flag("--init-script FILE", "Run this in every document, before its own. Repeatable."),
    ]
    passkeys: Annotated[
        bool | None, Flag("--passkeys", "Let pages make and use passkeys, and keep those.")
    ]


def start_request(invocation: Invocation, options: StartOptions) -> api.StartSessionRequest:
    """Checks the options, and returns the request for them, without the session's name."""

    def as_strings(given: list[str] | None) -> list[str]:
        return [*map(str, values.as_sequence(given or []))]

    proxy, trust_ca = options.get("proxy"), options.get("trust_ca")
    if (variable := options.get("proxy_env")) is not None:
        if proxy is not None:
            raise Misuse("--proxy and --proxy-env do not go together")
        proxy = values.secret(invocation, variable)
    if proxy is not None and not (proxy.strip() and proxy.strip().isprintable()):
        raise Misuse("--proxy takes a URL such as http://HOST:PORT")
    attach = options.get("attach")
    headers = [
        values.secret_header(invocation, entry)
        for entry in as_strings(options.get("attach_header_env"))
    ]
    if headers and attach is None:
        raise Misuse("--attach-header-env goes with --attach")
    size, profile = options.get("viewport"), options.get("profile")
    source = options.get("from_profile")
    idle, expire = options.get("idle"), options.get("expire")
    if size is not None and [type(side) for side in size] != [int, int]:
        raise Misuse("viewport takes a size such as (1280, 720)")
    return api.StartSessionRequest(
        url=options.get("url"),
        share_folder=options.get("share_folder"),
        find=options.get("find"),
        headed=options.get("headed"),
        viewport=None if size is None else api.Viewport(width=size[0], height=size[1]),
        profile="" if profile is None else values.require_name(profile, "profile"),
        from_profile="" if source is None else values.require_name(source, "profile"),
        idle_seconds=values.seconds("--idle", None if idle is None else str(idle)),
        expire_seconds=values.seconds("--expire", None if expire is None else str(expire)),
        policy=_policy(options),
        attach=(
            None
            if attach is None
            else api.Attach(url=attaching.url_of(invocation, str(attach)), headers=dict(headers))
        ),
        proxy=api.Proxy(url=proxy, bypass=as_strings(options.get("proxy_bypass"))),
        trusted_cas=[] if trust_ca is None else start_files.certificates(invocation, trust_ca),
        insecure=options.get("insecure"),
        extensions=[
            start_files.extension(invocation, entry)
            for entry in as_strings(options.get("extensions"))
        ],
        init_scripts=[
            start_files.script(invocation, entry)
            for entry in as_strings(options.get("init_scripts"))
        ],
        passkeys=options.get("passkeys"),
    )


def _policy(options: StartOptions) -> api.Policy:
    """Checks the options that restrict the session, and returns them as the API's Policy."""
    hosts = options.get("allow_hosts") or []
    if isinstance(hosts, str):
        raise Misuse("allow_hosts takes a list")
    if not all(host.isprintable() for host in hosts):
        raise Usage("--allow-host takes a host such as example.com. Nothing was started.")
    rules = options.get("allow_writes") or []
    if isinstance(rules, str):
        raise Misuse("allow_writes takes a list")
    if not all(rule.isprintable() for rule in rules):
        raise Usage("--allow-write takes a method and a URL. Nothing was started.")
    for name, known in (("scripts", _SCRIPTS), ("downloads", _DOWNLOADS), ("writes", _WRITES)):
        if options.get(name) not in known:
            raise Misuse(f"{name} must be one of {', '.join(filter(None, known))}")
    return api.Policy(
        allow_hosts=hosts,
        block_private_network=options.get("block_private_network"),
        scripts=_SCRIPTS[options.get("scripts")],
        downloads=_DOWNLOADS[options.get("downloads")],
        writes=_WRITES[options.get("writes")],
        allow_writes=rules,
    )


def start(invocation: Invocation, settings: api.StartSessionRequest) -> api.StartSessionResponse:
    """Launches the invocation's session, and a broker if need be, or attaches to it."""
    if invocation.named_session is not None:
        return _start(invocation, settings, values.require_name(invocation.named_session))
    # No session was named. If the project already has a running session under a name of its own,
    # that is used. Otherwise it asks for `default`, and gets its own name if another project has
    # that.
    invocation.chosen_session = invocation.session
    if invocation.chosen_session != DEFAULT and _session_exists(invocation):
        return _start(invocation, settings, invocation.chosen_session)
    try:
        reply = _start(invocation, settings, "")
    except Failure as failure:
        if failure.reason != "OTHER_PROJECT":
            raise
        return _start_for_project(invocation, settings)
    projects.use(invocation, DEFAULT)
    return reply


def _session_exists(invocation: Invocation) -> bool:
    try:
        broker = broker_of_session(invocation)
        broker.call(broker.browser.GetSession, api.GetSessionRequest(session=invocation.session))
    except Failure as failure:
        if failure.reason != "NO_SUCH_SESSION":
            raise
        return False
    return True


def _start_for_project(
    invocation: Invocation, settings: api.StartSessionRequest
) -> api.StartSessionResponse:
    """Starts a session under the project's own name, since another project has `default`."""
    name = projects.fallback_session_name(invocation.project)
    # The name is recorded before the start. If the start fails, a later `session end` from this
    # project then cannot end the other project's `default`.
    projects.use(invocation, name)
    reply = _start(invocation, settings, name)
    text = f"default is another project's session, so commands from this project go to {name}"
    event = reply.events.add(kind=event_pb2.EVENT_KIND_HINT, text=text, facts={"session": name})
    reply.text = "\n".join([reply.text, *sys_lines([event])])
    return reply


def _start(
    invocation: Invocation, settings: api.StartSessionRequest, name: str
) -> api.StartSessionResponse:
    """Starts the session `name`, or attaches to it.

    An empty name asks for `default`, and fails with OTHER_PROJECT if another project started that.
    """
    invocation.chosen_session = name or DEFAULT
    request = api.StartSessionRequest(
        session=name,
        project=projects.id_of(invocation.project),
        environment=local_environment(invocation),
        timeout_ms=invocation.timeout_ms,
        text_only=not invocation.wants_data,
    )
    request.MergeFrom(settings)
    request.url = supplying.url_of(invocation, request.url, request.share_folder)
    reply = _start_with_retries(invocation, request)
    if reply.session.name == DEFAULT and not reply.attached:
        projects.take_default(invocation)
    return reply


def _start_with_retries(
    invocation: Invocation, request: api.StartSessionRequest
) -> api.StartSessionResponse:
    """Calls StartSession, and tries again if the broker was exiting."""
    attempts_left = _MAX_START_ATTEMPTS
    while True:
        attempts_left -= 1
        try:
            broker = connect(invocation, start=True)
            _require_gate(invocation, broker, request)
            with (
                supplying.while_starting(invocation),
                attaching.announcing_consent_prompt(invocation, broker, request),
            ):
                return broker.call(broker.browser.StartSession, request)
        except Failure as failure:
            # An idle broker may have been exiting. Retrying is safe: if the first call did start
            # the session, the second attaches to it.
            if not (failure.reason in _BROKER_EXITING_REASONS and attempts_left):
                raise


def _require_gate(invocation: Invocation, broker: Broker, request: api.StartSessionRequest) -> None:
    """Raises BROKER_OUTDATED if the broker would ignore a policy, or `--from-profile`.

    An older broker skips the fields and files that it does not know, but also lacks ListWrites.
    """
    is_own_broker = not invocation.environment.get("BROWSERD_ADDRESS")
    has_policy_file = is_own_broker and Home.of(invocation).has_policy()
    if not (
        request.policy.writes > api.WRITE_POLICY_ALLOW or request.from_profile or has_policy_file
    ):
        return
    try:
        probe = ListWritesRequest(session=request.session)
        broker.call(ApprovalServiceStub(broker.channel).ListWrites, probe)
    except Failure as failure:
        if failure.reason != "NO_SUCH_SESSION":
            raise


def broker_of_session(invocation: Invocation) -> Broker:
    """Connects to the session's broker, and makes sure that its local files are supplied."""
    name = values.require_name(invocation.session)
    try:
        broker = connect(invocation)
    except NoBroker:
        message = f"no session is named {name}. Run `session start {name}`."
        raise Failure("NO_SUCH_SESSION", message, Exit.UNAVAILABLE, {"name": name}) from None
    supplying.ensure_supplier(invocation)
    return broker


def end(invocation: Invocation) -> api.EndSessionResponse:
    broker = broker_of_session(invocation)
    request = api.EndSessionRequest(session=invocation.session)
    return _forget_local_folders(invocation, broker.call(broker.browser.EndSession, request))


def end_all(invocation: Invocation) -> api.EndSessionResponse:
    """Ends all of the caller's sessions. It is no error if no broker is running."""
    try:
        broker = connect(invocation)
    except NoBroker:
        return api.EndSessionResponse()
    request = api.EndSessionRequest(all=True)
    reply = broker.call(broker.browser.EndSession, request, END_ALL_SECONDS)
    return _forget_local_folders(invocation, reply)


def _forget_local_folders(
    invocation: Invocation, reply: api.EndSessionResponse
) -> api.EndSessionResponse:
    """Deletes the ended sessions' lists of local folders, and returns the reply."""
    for name in reply.ended_sessions:
        supplying.forget(invocation, values.require_name(name))
    return reply


def list_sessions(invocation: Invocation) -> api.ListSessionsResponse:
    """List the sessions, with the page that each is on."""
    try:
        broker = connect(invocation)
    except NoBroker:
        return api.ListSessionsResponse()
    return broker.all_pages(broker.browser.ListSessions, api.ListSessionsRequest())
