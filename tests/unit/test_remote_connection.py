"""The client's cached channel to a shared broker."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc

from browserd.client.transport.connection import connect
from browserd.client.transport.invocation import Invocation
from browserd.v1.admin_pb2 import GetStatusRequest, GetStatusResponse
from browserd.v1.admin_pb2_grpc import AdminServiceServicer, add_AdminServiceServicer_to_server


class Admin(AdminServiceServicer):
    def GetStatus(self, request, context):
        return GetStatusResponse(pid=7)


def serve(port=0):
    server = grpc.server(ThreadPoolExecutor(1))
    add_AdminServiceServicer_to_server(Admin(), server)
    port = server.add_insecure_port(f"127.0.0.1:{port}")
    server.start()
    return server, port


def test_a_failed_reconnection_during_a_restart_does_not_fail_the_next_command(tmp_path):
    server, port = serve()
    invocation = Invocation([], tmp_path, {"BROWSERD_ADDRESS": f"127.0.0.1:{port}"}, 0o077)
    broker, has_failed = connect(invocation), threading.Event()
    broker.status()
    server.stop(None).wait()

    def on_state(state):
        if state == grpc.ChannelConnectivity.TRANSIENT_FAILURE:
            has_failed.set()

    while not has_failed.wait(0.05):
        broker.channel.subscribe(on_state, try_to_connect=True)
    server, _ = serve(port)
    try:
        broker = connect(invocation)
        assert broker.call(broker.admin.GetStatus, GetStatusRequest()).pid == 7
    finally:
        server.stop(None)
