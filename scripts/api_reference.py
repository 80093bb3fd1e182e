"""Prints docs/api-reference.md, from the .proto files."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
)

# The numbers by which descriptor.proto says where a comment stands.
MESSAGE, ENUM, SERVICE, MEMBER = 4, 5, 6, 2


def described_files() -> list[FileDescriptorProto]:
    """Compiles the .proto files, and returns their descriptors with their comments."""
    with tempfile.NamedTemporaryFile() as out:
        protoc = [sys.executable, "-m", "grpc_tools.protoc", "-Iproto", "--include_source_info"]
        sources = sorted(Path("proto/browserd/v1").glob("*.proto"))
        subprocess.run([*protoc, f"-o{out.name}", *sources], check=True)
        return list(FileDescriptorSet.FromString(out.read()).file)


def link(full_name: str) -> str:
    """Returns a Markdown link to a type's section."""
    name = full_name.rpartition(".")[2]
    return f"[{name}](#{name.lower()})"


def type_of(field: FieldDescriptorProto, message: DescriptorProto) -> str:
    """Returns a field's type in words, with links."""
    for entry in message.nested_type:
        if entry.options.map_entry and field.type_name.endswith(f".{entry.name}"):
            return "map of " + " to ".join(type_of(part, entry) for part in entry.field)
    plain = FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
    kind = link(field.type_name) if field.type_name else plain
    if field.proto3_optional:
        return f"optional {kind}"
    if field.HasField("oneof_index"):
        return f"{kind}, one of `{message.oneof_decl[field.oneof_index].name}`"
    return f"repeated {kind}" if field.label == field.LABEL_REPEATED else kind


def sections(file: FileDescriptorProto) -> Iterator[tuple[bool, str]]:
    """Yields (is_type, Markdown) for each service, message and enum of the file."""
    comments = {
        tuple(location.path): location.leading_comments
        for location in file.source_code_info.location
    }

    def section(name: str, path: tuple[int, int], heads: str, rows: list[str]) -> str:
        words = "\n".join(line.strip() for line in comments[path].strip().splitlines())
        table = [f"| {heads} | |", "|---" * (heads.count("|") + 2) + "|"] if rows else []
        for index, row in enumerate(rows):
            meaning = " ".join(comments[*path, MEMBER, index].split()).replace("|", "\\|")
            table.append(f"| {row} | {meaning} |")
        return "\n\n".join(filter(None, [f"### {name}", words, "\n".join(table)]))

    for index, service in enumerate(file.service):
        rows = [
            f"`{call.name}`"
            f" | {'stream of ' if call.client_streaming else ''}{link(call.input_type)}"
            f" | {'stream of ' if call.server_streaming else ''}{link(call.output_type)}"
            for call in service.method
        ]
        yield False, section(service.name, (SERVICE, index), "Call | Request | Reply", rows)
    for index, message in enumerate(file.message_type):
        rows = [f"`{field.name}` | {type_of(field, message)}" for field in message.field]
        yield True, section(message.name, (MESSAGE, index), "Field | Type", rows)
    for index, enum in enumerate(file.enum_type):
        rows = [f"`{value.name}`" for value in enum.value]
        yield True, section(enum.name, (ENUM, index), "Value", rows)


def main() -> None:
    found = sorted(section for file in described_files() for section in sections(file))
    parts = ["# API reference", "Generated from the package `browserd.v1` by `scripts/generate`."]
    for title, is_type in (("Services", False), ("Types", True)):
        parts += [f"## {title}", *(text for kind, text in found if kind == is_type)]
    print("\n\n".join(parts))


if __name__ == "__main__":
    main()
