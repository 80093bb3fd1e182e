"""Calls any RPC of the API by its descriptor."""

import importlib
import pkgutil

import grpc
from google.protobuf import message_factory

import browserd.v1


def methods():
    for module in pkgutil.iter_modules(browserd.v1.__path__):
        if module.name.endswith("_pb2"):
            file = importlib.import_module(f"browserd.v1.{module.name}").DESCRIPTOR
            for service in file.services_by_name.values():
                yield from service.methods


def call(channel, method, token, **fields):
    """Its status and message, or its replies. Fields that the request lacks are left out."""
    kind = message_factory.GetMessageClass(method.input_type)
    request = kind(**{k: v for k, v in fields.items() if k in method.input_type.fields_by_name})
    stub = channel.stream_stream(f"/{method.containing_service.full_name}/{method.name}")
    metadata = [("authorization", f"Bearer {token}")] if token else []
    try:
        return grpc.StatusCode.OK, list(
            stub(iter([request.SerializeToString()]), metadata=metadata, timeout=60)
        )
    except grpc.RpcError as error:
        return error.code(), error.details()
