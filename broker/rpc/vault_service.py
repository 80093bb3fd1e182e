import grpc


def add_to(server: grpc.aio.Server) -> list[str]:
    """Gives the names of the services that it added."""
    return []
